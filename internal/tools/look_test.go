package tools_test

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
	"interlock/internal/tools"
)

func TestEveryLookHasAPlainSummary(t *testing.T) {
	arguments := map[string]string{"node": `"pve1"`, "vmid": "100", "query": `"dns"`, "upid": `"UPID:pve1:00000001:00000001:00000001:qmstart:100:root@pam:"`}
	inBothVersions(t, func(w *world) {
		for _, d := range tools.Definitions() {
			if d.Input.Properties["dry_run"] != nil {
				continue
			}
			var given []string
			for name, value := range arguments {
				if slices.Contains(d.Input.Required, name) || d.Name == "get_metrics" && name == "node" {
					given = append(given, fmt.Sprintf("%q:%s", name, value))
				}
			}
			summary := w.steps(d.Name, "{%s}", strings.Join(given, ","))[0].Summary
			if strings.HasPrefix(summary, "Look at") || d.Name == "list_guests" && summary != "List the guests of cluster lab" {
				w.Errorf("%s: %q", d.Name, summary)
			}
		}
	})
}

func TestLookTools(t *testing.T) {
	inBothVersions(t, func(w *world) {
		for _, c := range []struct{ tool, arguments, want string }{
			{"list_targets", `{}`, `{"kind":"cluster","name":"lab"},{"kind":"host","name":"node1"`},
			{"get_cluster_status", `{}`, `"quorate":true,"nodes":[{"node":"pve1","status":"online"`},
			{"get_cluster_status", `{}`, `"guests":13,"running_guests":10`},
			{"list_nodes", `{"limit":2}`, `"total":3,"next_cursor":`},
			{"get_node_status", `{"node":"pve2"}`, `"load_average":[`},
			{"get_guest", `{"vmid":100}`, fmt.Sprintf(`"ip_addresses":[%q`, w.guest(100).IP())},
			{"get_guest", `{"vmid":200}`, fmt.Sprintf(`"ip_addresses":[%q`, w.guest(200).IP())},
			{"get_guest", `{"vmid":102}`, `"tags":["db","prod","protected"],"pool":"production"`},
			{"get_guest", `{"vmid":107}`, `"missing":["ip_addresses: `},
			{"list_storage_content", `{"content":"iso","node":"pve2"}`, `"volid":"` + pvesim.ISO + `","node":"pve2"`},
			{"list_storage_content", `{"content":"backup","vmid":105}`, `"total":2}`},
			{"list_snapshots", `{"vmid":104}`, `"parent":"clean"}],"total":2}`},
			{"get_metrics", `{"vmid":100}`, `"peak":{"cpu_percent":`},
			{"get_metrics", `{"node":"pve1","timeframe":"week"}`, `"points":[{"time":`},
			{"search_api", `{"query":"add a firewall rule to a VM"}`, `"method":"POST","path":"/nodes/{node}/qemu/{vmid}/firewall/rules"`},
		} {
			step := w.steps(c.tool, "%s", c.arguments)[0]
			if step.Risk != plan.Read {
				w.Errorf("%s is %s", c.tool, step.Risk)
			}
			w.contains(w.call(c.tool, "%s", c.arguments), c.want)
		}
		if writes := w.pve.Writes(); len(writes) > 0 {
			w.Errorf("looking wrote: %v", writes)
		}
	})
}

func TestListGuestsFilters(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	for arguments, want := range map[string][]int{
		`{"status":"stopped"}`:         {106, 203, 9000},
		`{"status":"template"}`:        {9000},
		`{"type":"lxc","node":"pve2"}`: {201, 203},
		`{"tag":"DB"}`:                 {102, 103},
		`{"pool":"scratch"}`:           {106, 203},
		`{"name":"WEB"}`:               {100, 101},
		`{"tag":"none"}`:               nil,
	} {
		if l := w.list("list_guests", "%s", arguments); !slices.Equal(l.vmids(), want) || l.Total != len(want) {
			t.Errorf("%s gave %v of %d, want %v", arguments, l.vmids(), l.Total, want)
		}
	}
}

func TestFullestStorageAndBusiestGuests(t *testing.T) {
	inBothVersions(t, func(w *world) {
		storages := w.list("list_storage", `{}`)
		if first := storages.Items[0]; first.Storage != "local-lvm" || first.Node != "pve3" || storages.Total != 8 {
			w.Errorf("storages: %+v", storages)
		}
		guests := w.list("list_guests", `{"sort":"cpu"}`).Items
		if guests[0].CPUPercent == 0 || !slices.IsSortedFunc(guests, func(a, b row) int { return cmp.Compare(b.CPUPercent, a.CPUPercent) }) {
			w.Errorf("guests: %+v", guests)
		}
	})
}

func TestWhyABackupFailed(t *testing.T) {
	inBothVersions(t, func(w *world) {
		failed := w.list("list_tasks", `{"type":"vzdump","status":"failed"}`)
		if !slices.Equal(failed.vmids(), []int{103}) {
			w.Fatalf("failed backups: %+v", failed)
		}
		upid := failed.Items[0].UPID
		w.contains(w.call("get_task", `{"upid":%q}`, upid), `"exit_status":"job errors"`, "No space left on device")
		w.contains(w.call("get_task", `{"upid":%q,"log_lines":1}`, upid), `"errors":["ERROR: vma_queue_write`)
	})
}

func TestOfflineNodeFailsNoList(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	w.pve.SetNodeOffline("pve3", true)
	for _, c := range []struct{ tool, arguments, want string }{
		{"list_nodes", `{}`, `{"node":"pve3","status":"offline"`},
		{"get_cluster_status", `{}`, `{"node":"pve3","status":"offline"`},
		{"get_node_status", `{"node":"pve3"}`, `{"node":"pve3","status":"offline"}`},
		{"list_guests", `{"node":"pve3"}`, `"total":4`},
		{"get_guest", `{"vmid":103}`, `Node pve3 is offline`},
		{"list_storage", `{"node":"pve3"}`, `"status":"offline"`},
		{"list_storage_content", `{"content":"iso"}`, `"total":4,"missing":["local on pve3: The node is offline."]`},
		{"list_tasks", `{}`, `"missing":["pve3: The node is offline."]`},
		{"list_tasks", `{"node":"pve3"}`, `"items":[]`},
	} {
		w.contains(w.call(c.tool, "%s", c.arguments), c.want)
	}
}

func TestNodeThatHasJustDiedFailsNoList(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	w.pve.Intercept(func(r pvesim.Request) pvesim.Fault {
		if r.Is(http.MethodGet, "/nodes/pve2/tasks") {
			return pvesim.Status(595, "No route to host")
		}
		return nil
	})
	if l := w.list("list_tasks", `{}`); l.Total == 0 || len(l.Missing) != 1 || !strings.HasPrefix(l.Missing[0], "pve2: ") {
		t.Errorf("got %d tasks, missing %q", l.Total, l.Missing)
	}
}

func TestStandaloneNode(t *testing.T) {
	w := newWorld(t, pvesim.Options{Standalone: true})
	w.contains(w.call("get_cluster_status", `{}`), `"standalone":true,"quorate":true`)
}

func TestGuestSecretsAreMasked(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	w.pve.Intercept(func(r pvesim.Request) pvesim.Fault {
		if !r.Is(http.MethodGet, "/nodes/*/lxc/203/config") {
			return nil
		}
		return func(reply http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
			reply.Header().Set("Content-Type", "application/json")
			fmt.Fprint(reply, `{"data":{"cipassword":"hunter2","env":"A=hunter2\u0000B=hunter2",
				"lxc":[["lxc.environment","KEY=hunter2"],["lxc.mount.entry","a"],["lxc.mount.entry","b"]]}}`)
		}
	})
	got := w.call("get_guest", `{"vmid":203}`)
	w.contains(got, `"lxc.environment":"KEY=********"`, `"lxc.mount.entry":"a\nb"`)
	if strings.Contains(string(got), "hunter2") {
		t.Errorf("a secret shows: %s", got)
	}
}

func TestListTargets(t *testing.T) {
	var secret string
	w := newWorld(t, pvesim.Options{}, func(cfg *config.Config) {
		secret = string(cfg.Proxmox["lab"].TokenSecret)
		db := cfg.SSH["web1"]
		db.Tags, db.Password = []string{"protected"}, "hunter2"
		cfg.SSH["db1"] = db
	})
	got := w.call("list_targets", `{}`)
	w.contains(got, `"name":"db1","tags":["protected"],"expect":"Commands and destructive changes are refused."`, "dry_run")
	if strings.Contains(string(got), "hunter2") || strings.Contains(string(got), secret) || len(w.pve.Requests()) > 0 {
		t.Errorf("it shows a secret, or asked Proxmox: %s", got)
	}
}

func TestClusterIsNeverGuessed(t *testing.T) {
	w := newWorld(t, pvesim.Options{}, func(cfg *config.Config) { cfg.Proxmox["site2"] = cfg.Proxmox["lab"] })
	w.refuses("list_guests", `{}`, fault.InvalidArgument, `["lab" "site2"]`)
	w.refuses("start_guest", `{"vmid":106}`, fault.InvalidArgument, "cluster")
	w.contains(w.call("get_cluster_status", `{"cluster":"site2"}`), `"cluster":"site2"`)
	w.contains(w.call("list_targets", `{}`), `"total":4`)
}

func TestLargeCluster(t *testing.T) {
	w := newWorld(t, pvesim.Options{Guests: 5000})
	for vmid := 100; vmid < 150; vmid++ {
		w.pve.EditGuest(vmid, func(g *pvesim.Guest) { g.Config["tags"] = strings.Repeat("long-tag;", 20) })
	}
	first := w.call("list_guests", `{}`)
	if twice := len(first) + len(must(json.Marshal(string(first)))); twice > 20_000 {
		t.Errorf("as structure and as text, the first page takes %d bytes", twice)
	}
	l := as[listing](first)
	vmids := l.vmids()
	for l.NextCursor != "" {
		l = w.list("list_guests", `{"limit":1000,"cursor":%q}`, l.NextCursor)
		vmids = append(vmids, l.vmids()...)
	}
	if l.Total != 5000 || len(vmids) != 5000 || !slices.IsSorted(vmids) || len(slices.Compact(vmids)) != 5000 {
		t.Errorf("paging gave %d guests of %d", len(vmids), l.Total)
	}
}

func TestDeletingSkipsNothingOnTheNextPage(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	first := w.list("list_guests", `{"status":"stopped","limit":1}`)
	w.call("delete_guest", `{"vmid":%d}`, first.Items[0].VMID)
	if next := w.list("list_guests", `{"status":"stopped","cursor":%q}`, first.NextCursor); !slices.Equal(next.vmids(), []int{203, 9000}) {
		t.Errorf("the next page is %v", next.vmids())
	}
}

func TestListShowsAChangeAtOnce(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	const sandbox = `{"name":"sandbox"}`
	for range 2 {
		w.contains(w.call("list_guests", sandbox), `"status":"stopped"`)
	}
	w.call("start_guest", `{"vmid":203}`)
	w.contains(w.call("list_guests", sandbox), `"status":"running"`)
}

func BenchmarkQuery(b *testing.B) {
	for _, guests := range []int{50, 5000} {
		w := newWorld(b, pvesim.Options{Guests: guests, NoLog: true})
		w.call("list_nodes", `{}`) // connects, and loads the inventory
		for _, c := range [][2]string{{"list_nodes", `{}`}, {"list_guests", `{}`}, {"get_guest", `{"vmid":100}`}} {
			b.Run(fmt.Sprintf("%s/%d", c[0], guests), func(b *testing.B) {
				for b.Loop() {
					call := must(w.catalog.Decode(c[0], jsontext.Value(c[1])))
					op := must(call.Drafts[0].Build(b.Context(), plan.Scope{}))
					must(w.catalog.Query(b.Context(), *op.Query))
				}
			})
		}
	}
}
