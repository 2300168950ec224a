package inspect_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

// Each plan is inspected whole, then run for real. No step may drift, and
// policy must have been shown the facts that the step meets.
func TestPlansDoNotMakeThemselvesStale(t *testing.T) {
	const (
		web     = "/nodes/pve1/qemu/100"
		staging = "/nodes/pve1/qemu/105"
		runner  = "/nodes/pve2/qemu/104"
		old     = "/nodes/pve3/qemu/106"
		wiki    = "/nodes/pve3/lxc/202"
		sandbox = "/nodes/pve2/lxc/203"
	)
	plans := map[string][]string{
		"clone, configure, grow, start": {
			`POST /nodes/pve1/qemu/9000/clone {"newid":300,"name":"new","pool":"dev","target":"pve2"}`,
			`PUT /nodes/pve2/qemu/300/config {"ciuser":"ops","cipassword":"hunter2hunter2","tags":"Web,prod"}`,
			`PUT /nodes/pve2/qemu/300/resize {"disk":"scsi0","size":"+2G"}`,
			`PUT /nodes/pve2/qemu/300/resize {"disk":"scsi0","size":"+2G"}`,
			`POST /nodes/pve2/qemu/300/status/start`, `POST /nodes/pve2/qemu/300/status/reboot`,
		},
		"clone of a live guest, twice over": {
			`POST ` + web + `/clone {"newid":300}`, `POST /nodes/pve1/qemu/300/clone {"newid":301}`, `DELETE /nodes/pve1/qemu/301`,
		},
		"container from a template": {
			`POST /nodes/pve1/lxc {"vmid":300,"ostemplate":"` + pvesim.ContainerTemplate + `","storage":"ceph","unprivileged":true,"tags":"x","start":true}`,
			`PUT /nodes/pve1/lxc/300/resize {"disk":"rootfs","size":"+1G"}`,
			`POST /nodes/pve1/lxc/300/snapshot {"snapname":"first"}`, `POST /nodes/pve1/lxc/300/status/stop`, `DELETE /nodes/pve1/lxc/300`,
		},
		"snapshot, retag, roll back": {
			`POST ` + staging + `/snapshot {"snapname":"before"}`, `PUT ` + staging + `/config {"tags":"a","protection":true,"cores":6}`,
			`PUT ` + staging + `/config {"cores":7}`, `POST ` + staging + `/snapshot/before/rollback`,
			`POST ` + staging + `/status/start`, `DELETE ` + staging + `/snapshot/before`, `POST ` + staging + `/snapshot {"snapname":"before"}`,
		},
		"old snapshot": {
			`PUT ` + runner + `/config {"tags":"other"}`, `DELETE ` + runner + `/snapshot/clean`,
			`POST ` + runner + `/snapshot/pre-upgrade/rollback {"start":true}`, `POST ` + runner + `/status/reset`,
		},
		"unprotect and delete": {
			`PUT /nodes/pve1/qemu/102/config {"delete":"protection,tags"}`, `POST /nodes/pve1/qemu/102/status/shutdown`, `DELETE /nodes/pve1/qemu/102`,
		},
		"delete and reuse the VMID": {
			`DELETE ` + old, `POST /nodes/pve1/qemu {"vmid":106,"scsi0":"ceph:4"}`, `POST /nodes/pve1/qemu/106/status/start`,
		},
		"drain and reboot": {
			`POST ` + web + `/migrate {"target":"pve2","online":true}`, `POST /nodes/pve1/lxc/200/migrate {"target":"pve3","restart":true}`,
			`POST /nodes/pve3/lxc/200/status/reboot`, `POST ` + staging + `/status/stop`, `POST /nodes/pve1/status {"command":"reboot"}`,
		},
		"HA guest": {
			`POST /nodes/pve2/qemu/101/migrate {"target":"pve1","online":true}`, `POST /nodes/pve1/qemu/101/status/stop`, `POST /nodes/pve1/qemu/101/status/start`,
		},
		"into HA":   {`POST /cluster/ha/resources {"sid":"vm:105","state":"started"}`, `POST ` + staging + `/status/stop`},
		"into pool": {`PUT /pools {"poolid":"dev","vms":"202"}`, `POST ` + wiki + `/status/stop`, `PUT /pools/dev {"vms":"202","delete":true}`, `DELETE ` + wiki},
		"new network card": {
			`PUT ` + sandbox + `/config {"net0":"name=eth0,bridge=vmbr0,ip=dhcp"}`, `POST ` + sandbox + `/status/start`,
		},
		"disks": {
			`PUT ` + old + `/config {"scsi1":"ceph:4"}`, `PUT ` + old + `/config {"delete":"scsi0"}`, `PUT ` + old + `/config {"delete":"unused0"}`,
			`POST ` + old + `/template`, `POST ` + old + `/clone {"newid":300}`,
		},
		"back up, then restore": {
			`POST /nodes/pve1/vzdump {"vmid":"100","storage":"backups","remove":false}`,
			`POST /nodes/pve1/qemu {"vmid":300,"archive":"BACKUP"}`, `POST /nodes/pve1/qemu/300/status/start`,
		},
		"restore in place": {
			`POST ` + staging + `/status/stop`, `POST /nodes/pve1/qemu {"vmid":105,"archive":"BACKUP","force":true}`, `POST ` + staging + `/status/start`,
		},
	}
	for name, lines := range plans {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			for i := range lines {
				lines[i] = strings.Replace(lines[i], "BACKUP", l.backupOf(105).ID, 1)
			}
			steps := l.plan(lines...)
			if writes := l.Writes(); len(writes) > 0 {
				t.Fatalf("planning sent %v", writes)
			}
			for i, shown := range steps {
				if drift := plan.Drift(shown, l.mustInspect(shown.Operation, steps[:i]...)); drift != "" {
					t.Fatalf("step %d drifts before anything ran: %s", i+1, drift)
				}
			}
			for i, shown := range steps {
				fresh := l.mustInspect(shown.Operation)
				if drift := plan.Drift(shown, fresh); drift != "" {
					t.Fatalf("step %d (%s): %s", i+1, shown.Summary, drift)
				}
				if diff := cmp.Diff(fresh.Targets, shown.Targets, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(plan.Target{}, "Identity", "LastBackup", "Name")); diff != "" {
					t.Errorf("step %d (%s) was judged on other facts (-real +foreseen):\n%s", i+1, shown.Summary, diff)
				}
				l.run(shown)
			}
			if writes := l.Writes(); len(writes) != len(steps) {
				t.Errorf("%d steps sent %v", len(steps), writes)
			}
		})
	}
}

func TestLaterStepsStillNoticeOtherChanges(t *testing.T) {
	l := newLab(t)
	steps := l.plan(`POST /nodes/pve1/qemu/105/status/stop`, `DELETE /nodes/pve1/qemu/105`)
	l.run(steps[0])
	l.RecreateGuest(105)
	if drift := l.recheck(steps[1]); !strings.Contains(drift, "identity") {
		t.Errorf("drift = %q, want one of identity", drift)
	}
}

func TestLaterStepsAreRefusedForWhatEarlierOnesDo(t *testing.T) {
	for want, lines := range map[fault.Code][2]string{
		fault.GuestNotFound: {`DELETE /nodes/pve3/qemu/106`, `POST /nodes/pve3/qemu/106/status/start`},
		fault.Conflict:      {`POST /nodes/pve3/qemu/106/status/start`, `DELETE /nodes/pve3/qemu/106`},
		fault.NotFound:      {`DELETE /nodes/pve2/qemu/104/snapshot/clean`, `POST /nodes/pve2/qemu/104/snapshot/clean/rollback`},
	} {
		l := newLab(t)
		if _, err := l.inspect(api(lines[1]), l.plan(lines[0])...); !fault.Is(err, want) {
			t.Errorf("%q: got %v, want %s", lines, err, want)
		}
	}
}

func TestEarlierStepsAreSeenByReadsAndImpact(t *testing.T) {
	l := newLab(t)
	steps := l.plan(`POST /nodes/pve1/qemu/100/clone {"newid":300}`, `POST /nodes/pve3/vzdump {"vmid":"103","storage":"backups"}`)
	read := l.mustInspect(query(plan.Target{Kind: plan.KindGuest, VMID: 300}), steps...)
	if got := read.Targets[0].Tags; !slices.Equal(got, []string{"prod", "site", "web"}) {
		t.Errorf("the clone's tags are %q", got)
	}
	stop := l.mustInspect(api(`POST /nodes/pve3/qemu/103/status/stop`), steps...)
	if stop.Targets[0].LastBackup.IsZero() || impactOf(stop, "Last backup") != "made by an earlier step" {
		t.Errorf("the earlier backup is not seen: %+v", stop.Impact)
	}
}

func TestARestoredGuestHasItsBackupsTags(t *testing.T) {
	const extract, start = "/nodes/pve1/vzdump/extractconfig", "POST /nodes/pve1/qemu/300/status/start"
	l := newLab(t)
	restore := `POST /nodes/pve1/qemu {"vmid":300,"archive":"` + l.backupOf(100).ID + `"}`
	l.EditGuest(100, func(g *pvesim.Guest) { delete(g.Config, "tags") })
	if got := l.plan(restore, start)[1].Targets[0]; !slices.Equal(got.Tags, []string{"prod", "site", "web"}) || got.Name != "web-1" {
		t.Errorf("the restored guest is %#v", got)
	}
	l.Intercept(pvesim.Once("GET", extract, pvesim.Status(501, "Method not implemented")))
	if _, err := l.inspect(api(restore)); !fault.Is(err, fault.Unsupported) {
		t.Errorf("with tags that cannot be learnt: %v", err)
	}
	l.Intercept(func(r pvesim.Request) pvesim.Fault {
		if !r.Is("GET", extract) {
			return nil
		}
		return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
			fmt.Fprint(w, `{"data":"#tags: comment\nname: old\nprotection: 1\ntags: prod\n[before]\ntags: dev\n"}`)
		}
	})
	got := l.plan(restore, start)[1].Targets[0]
	if !slices.Equal(got.Tags, []string{"prod", "site"}) || !got.Protection || got.Name != "old" {
		t.Errorf("the restored guest is %#v", got)
	}
	l.Intercept(pvesim.Once("GET", extract, pvesim.Status(403, "Permission check failed")))
	if _, err := l.inspect(api(restore)); !fault.Is(err, fault.BackendForbidden) {
		t.Errorf("with a backup that cannot be read: %v", err)
	}
}

func TestFreeVMID(t *testing.T) {
	l := newLab(t)
	scope := plan.Scope{
		Earlier:  l.plan(`POST /nodes/pve1/qemu {"vmid":108}`),
		Reserved: []plan.GuestID{{Cluster: "lab", VMID: 109}, {Cluster: "other", VMID: 111}},
	}
	l.AddGuest(pvesim.VM(110, "newer-than-the-inventory", "pve1"))
	if vmid, err := inspect.FreeVMID(t.Context(), l.view, scope); vmid != 111 || err != nil {
		t.Errorf("FreeVMID = %d, %v; want 111", vmid, err)
	}
	for _, vmid := range []string{"108", "109", "110"} {
		if _, err := l.inspector.Inspect(t.Context(), api(`POST /nodes/pve1/qemu {"vmid":`+vmid+`}`), scope); !fault.Is(err, fault.Conflict) {
			t.Errorf("creating %s: got %v, want a conflict", vmid, err)
		}
	}
}
