package tools_test

import (
	"encoding/json/v2"
	"flag"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

type object = map[string]any

// namedCall draws a call of a tool that builds a Proxmox request.
func namedCall(t *rapid.T, backups []string) (tool string, arguments object) {
	one := func(values ...any) any { return rapid.SampledFrom(values).Draw(t, "value") }
	vmid := one(100, 101, 102, 103, 104, 105, 106, 107, 200, 201, 202, 203, 9000)
	node, newVMID := one("pve1", "pve2", "pve3"), one(nil, 300)
	snapshot, disks := one("pre-upgrade", "clean", "fresh"), one(nil, "ceph", "local-lvm")
	settings := one(object{"cores": 3}, object{"memory": "1.5G", "tags": []string{"a", "b"}}, object{"protection": false},
		object{"cipassword": "hunter2", "sshkeys": publicKey}, object{"hostpci0": "0000:01:00"}, object{"unprivileged": 0})
	calls := []struct {
		tool      string
		arguments object
	}{
		{"start_guest", object{"vmid": vmid}},
		{"shutdown_guest", object{"vmid": vmid, "timeout_seconds": one(nil, 30)}},
		{"stop_guest", object{"vmid": vmid}},
		{"reboot_guest", object{"vmid": vmid}},
		{"reset_guest", object{"vmid": vmid}},
		{"create_vm", object{"node": node, "new_vmid": newVMID, "storage": disks, "iso": one(nil, pvesim.ISO), "set": one(nil, settings)}},
		{"create_container", object{"node": node, "new_vmid": newVMID, "template": pvesim.ContainerTemplate, "set": one(nil, settings)}},
		{"clone_guest", object{"vmid": vmid, "new_vmid": newVMID, "storage": disks, "pool": one(nil, "dev")}},
		{"update_guest", object{"vmid": vmid, "set": settings, "unset": one(nil, []string{"onboot"})}},
		{"resize_disk", object{"vmid": vmid, "disk": one("scsi0", "rootfs"), "size": one("+1G", "1T")}},
		{"migrate_guest", object{"vmid": vmid, "to_node": node}},
		{"delete_guest", object{"vmid": one(106, 203, vmid), "purge": one(true, false)}},
		{"create_snapshot", object{"vmid": vmid, "name": snapshot, "include_ram": one(true, false)}},
		{"rollback_snapshot", object{"vmid": one(104, 202), "name": snapshot}},
		{"delete_snapshot", object{"vmid": one(104, 202), "name": snapshot}},
		{"create_backup", object{"vmid": vmid, "mode": one(nil, "stop"), "prune": one(true, false)}},
		{"restore_backup", object{"backup": rapid.SampledFrom(backups).Draw(t, "backup"), "vmid": one(nil, 106)}},
	}
	call := calls[rapid.IntRange(0, len(calls)-1).Draw(t, "tool")]
	return call.tool, call.arguments
}

// Policy sees only the step, so equal steps get the same decision.
func TestCallAPIInspectsLikeTheNamedTool(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			must(name, flag.Set(name, value))
		}
	}
	w := newWorld(t, pvesim.Options{})
	var backups []string
	for _, backup := range w.list("list_storage_content", `{"content":"backup"}`).Items {
		backups = append(backups, backup.VolID)
	}
	compared := map[string]bool{}
	same := func(t *rapid.T, named plan.Step, method, path string, params any) {
		raw, err := w.plan("call_api", string(must(json.Marshal(object{"method": method, "path": path, "params": params}))), plan.Scope{})
		if err != nil {
			t.Fatalf("call_api refused %s %s: %v", method, path, err)
		}
		// Policy sees neither. Uptime goes on, and agent/exec has no timeout to give.
		unseen := cmp.Options{cmpopts.IgnoreFields(plan.Step{}, "Impact"), cmpopts.IgnoreFields(plan.Command{}, "TimeoutSeconds")}
		if diff := cmp.Diff(named, raw[0], unseen); diff != "" {
			t.Fatal(diff)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		tool, arguments := namedCall(t, backups)
		steps, err := w.plan(tool, string(must(json.Marshal(arguments))), plan.Scope{})
		if err != nil {
			t.Skip(err)
		}
		compared[tool] = true
		same(t, steps[0], steps[0].API.Method, steps[0].API.Path, steps[0].WireParams())
	})
	if len(compared) != 17 {
		t.Errorf("only these tools were compared: %v", compared)
	}
	rapid.Check(t, func(t *rapid.T) {
		argv := append([]string{"echo"}, rapid.SliceOfN(rapid.StringMatching(`[ -~]{1,8}`), 0, 3).Draw(t, "words")...)
		vmid := rapid.SampledFrom([]int{100, 102, 105}).Draw(t, "vmid")
		named := w.steps("guest_exec", `{"vmid":%d,"argv":%s}`, vmid, must(json.Marshal(argv)))[0]
		same(t, named, "POST", fmt.Sprintf("/nodes/pve1/qemu/%d/agent/exec", vmid), object{"command": argv})
	})
}
