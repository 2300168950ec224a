package inspect_test

import (
	"encoding/json/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

func TestActionRiskAndTargets(t *testing.T) {
	l := newLab(t)
	tests := []struct {
		request string
		risk    plan.Risk
		summary string
		targets string
	}{
		{`GET /nodes/pve1/qemu/100/config`, plan.Read, "Read /nodes/{node}/qemu/{vmid}/config of VM 100 (web-1)", "100"},
		{`DELETE /nodes/pve2/lxc/203`, plan.Destructive, "Delete container 203 (sandbox)", "203"},
		{`POST /nodes/pve1/qemu/9000/clone {"newid":300,"name":"a"}`, plan.Write, "Clone VM 9000 (debian-13-cloud) to VM 300 (a)", "9000 300"},
		{`POST /nodes/pve1/qemu/100/clone {"newid":300}`, plan.Destructive, "Clone VM 100 (web-1) to VM 300", "100 300"},
		{`POST /nodes/pve1/qemu {"vmid":300,"scsi0":"ceph:vm-102-disk-1"}`, plan.Destructive, "Create VM 300 on node pve1", "102 300"},
		{`PUT /nodes/pve1/qemu/100/resize {"disk":"scsi0","size":"+1.5G"}`, plan.Destructive, "Grow disk scsi0 of VM 100 (web-1) to 34304M", "100"},
		{`POST /nodes/pve3/status {"command":"reboot"}`, plan.Destructive, "Reboot node pve3", "pve3 103 107 202"},
		{`POST /nodes/pve1/vzdump {"vmid":"100","remove":false}`, plan.Write, "Back up VM 100 (web-1)", "pve1 100"},
		{`POST /nodes/pve2/vzdump {"all":true,"exclude":"104"}`, plan.Destructive, "Back a guest up: node pve2 and 3 more", "pve2 101 201 203"},
		{`DELETE /pools/scratch`, plan.Destructive, "Add, change or remove a pool: cluster lab and 2 more", "lab 106 203"},
		{`PUT /cluster/ha/resources/vm:101 {"state":"stopped"}`, plan.Destructive, "Cut the power of VM 101 (web-2)", "101"},
		{`POST /nodes/pve1/qemu/100/vncproxy`, plan.Access, "Open the console of VM 100 (web-1)", "100"},
	}
	for _, test := range tests {
		step := l.mustInspect(api(test.request))
		var targets []string
		for _, target := range step.Targets {
			targets = append(targets, target.Key()[strings.LastIndex(target.Key(), "/")+1:])
			if !slices.Contains(target.Tags, "site") {
				t.Errorf("%s: %s lacks the cluster's tag", test.request, target)
			}
		}
		if got := strings.Join(targets, " "); step.Risk != test.risk || step.Summary != test.summary || got != test.targets {
			t.Errorf("%s\n got %s, %q, %s\nwant %s, %q, %s", test.request, step.Risk, step.Summary, got, test.risk, test.summary, test.targets)
		}
		if drift := l.recheck(step); drift != "" {
			t.Errorf("%s drifts from itself: %s", test.request, drift)
		}
	}
	if writes := l.Writes(); len(writes) > 0 {
		t.Errorf("inspection sent %v", writes)
	}
}

func TestRefusals(t *testing.T) {
	l := newLab(t)
	l.EditGuest(105, func(g *pvesim.Guest) { g.Config["lock"] = "backup" })
	tests := []struct {
		request string
		code    fault.Code
		says    string
	}{
		{`DELETE /nodes/pve1/qemu/999`, fault.GuestNotFound, "999"},
		{`DELETE /nodes/pve1/qemu/100`, fault.Conflict, "is running"},
		{`DELETE /nodes/pve1/qemu/102`, fault.Conflict, "protection"},
		{`DELETE /nodes/pve1/qemu/106`, fault.Conflict, "on node pve3"},
		{`DELETE /nodes/pve2/qemu/203`, fault.Conflict, "is a container"},
		{`GET /nodes/pve4/status`, fault.NotFound, `["pve1" "pve2" "pve3"]`},
		{`POST /nodes/pve1/qemu/105/status/stop`, fault.Busy, "backup"},
		{`POST /nodes/pve1/qemu/100/status/start`, fault.Conflict, "already running"},
		{`POST /nodes/pve1/qemu/9000/status/start`, fault.Conflict, "template"},
		{`POST /nodes/pve3/qemu/106/status/reboot`, fault.Conflict, "not running"},
		{`POST /nodes/pve1/qemu/100/migrate {"target":"pve1"}`, fault.Conflict, "already on"},
		{`POST /nodes/pve1/qemu/100/migrate {"target":"pve9"}`, fault.NotFound, "pve9"},
		{`POST /nodes/pve1/qemu/100/migrate {"target":"pve2"}`, fault.Conflict, "online"},
		{`POST /nodes/pve3/qemu/103/migrate {"target":"pve2","online":true}`, fault.Conflict, "with-local-disks"},
		{`POST /nodes/pve3/qemu/106/migrate {"target":"pve2","targetstorage":"local-lvm:cehp"}`, fault.NotFound, `"ceph"?`},
		{`POST /nodes/pve1/lxc/200/migrate {"target":"pve2"}`, fault.Conflict, "restart"},
		{`POST /nodes/pve2/qemu/104/snapshot {"snapname":"clean"}`, fault.Conflict, "already has"},
		{`DELETE /nodes/pve2/qemu/104/snapshot/claen`, fault.NotFound, `"clean"?`},
		{`PUT /nodes/pve1/qemu/100/resize {"disk":"scsi0","size":"1G"}`, fault.Conflict, "shrink"},
		{`PUT /nodes/pve1/qemu/100/resize {"disk":"scsi5","size":"1T"}`, fault.NotFound, "scsi0"},
		{`PUT /nodes/pve1/qemu/100/config {"coers":2}`, fault.InvalidArgument, "coers"},
		{`POST /nodes/pve1/qemu {"vmid":203}`, fault.Conflict, "sandbox"},
		{`POST /nodes/pve1/qemu {"vmid":300,"scsi0":"cehp:4"}`, fault.NotFound, `"ceph"?`},
		{`POST /nodes/pve1/qemu {"vmid":300,"pool":"deb"}`, fault.NotFound, `"dev"?`},
		{`POST /nodes/pve1/qemu {"vmid":300,"ide2":"local:iso/none.iso,media=cdrom"}`, fault.NotFound, pvesim.ISO},
		{`POST /nodes/pve1/qemu {"vmid":300,"archive":"` + l.backupOf(202).ID + `"}`, fault.Conflict, "of a container"},
		{`POST /nodes/pve1/qemu {"vmid":100,"force":true,"archive":"` + l.backupOf(100).ID + `"}`, fault.Conflict, "is running"},
		{`POST /nodes/pve1/vzdump {"vmid":"100,106"}`, fault.Conflict, "on node pve3"},
		{`POST /nodes/pve1/termproxy`, fault.Unsupported, "ticket"},
	}
	for _, test := range tests {
		if _, err := l.inspect(api(test.request)); !fault.Is(err, test.code) || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v (%s), want %s with %q", test.request, err, fault.From(err).Code, test.code, test.says)
		}
	}
	if n := l.Count("GET", "/nodes/pve4/*"); n > 0 {
		t.Errorf("an unknown node was addressed %d times", n)
	}
}

func TestFactsThatCannotBeReadRefuse(t *testing.T) {
	stop := api(`POST /nodes/pve3/lxc/202/status/stop`)
	for _, path := range []string{"/cluster/resources", "/access/permissions", "/nodes/*/lxc/202/config", "/nodes/*/lxc/202/status/current", "/nodes/*/tasks"} {
		l := newLab(t)
		l.Intercept(pvesim.Once("GET", path, pvesim.Status(403, "Permission check failed")))
		if _, err := l.inspect(stop); !fault.Is(err, fault.BackendForbidden) {
			t.Errorf("without %s: %v", path, err)
		}
	}
	l := newLab(t)
	l.Revoke("Pool.Audit")
	for _, op := range []plan.Operation{stop, query(plan.Target{Kind: plan.KindGuest, VMID: 100}), api(`DELETE /pools/dev`)} {
		if _, err := l.inspect(op); !fault.Is(err, fault.BackendForbidden) || !strings.Contains(err.Error(), "Pool.Audit") {
			t.Errorf("without Pool.Audit: %v", err)
		}
	}
}

func TestImpact(t *testing.T) {
	l := newLab(t)
	l.do(`POST /nodes/pve3/qemu/106/snapshot {"snapname":"keep"}`)
	remove := api(`DELETE /nodes/pve3/qemu/106`)
	step := l.mustInspect(remove)
	for name, want := range map[string]string{
		"Disks lost": "scsi0 local-lvm:vm-106-disk-0 32G", "Snapshots lost": "keep", "Last backup": "9 hours ago", "Can be undone": "only from a backup",
	} {
		if got := impactOf(step, name); !strings.HasPrefix(got, want) {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if age := time.Since(step.Targets[0].LastBackup).Round(time.Hour); age != 9*time.Hour {
		t.Errorf("the last backup is %v old", age)
	}

	l.Intercept(pvesim.Once("GET", "/nodes/*/storage/backups/content", pvesim.Status(403, "Permission check failed")))
	step = l.mustInspect(remove)
	if got := impactOf(step, "Last backup"); !strings.HasPrefix(got, "could not be read") || !step.Targets[0].LastBackup.IsZero() {
		t.Errorf("with a silent storage: %q", got)
	}

	l.RecreateGuest(106)
	if got := impactOf(l.mustInspect(remove), "Last backup"); got != "no backup found" {
		t.Errorf("a predecessor's backup counts: %q", got)
	}
}

func TestChangesAreADiffWithoutSecrets(t *testing.T) {
	l := newLab(t)
	step := l.mustInspect(api(`PUT /nodes/pve1/qemu/102/config {"cores":2,"cipassword":"hunter2hunter2","delete":"onboot"}`))
	want := []plan.Change{{Key: "cipassword", After: plan.Masked}, {Key: "cores", Before: "8", After: "2"}, {Key: "onboot", Before: "1"}}
	if diff := cmp.Diff(want, step.Changes); diff != "" {
		t.Error(diff)
	}
	if public, err := json.Marshal(step); err != nil || strings.Contains(string(public), "hunter2") {
		t.Errorf("the public form is %s, %v", public, err)
	}
}

func TestGuestAgentRequestsAreCommandsAndFiles(t *testing.T) {
	const agent = "/nodes/pve1/qemu/105/agent"
	l := newLab(t)
	step := l.mustInspect(api(`POST ` + agent + `/exec {"command":["rm","-r","a b"],"input-data":"y"}`))
	if step.API != nil || step.Risk != plan.Exec || !slices.Equal(step.Command.Argv, []string{"rm", "-r", "a b"}) || string(step.Sealed.Input) != "y" {
		t.Errorf("exec became %+v", step)
	}
	step = l.mustInspect(api(`POST ` + agent + `/file-write {"file":"/etc/motd","content":"aGk=","encode":false}`))
	if step.Action != plan.FileWrite || string(step.Sealed.Input) != "hi" {
		t.Errorf("file-write became %+v", step)
	}
	step = l.mustInspect(api(`GET ` + agent + `/file-read {"file":"/etc/shadow"}`))
	if step.Action != plan.FileRead || step.File.Path != "/etc/shadow" {
		t.Errorf("file-read became %+v", step)
	}
}

func TestQueriesCostAtMostTheInventory(t *testing.T) {
	l := newLab(t)
	if step := l.mustInspect(query(plan.Target{Kind: plan.KindCluster})); step.Action != plan.ClusterRead || len(l.Requests()) > 0 {
		t.Errorf("a cluster query is %s and sent %v", step.Action, l.Requests())
	}
	guest := l.mustInspect(query(plan.Target{Kind: plan.KindGuest, VMID: 101})).Targets[0]
	want := plan.Target{
		Kind: plan.KindGuest, Cluster: "lab", Node: "pve2", VMID: 101, Type: plan.VM, Name: "web-2",
		Tags: []string{"prod", "site", "web"}, Pool: "production", Status: "running", HA: true,
	}
	if diff := cmp.Diff(want, guest); diff != "" {
		t.Error(diff)
	}
	if node := l.mustInspect(query(plan.Target{Kind: plan.KindNode, Node: "pve3"})).Targets[0]; !slices.Equal(node.GuestTags, []string{"db", "windows"}) {
		t.Errorf("the node's guests have the tags %q", node.GuestTags)
	}
	for _, request := range l.Requests() {
		if request.Path != "/cluster/resources" && request.Path != "/access/permissions" {
			t.Errorf("a query sent %s", request)
		}
	}
}
