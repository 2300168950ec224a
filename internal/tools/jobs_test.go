package tools_test

import (
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"

	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJ+ oncall@example.com"

func (w *world) isPlain(tool, format string, args ...any) {
	w.Helper()
	if step := w.steps(tool, format, args...)[0]; step.Risk != plan.Write {
		w.Errorf("%s is %s, want write", tool, step.Risk)
	}
}

func TestCloneATemplateAndLearnItsAddress(t *testing.T) {
	inBothVersions(t, func(w *world) {
		w.isPlain("clone_guest", `{"vmid":9000}`)
		vmid := as[row](w.call("clone_guest", `{"vmid":9000,"name":"app-1","pool":"dev"}`)).VMID
		const settings = `{"vmid":%d,"set":{"ciuser":"deploy","cipassword":"hunter2","sshkeys":[%q],
			"ipconfig0":"ip=192.0.2.50/24,gw=192.0.2.1","memory":"1.5G","tags":["app","test"]}}`
		if public := must(json.Marshal(w.steps("update_guest", settings, vmid, publicKey))); strings.Contains(string(public), "hunter2") {
			w.Errorf("the plan shows the password: %s", public)
		}
		w.call("update_guest", settings, vmid, publicKey)
		w.has(vmid, "sshkeys", "GKJ%2B%20oncall%40example.com", "memory", "1536", "tags", "app;test", "ciuser", "deploy")
		w.call("start_guest", `{"vmid":%d}`, vmid)
		w.contains(w.call("get_guest", `{"vmid":%d}`, vmid), `"name":"app-1"`, `"status":"running"`, `"ip_addresses":["192.0.2.50"`, publicKey)
	})
}

func TestCreateAContainer(t *testing.T) {
	inBothVersions(t, func(w *world) {
		const arguments = `{"node":"pve2","name":"cache","template":%q,"disk_size":"1.5G","memory":"2 GiB","start":true,"set":{"ssh-public-keys":%q}}`
		w.isPlain("create_container", arguments, pvesim.ContainerTemplate, publicKey)
		vmid := as[row](w.call("create_container", arguments, pvesim.ContainerTemplate, publicKey)).VMID
		w.has(vmid, "hostname", "cache", "unprivileged", "1", "memory", "2048", "rootfs", "ceph:", "rootfs", "size=1536M")
		w.call("update_guest", `{"vmid":%d,"set":{"name":"cache-1"},"unset":["cores"]}`, vmid)
		w.call("reboot_guest", `{"vmid":%d}`, vmid)
		if guest := w.guest(vmid); guest.Name() != "cache-1" || guest.Config["cores"] != "" || !guest.Running {
			w.Errorf("got %+v", guest)
		}
	})
}

func TestCreateAVMFromAnISO(t *testing.T) {
	inBothVersions(t, func(w *world) {
		const arguments = `{"node":"pve1","new_vmid":300,"iso":%q,"storage":"local-lvm","cores":4,"set":{"tags":"new"}}`
		w.isPlain("create_vm", arguments, pvesim.ISO)
		w.contains(w.call("create_vm", arguments, pvesim.ISO), `"vmid":300`)
		w.has(300, "ide2", pvesim.ISO, "scsi0", "local-lvm:", "scsi0", "size=32G", "cores", "4", "tags", "new")
	})
}

func TestChosenVMIDAvoidsReservations(t *testing.T) {
	w := newWorld(t, pvesim.Options{})
	first := w.steps("create_vm", `{"node":"pve1"}`)[0].NewVMID
	second := must(w.plan("clone_guest", `{"vmid":9000}`, plan.Scope{Reserved: []plan.GuestID{{Cluster: "lab", VMID: first}}}))[0].NewVMID
	if first != 108 || second != 109 {
		t.Errorf("chose %d and %d", first, second)
	}
}

func TestFullCloneNamesItsStorage(t *testing.T) {
	inBothVersions(t, func(w *world) {
		for _, vmid := range []int{106, 203} {
			step := w.steps("clone_guest", `{"vmid":%d,"name":"copy"}`, vmid)[0]
			w.contains(step.API.Params["storage"], "local-lvm")
			if w.run(step); w.guest(step.NewVMID).Name() != "copy" {
				w.Errorf("the clone of %d is %+v", vmid, w.guest(step.NewVMID))
			}
		}
	})
}

func TestPower(t *testing.T) {
	inBothVersions(t, func(w *world) {
		for _, vmid := range []int{101, 105, 201} {
			for _, c := range []struct {
				tool    string
				running bool
			}{{"shutdown_guest", false}, {"start_guest", true}, {"reboot_guest", true}, {"stop_guest", false}} {
				if w.contains(w.call(c.tool, `{"vmid":%d}`, vmid), `"upid":"UPID:`); w.guest(vmid).Running != c.running {
					w.Errorf("after %s, guest %d has running = %t", c.tool, vmid, !c.running)
				}
			}
		}
		w.contains(w.call("reset_guest", `{"vmid":104}`), ":qmreset:104:")
		w.call("delete_guest", `{"vmid":101,"purge":true}`)
		w.call("delete_guest", `{"vmid":201}`)
		w.contains(w.call("list_guests", `{}`), `"total":11`)
	})
}

func TestSnapshotUpgradeRollBack(t *testing.T) {
	inBothVersions(t, func(w *world) {
		for _, vmid := range []int{105, 201} {
			w.isPlain("create_snapshot", `{"vmid":%d,"name":"before"}`, vmid)
			w.call("create_snapshot", `{"vmid":%d,"name":"before","description":"Known good"}`, vmid)
			w.call("update_guest", `{"vmid":%d,"set":{"onboot":true}}`, vmid)
			w.call("rollback_snapshot", `{"vmid":%d,"name":"before"}`, vmid)
			if guest := w.guest(vmid); guest.Config["onboot"] != "" || !guest.Running {
				w.Errorf("after the rollback: %+v", guest)
			}
			if w.call("rollback_snapshot", `{"vmid":%d,"name":"before","start":false}`, vmid); w.guest(vmid).Running {
				w.Errorf("guest %d was started", vmid)
			}
			w.call("delete_snapshot", `{"vmid":%d,"name":"before"}`, vmid)
			w.contains(w.call("list_snapshots", `{"vmid":%d}`, vmid), `{"items":[],"total":0}`)
		}
	})
}

func TestBackUpAndRestore(t *testing.T) {
	inBothVersions(t, func(w *world) {
		for vmid, arguments := range map[int]string{104: `{"vmid":104}`, 203: `{"vmid":203,"storage":"local"}`} {
			w.isPlain("create_backup", "%s", arguments)
			w.call("create_backup", "%s", arguments)
			backup := w.list("list_storage_content", `{"content":"backup","vmid":%d}`, vmid).Items[0].VolID
			if shared := strings.HasPrefix(backup, "backups:"); shared != (vmid == 104) {
				w.Errorf("%s went to %s", arguments, backup)
			}
			restored := as[row](w.call("restore_backup", `{"backup":%q}`, backup)).VMID
			if is, was := w.guest(restored), w.guest(vmid); is.Name() != was.Name() || is.Type != was.Type || is.Config["net0"] == was.Config["net0"] {
				w.Errorf("restored %+v\nfrom %+v", is, was)
			}
		}
		w.call("update_guest", `{"vmid":106,"set":{"name":"broken"}}`)
		w.call("restore_backup", `{"vmid":106,"backup":%q}`, w.list("list_storage_content", `{"storage":"backups","vmid":106}`).Items[0].VolID)
		w.has(106, "name", "old-test", "scsi0", "local-lvm:")
	})
}

func TestGrowthIsPlannedAsTheAbsoluteSize(t *testing.T) {
	inBothVersions(t, func(w *world) {
		step := w.steps("resize_disk", `{"vmid":105,"disk":"scsi0","size":"+10 GiB"}`)[0]
		w.contains(step.API.Params["size"], `"42G"`)
		w.run(step)
		w.has(105, "scsi0", "size=42G")
		w.call("resize_disk", `{"vmid":201,"disk":"rootfs","size":"8.5G"}`)
		w.has(201, "rootfs", "size=8704M")
	})
}

func TestEmptyANodeInOneChange(t *testing.T) {
	inBothVersions(t, func(w *world) {
		var steps []map[string]any
		for _, vmid := range w.list("list_guests", `{"node":"pve2"}`).vmids() {
			steps = append(steps, map[string]any{"tool": "migrate_guest", "arguments": map[string]any{"vmid": vmid, "to_node": "pve1"}})
		}
		w.call("submit_change", `{"steps":%s}`, must(json.Marshal(steps)))
		if left := w.list("list_guests", `{"node":"pve2"}`); len(steps) != 4 || left.Total != 0 {
			w.Errorf("after %d steps, pve2 has %v", len(steps), left.vmids())
		}
	})
}

func TestChangeNamesAGuestThatItCreates(t *testing.T) {
	inBothVersions(t, func(w *world) {
		w.contains(w.call("submit_change", `{"steps":[
			{"tool":"clone_guest","arguments":{"vmid":9000,"new_vmid":400,"name":"app-2"}},
			{"tool":"resize_disk","arguments":{"vmid":400,"disk":"scsi0","size":"+2G"}},
			{"tool":"resize_disk","arguments":{"vmid":400,"disk":"scsi0","size":"+2G"}},
			{"tool":"update_guest","arguments":{"vmid":400,"set":{"ciuser":"deploy"}}},
			{"tool":"start_guest","arguments":{"vmid":400}},
			{"tool":"guest_exec","arguments":{"vmid":400,"command":"hostname"},"retry_for":60},
			{"tool":"get_guest","arguments":{"vmid":400}}]}`), `"ip_addresses":["`, "size=12G", `"ciuser":"deploy"`)
	})
}

func TestInside(t *testing.T) {
	inBothVersions(t, func(w *world) {
		w.contains(w.call("guest_exec", `{"vmid":105,"argv":["cat"],"stdin":"é\n"}`), `"exit_code":0`, `"stdout":"é\n"`)
		w.contains(w.call("ssh_exec", `{"host":"web1","command":"hostname"}`), `"stdout":"web1\n"`)
		if w.call("guest_exec", `{"vmid":200,"command":"true"}`); !strings.Contains(w.host.Commands()[1].Line, "pct exec 200") {
			w.Errorf("the node got %q", w.host.Commands()[1].Line)
		}
		for _, place := range []string{`"host":"web1"`, `"vmid":105`} {
			w.contains(w.call("write_file", `{%s,"path":"/etc/motd","content":"é"}`, place), `"size":2`)
			w.contains(w.call("read_file", `{%s,"path":"/etc/motd"}`, place), `"content":"é"`)
			w.contains(w.call("write_file", `{%s,"path":"/etc/motd","content":""}`, place), `"size":0`)
		}
		w.contains(w.call("open_console", `{"vmid":105}`), `/console/105"`)
	})
}

func TestCallAPI(t *testing.T) {
	inBothVersions(t, func(w *world) {
		const rules = "/nodes/pve1/qemu/105/firewall/rules"
		w.call("call_api", `{"method":"POST","path":%q,"params":{"type":"in","action":"ACCEPT","dport":"22"}}`, rules)
		w.contains(w.call("call_api", `{"method":"GET","path":%q}`, rules), `"dport":"22"`)
		if n := w.pve.Count(http.MethodPost, rules); n != 1 {
			w.Errorf("sent %d times", n)
		}
	})
}
