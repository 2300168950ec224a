package inspect_test

import (
	"strings"
	"testing"
	"time"

	"interlock/internal/sim/pvesim"
)

func TestRecheck(t *testing.T) {
	const (
		deleteVM        = `DELETE /nodes/pve3/qemu/106`
		deleteContainer = `DELETE /nodes/pve2/lxc/203`
		setCores        = `PUT /nodes/pve3/qemu/106/config {"cores":9}`
		rollback        = `POST /nodes/pve2/qemu/104/snapshot/clean/rollback`
		rebootNode      = `POST /nodes/pve3/status {"command":"reboot"}`
	)
	edit := func(vmid int, change func(*pvesim.Guest)) func(*lab) {
		return func(l *lab) { l.EditGuest(vmid, change) }
	}
	set := func(key, value string) func(*lab) {
		return edit(106, func(g *pvesim.Guest) { g.Config[key] = value })
	}
	tests := []struct {
		name, request string
		meanwhile     func(*lab)
		want          string
	}{
		{"VM re-created", deleteVM, func(l *lab) { l.RecreateGuest(106) }, "identity"},
		{"container re-created", deleteContainer, func(l *lab) { l.RecreateGuest(203) }, "identity"},
		{"container re-created with its MAC address", deleteContainer, func(l *lab) {
			was, _ := l.Guest(203)
			l.RecreateGuest(203)
			l.EditGuest(203, func(g *pvesim.Guest) { g.Config = was.Config })
		}, "identity"},
		{"restored over", deleteVM, func(l *lab) {
			l.do(`POST /nodes/pve3/qemu {"vmid":106,"force":true,"archive":"` + l.backupOf(106).ID + `"}`)
		}, "generation"},
		{"gone", deleteVM, func(l *lab) { l.RemoveGuest(106) }, "guest_not_found"},
		{"moved", deleteVM, edit(106, func(g *pvesim.Guest) { g.Node = "pve1" }), "conflict"},
		{"pool", deleteVM, edit(106, func(g *pvesim.Guest) { g.Pool = "production" }), "pool"},
		{"tags", deleteVM, set("tags", "prod"), "tags"},
		{"disk added", deleteVM, set("scsi1", "ceph:vm-106-disk-1,size=1T"), "disks"},
		{"protection", setCores, set("protection", "1"), "protection"},
		{"old value", setCores, set("cores", "5"), "setting cores"},
		{"now running", setCores, edit(106, func(g *pvesim.Guest) { g.Running = true }), "status"},
		{"snapshot replaced", rollback, edit(104, func(g *pvesim.Guest) { g.Snapshots[0].Time = time.Now() }), "snapshot clean"},
		{"another guest runs on the node", rebootNode, edit(106, func(g *pvesim.Guest) { g.Running = true }), "also touch VM 106"},
		{"VMID taken", `POST /nodes/pve1/qemu {"vmid":300}`, func(l *lab) { l.AddGuest(pvesim.VM(300, "x", "pve2")) }, "conflict"},

		{"another setting", setCores, set("memory", "512"), ""},
		{"a backup came and went", deleteVM, func(l *lab) { l.do(`POST /nodes/pve3/vzdump {"vmid":"106","storage":"backups"}`) }, ""},
		{"a container's backup came and went", deleteContainer, func(l *lab) { l.do(`POST /nodes/pve2/vzdump {"vmid":"203","storage":"backups"}`) }, ""},
		{"now stopped", rollback, edit(104, func(g *pvesim.Guest) { g.Running = false }), ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			l := newLab(t)
			shown := l.mustInspect(api(test.request))
			test.meanwhile(l)
			if got := l.recheck(shown); !strings.Contains(got, test.want) || test.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestRecheckOfARestore(t *testing.T) {
	l := newLab(t)
	backup := l.backupOf(106)
	shown := l.mustInspect(api(`POST /nodes/pve3/qemu {"vmid":300,"force":true,"archive":"` + backup.ID + `"}`))

	l.AddGuest(pvesim.VM(300, "newcomer", "pve3"))
	if got := l.recheck(shown); !strings.Contains(got, "VMID 300") {
		t.Errorf("with a guest to overwrite: %q", got)
	}
	l.RemoveGuest(300)
	l.RemoveVolume(backup.ID)
	backup.Size++
	l.AddVolume(backup)
	if got := l.recheck(shown); !strings.Contains(got, "volume") {
		t.Errorf("with another backup of that name: %q", got)
	}
}

func TestIdentityOfANewGuest(t *testing.T) {
	l := newLab(t)
	for path, create := range map[string]string{
		"/nodes/pve1/qemu/300": `POST /nodes/pve1/qemu {"vmid":300}`,
		"/nodes/pve1/lxc/301":  `POST /nodes/pve1/lxc {"vmid":301,"storage":"ceph","ostemplate":"` + pvesim.ContainerTemplate + `"}`,
	} {
		step := l.mustInspect(api(create))
		result := l.run(step)
		l.do(`PUT `+path+`/config {"memory":1024}`, `POST `+path+`/snapshot {"snapname":"one"}`, `POST `+path+`/snapshot/one/rollback`)
		later := l.mustInspect(api(`DELETE ` + path)).Targets[0]
		if result.VMID != later.VMID || result.Identity == "" || result.Identity != later.Identity {
			t.Errorf("created %d as %q; later it is %d, %q", result.VMID, result.Identity, later.VMID, later.Identity)
		}
	}
}
