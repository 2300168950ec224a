package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
)

// TestDailyJobs does an operator's daily work with the named tools alone. The
// simulator holds every request to its version's schema.
func TestDailyJobs(t *testing.T) {
	t.Parallel()
	for _, version := range []string{pvesim.Version9, pvesim.Version8} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Cluster: pvesim.Options{Version: version}})
			confineToken(t, r, version)
			for _, job := range []struct {
				name string
				do   func(*testing.T, *rig.Rig)
			}{
				{"find the fullest storage and the busiest guests", findFullestAndBusiest},
				{"find out why a backup failed", explainFailedBackup},
				{"clone a template and learn its address", cloneAndLearnAddress},
				{"create a container and a VM", createGuests},
				{"snapshot, upgrade, roll back", upgradeAndRollBack},
				{"back up and restore to a new VMID", backUpAndRestore},
				{"grow a disk", growDisk},
				{"move every guest off a node", emptyNode},
			} {
				t.Log(job.name)
				job.do(t, r)
			}
		})
	}
}

// approved makes a call that one person must approve.
func approved(r *rig.Rig, tool, arguments string, values ...any) rig.Reply {
	return r.Approve(r.Call(tool, arguments, values...).Is("pending").RequestID, rig.Oncall).Is("done")
}

// item has the members of all lists that these tests read.
type item struct {
	VMID        int     `json:"vmid"`
	VolID       string  `json:"volid"`
	UPID        string  `json:"upid"`
	Storage     string  `json:"storage"`
	Node        string  `json:"node"`
	UsedPercent float64 `json:"used_percent"`
	CPUPercent  float64 `json:"cpu_percent"`
}

func list(r *rig.Rig, tool, arguments string, values ...any) []item {
	var result struct {
		Items []item `json:"items"`
	}
	r.Call(tool, arguments, values...).Is("done").Into(&result)
	return result.Items
}

// made returns the guest that a call created, as Proxmox has it.
func made(t *testing.T, r *rig.Rig, reply rig.Reply) pvesim.Guest {
	t.Helper()
	var result item
	reply.Is("done").Into(&result)
	return guest(t, r, result.VMID)
}

func guest(t *testing.T, r *rig.Rig, vmid int) pvesim.Guest {
	t.Helper()
	g, ok := r.PVE.Guest(vmid)
	if !ok {
		t.Fatalf("there is no guest %d", vmid)
	}
	return g
}

func findFullestAndBusiest(t *testing.T, r *rig.Rig) {
	t.Helper()
	if fullest := list(r, "list_storage", `{}`)[0]; fullest.Storage != "local-lvm" || fullest.Node != "pve3" || fullest.UsedPercent < 90 {
		t.Errorf("the fullest storage is given as %+v", fullest)
	}
	busiest := list(r, "list_guests", `{"sort": "cpu", "limit": 1}`)[0]
	if slices.ContainsFunc(list(r, "list_guests", `{}`), func(g item) bool { return g.CPUPercent > busiest.CPUPercent }) {
		t.Errorf("a guest is busier than %+v", busiest)
	}
}

func explainFailedBackup(t *testing.T, r *rig.Rig) {
	t.Helper()
	failed := list(r, "list_tasks", `{"type": "vzdump", "status": "failed"}`)
	if len(failed) != 1 || failed[0].VMID != 103 {
		t.Fatalf("the failed backups are %+v", failed)
	}
	if task := r.Call("get_task", `{"upid": %q}`, failed[0].UPID).Is("done"); !strings.Contains(task.Text, "No space left on device") {
		t.Errorf("the task does not say why: %s", task.Text)
	}
}

func cloneAndLearnAddress(t *testing.T, r *rig.Rig) {
	t.Helper()
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GK+l deploy@example.com"
	vmid := made(t, r, r.Do("clone_guest", `{"vmid": 9000, "name": "app-1"}`)).VMID
	approved(r, "update_guest", `{"vmid": %d, "set": {"ciuser": "deploy", "sshkeys": %q, "ipconfig0": "ip=10.20.0.77/24,gw=10.20.0.1"}}`, vmid, key)
	r.Do("start_guest", `{"vmid": %d}`, vmid).Is("done")
	var seen struct {
		IPAddresses []string `json:"ip_addresses"`
	}
	r.Call("get_guest", `{"vmid": %d}`, vmid).Is("done").Into(&seen)
	g := guest(t, r, vmid)
	stored, _ := url.PathUnescape(g.Config["sshkeys"])
	if g.Config["ciuser"] != "deploy" || strings.TrimSpace(stored) != key || !slices.Contains(seen.IPAddresses, "10.20.0.77") {
		t.Errorf("the guest has %v, and is seen at %q", g.Config, seen.IPAddresses)
	}
}

func createGuests(t *testing.T, r *rig.Rig) {
	t.Helper()
	template := list(r, "list_storage_content", `{"node": "pve2", "content": "vztmpl"}`)[0].VolID
	container := made(t, r, r.Do("create_container", `{"node": "pve2", "template": %q, "name": "cache", "memory": "512M", "start": true}`, template))
	if container.Type != "lxc" || container.Config["memory"] != "512" || container.Config["unprivileged"] != "1" || !container.Running {
		t.Errorf("the container is %+v", container)
	}
	iso := list(r, "list_storage_content", `{"node": "pve1", "content": "iso"}`)[0].VolID
	vm := made(t, r, r.Do("create_vm", `{"node": "pve1", "iso": %q, "memory": "1.5G", "disk_size": "20 GiB"}`, iso))
	if vm.Config["memory"] != "1536" || !strings.Contains(vm.Config["scsi0"], "size=20G") || !strings.Contains(vm.Config["ide2"], iso) {
		t.Errorf("the VM has %v", vm.Config)
	}
}

func upgradeAndRollBack(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Do("create_snapshot", `{"vmid": 105, "name": "pre-upgrade"}`).Is("done")
	approved(r, "guest_exec", `{"vmid": 105, "command": "apt-get upgrade -y"}`)
	approved(r, "update_guest", `{"vmid": 105, "set": {"name": "upgraded"}}`)
	approved(r, "rollback_snapshot", `{"vmid": 105, "name": "pre-upgrade"}`)
	if g := guest(t, r, 105); g.Name() != "staging" || !g.Running || r.PVE.Count("POST", "/nodes/*/qemu/105/agent/exec") != 1 {
		t.Errorf("after the rollback the guest is %+v", g)
	}
}

func backUpAndRestore(t *testing.T, r *rig.Rig) {
	t.Helper()
	for _, vmid := range []int{104, 201} { // a VM and a container
		approved(r, "create_backup", `{"vmid": %d, "storage": "backups"}`, vmid)
		backups := list(r, "list_storage_content", `{"content": "backup", "vmid": %d}`, vmid)
		if len(backups) != 1 {
			t.Fatalf("the backups are %+v", backups)
		}
		restored := made(t, r, approved(r, "restore_backup", `{"backup": %q}`, backups[0].VolID))
		if restored.VMID == vmid || restored.Name() != guest(t, r, vmid).Name() {
			t.Errorf("restored %+v", restored)
		}
	}
}

func growDisk(t *testing.T, r *rig.Rig) {
	t.Helper()
	const grow = `{"vmid": 103, "disk": "scsi0", "size": "+10G"}`
	approved(r, "resize_disk", grow)
	if repeat := r.Call("resize_disk", grow).Is("done"); !repeat.Repeat {
		t.Errorf("a repeat got %s", repeat.Text)
	}
	if disk := guest(t, r, 103).Config["scsi0"]; !strings.Contains(disk, "size=42G") {
		t.Errorf("the disk is %s", disk)
	}
}

func emptyNode(t *testing.T, r *rig.Rig) {
	t.Helper()
	var steps []string
	for _, g := range list(r, "list_guests", `{"node": "pve2"}`) {
		steps = append(steps, fmt.Sprintf(`{"tool": "migrate_guest", "arguments": {"vmid": %d, "to_node": "pve1"}}`, g.VMID))
	}
	id := r.Call("submit_change", `{"steps": [%s]}`, strings.Join(steps, ",")).Is("pending").RequestID
	r.Approve(id, rig.Oncall, rig.DBA).Is("done") // one of them is tagged prod, and managed by HA
	if left := list(r, "list_guests", `{"node": "pve2"}`); len(left) > 0 || len(steps) < 4 {
		t.Errorf("of %d guests, %+v are left", len(steps), left)
	}
}
