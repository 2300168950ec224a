package inspect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

func (l *lab) answer(pattern, data string) {
	l.Intercept(func(r pvesim.Request) pvesim.Fault {
		if !r.Is("GET", pattern) {
			return nil
		}
		return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
			fmt.Fprintf(w, `{"data":%s}`, data)
		}
	})
}

func TestGuestsThatARequestDoesNotNameAreTargets(t *testing.T) {
	all := []int{100, 101, 102, 103, 104, 105, 106, 107, 200, 201, 202, 203, 9000}
	l := newLab(t)
	l.EditGuest(103, func(g *pvesim.Guest) { g.Pool = "scratch/db" })
	for _, test := range []struct {
		request, path, stored string
		want                  []int
	}{
		{`DELETE /cluster/backup/job`, "/cluster/backup/job", `{"vmid":"102,999","prune-backups":{"keep-last":"3"}}`, []int{102}},
		{`PUT /cluster/backup/job {"vmid":"106"}`, "/cluster/backup/job", `{"vmid":102}`, []int{106, 102}},
		{`PUT /cluster/backup/job {"enabled":0}`, "/cluster/backup/job", `{"pool":"scratch"}`, []int{106, 203}},
		{`PUT /cluster/backup/job {"mode":"stop"}`, "/cluster/backup/job", `{"all":1,"node":"pve3","exclude":"103,106"}`, []int{107, 202}},
		{`PUT /cluster/backup/job {"delete":"node,exclude"}`, "/cluster/backup/job", `{"all":1,"node":"pve3","exclude":"103"}`, all},
		{`DELETE /cluster/ha/rules/apart`, "/cluster/ha/rules/apart", `{"resources":"vm:101,ct:200"}`, []int{101, 200}},
		{`PUT /cluster/ha/groups/web {"nodes":"pve3"}`, "/cluster/ha/resources", `[{"sid":"vm:101","group":"web"},{"sid":"vm:100"}]`, []int{101}},
		{`PUT /access/acl {"path":"/","roles":"A"}`, "", "", all},
		{`PUT /access/acl {"path":"vms//","roles":"A"}`, "", "", all},
		{`PUT /access/acl {"path":"/vms/102\n","roles":"A"}`, "", "", []int{102}},
		{`PUT /access/acl {"path":"/pool/scratch","roles":"A"}`, "", "", []int{103, 106, 203}},
		{`PUT /access/acl {"path":"/pool","roles":"A"}`, "", "", []int{100, 101, 102, 103, 104, 105, 106, 107, 200, 203}},
		{`PUT /access/acl {"path":"/storage","roles":"A"}`, "", "", nil},
	} {
		l.answer(test.path, test.stored)
		var got []int
		for _, target := range l.mustInspect(api(test.request)).Targets[1:] {
			got = append(got, target.VMID)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s with %s: got %v, want %v", test.request, test.stored, got, test.want)
		}
	}
	l.Intercept(pvesim.Once("GET", "/cluster/backup/job", pvesim.Status(403, "Permission check failed")))
	if _, err := l.inspect(api(`DELETE /cluster/backup/job`)); !fault.Is(err, fault.BackendForbidden) {
		t.Errorf("with a job that cannot be read: %v", err)
	}
}

func TestABulkStopSkipsHAGuests(t *testing.T) {
	l := newLab(t)
	steps := l.plan(`POST /nodes/pve2/stopall`, `POST /nodes/pve2/qemu/101/status/reboot`)
	if got := impactOf(steps[0], "Skipped, being managed by HA"); got != "VM 101 (web-2)" {
		t.Errorf("it is said to skip %q", got)
	}
}

func TestACloneDoesNotInheritBackups(t *testing.T) {
	l := newLab(t)
	l.do(`DELETE /nodes/pve3/qemu/106`, `POST /nodes/pve1/qemu/9000/clone {"newid":106}`)
	step := l.mustInspect(api(`DELETE /nodes/pve1/qemu/106`))
	if got := impactOf(step, "Last backup"); got != "no backup found" || !step.Targets[0].LastBackup.IsZero() {
		t.Errorf("a predecessor's backup counts: %q", got)
	}
}

func TestZFSRollsBackOnlyToTheNewestSnapshot(t *testing.T) {
	l := newLab(t)
	l.Intercept(func(pvesim.Request) pvesim.Fault {
		return func(w http.ResponseWriter, _ *http.Request, serve func(http.ResponseWriter)) {
			answer := httptest.NewRecorder()
			serve(answer)
			fmt.Fprint(w, strings.ReplaceAll(answer.Body.String(), "lvmthin", "zfspool"))
		}
	})
	const snapshots = "/nodes/pve2/qemu/104/snapshot/"
	if _, err := l.inspect(api("POST " + snapshots + "clean/rollback")); !fault.Is(err, fault.Conflict) || !strings.Contains(err.Error(), "newer: pre-upgrade") {
		t.Errorf("past a newer snapshot: %v", err)
	}
	l.plan("POST " + snapshots + "pre-upgrade/rollback")
	l.plan("DELETE "+snapshots+"pre-upgrade", "POST "+snapshots+"clean/rollback")
}

func TestWhatTiesAVMToItsNode(t *testing.T) {
	l := newLab(t)
	const migrate = `POST /nodes/pve3/qemu/106/migrate {"target":"pve2"}`
	for setting, tied := range map[string]bool{
		"ide2 " + pvesim.ISO + ",media=cdrom": true, "hostpci0 0000:01:00,pcie=1": true, "usb0 host=1-2": true,
		"ide2 local-lvm:vm-106-cloudinit,media=cdrom": false, "ide2 none,media=cdrom": false, "hostpci0 mapping=gpu": false, "usb0 spice": false,
	} {
		key, value, _ := strings.Cut(setting, " ")
		l.EditGuest(106, func(g *pvesim.Guest) { g.Config[key] = value })
		if _, err := l.inspect(api(migrate)); (err != nil) != tied || tied && !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", setting, err)
		}
		l.plan(`PUT /nodes/pve3/qemu/106/config {"delete":"`+key+`"}`, migrate)
		l.EditGuest(106, func(g *pvesim.Guest) { delete(g.Config, key) })
	}
}

func TestAPlainContainerIsUnprivilegedOnAnyNode(t *testing.T) {
	step := newLab(t).mustInspect(api(`POST /nodes/pve1/lxc {"vmid":300,"ostemplate":"` + pvesim.ContainerTemplate + `"}`))
	if step.Risk != plan.Write || string(step.API.Params["unprivileged"]) != "true" {
		t.Errorf("it is %s, and sent with %s", step.Risk, step.API.Params)
	}
}
