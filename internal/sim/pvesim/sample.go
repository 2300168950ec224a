package pvesim

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
)

// Volumes that every node has.
const (
	ISO               = "local:iso/debian-13.1.0-amd64-netinst.iso"
	ContainerTemplate = "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst"
)

const day = 24 * time.Hour

func (s *Server) populate(opts Options) {
	s.nodes = []*node{newNode(1), newNode(2), newNode(3)}
	if opts.Standalone {
		s.nodes = s.nodes[:1]
	}
	s.pools = map[string]string{"production": "Customer-facing services", "dev": "Build and staging", "scratch": "Throwaway guests"}
	s.users = map[string]*user{
		administrator:   {tokens: map[string]object{}},
		"interlock@pve": {tokens: map[string]object{"gate": {"privsep": 1, "expire": 0}}},
	}
	s.storages = []storage{
		{id: "local", plugin: "dir", content: "iso,vztmpl,backup,import", total: nodeDisk, percent: [3]int64{13, 16, 19}},
		{id: "local-lvm", plugin: "lvmthin", content: "images,rootdir", total: 800 * gibibyte, percent: [3]int64{22, 47, 93}},
		{id: "ceph", plugin: "rbd", content: "images,rootdir", shared: true, total: 4096 * gibibyte, percent: [3]int64{38, 38, 38}},
		{id: "backups", plugin: "nfs", content: "backup", shared: true, total: 8192 * gibibyte, percent: [3]int64{61, 61, 61}},
	}
	created := s.started.Add(-30 * day)
	s.volumes = []Volume{
		{ID: ISO, Size: 783 << 20, Created: created},
		{ID: "local:iso/ubuntu-24.04.3-live-server-amd64.iso", Size: 3150 << 20, Created: created},
		{ID: ContainerTemplate, Size: 124 << 20, Created: created},
		{ID: "local:vztmpl/ubuntu-24.04-standard_24.04-2_amd64.tar.zst", Size: 135 << 20, Created: created},
	}
	guests := sampleGuests()
	if opts.Guests > 0 {
		guests = generateGuests(opts.Guests)
	}
	for _, g := range guests {
		if opts.Standalone {
			g.Node, g.HA = "pve1", false
		}
		s.install(g.clone(), created)
	}
	if opts.Guests == 0 {
		s.addHistory()
	}
}

func sampleGuests() []Guest {
	const running, stopped = true, false
	place := func(g Guest, on bool, storageID, pool string, config map[string]string) Guest {
		g.Running, g.Pool = on, pool
		g.Files = map[string]string{
			"/etc/hostname":   g.Name() + "\n",
			"/etc/os-release": "PRETTY_NAME=\"Debian GNU/Linux 13 (trixie)\"\nID=debian\nVERSION_ID=\"13\"\n",
		}
		g.rehomeDisks(storageID)
		maps.Copy(g.Config, config)
		return g
	}
	web2, windows := VM(101, "web-2", "pve2", "prod", "web"), VM(107, "win-build", "pve3", "windows")
	web2.HA, windows.AgentDown = true, true
	return []Guest{
		place(VM(100, "web-1", "pve1", "prod", "web"), running, "ceph", "production", map[string]string{"onboot": "1"}),
		place(web2, running, "ceph", "production", nil),
		place(VM(102, "db-1", "pve1", "db", "prod", "protected"), running, "ceph", "production", map[string]string{
			"onboot": "1", "protection": "1", "cores": "8", "memory": "32768", "scsi1": "ceph:vm-102-disk-1,size=500G",
		}),
		place(VM(103, "db-replica", "pve3", "db"), running, "local-lvm", "", map[string]string{"cores": "4", "memory": "16384"}),
		place(VM(104, "ci-runner", "pve2", "ci"), running, "local-lvm", "dev", map[string]string{"cores": "8", "memory": "8192"}),
		place(VM(105, "staging", "pve1"), running, "ceph", "dev", nil),
		place(VM(106, "old-test", "pve3"), stopped, "local-lvm", "scratch", map[string]string{"memory": "2048"}),
		place(windows, running, "ceph", "dev", map[string]string{"ostype": "win11", "memory": "8192"}),
		place(Container(200, "dns", "pve1", "prod"), running, "ceph", "production", map[string]string{"onboot": "1"}),
		place(Container(201, "monitoring", "pve2"), running, "local-lvm", "", map[string]string{"memory": "4096"}),
		place(Container(202, "wiki", "pve3"), running, "ceph", "", nil),
		place(Container(203, "sandbox", "pve2"), stopped, "local-lvm", "scratch", nil),
		place(VM(9000, "debian-13-cloud", "pve1"), stopped, "ceph", "", map[string]string{
			"template": "1", "memory": "2048", "ipconfig0": "ip=dhcp",
			"scsi0": "ceph:base-9000-disk-0,size=8G", "ide2": "ceph:vm-9000-cloudinit,media=cdrom",
		}),
	}
}

// generateGuests spreads guests over the nodes. By VMID, every fourth is a
// container, every fifth is tagged prod and every seventh is stopped.
func generateGuests(n int) []Guest {
	guests := make([]Guest, n)
	for i := range guests {
		vmid, build := 100+i, VM
		if vmid%4 == 3 {
			build = Container
		}
		g := build(vmid, fmt.Sprint("guest-", vmid), fmt.Sprint("pve", i%3+1))
		g.Running, g.Pool = vmid%7 != 0, "dev"
		if vmid%5 == 0 {
			g.Config["tags"], g.Pool = "prod", "production"
		}
		guests[i] = g
	}
	return guests
}

// addHistory gives the sample its snapshots, its backups and their tasks.
func (s *Server) addHistory() {
	now := s.started.Truncate(time.Second)
	s.guests[104].takeSnapshot(Snapshot{Name: "clean", Description: "Fresh install", Time: now.Add(-20 * day)})
	s.guests[104].takeSnapshot(Snapshot{Name: "pre-upgrade", Time: now.Add(-3 * day)})
	s.guests[202].takeSnapshot(Snapshot{Name: "pre-upgrade", Time: now.Add(-5 * day)})

	lastNight := now.Add(-9 * time.Hour)
	for _, at := range []time.Time{lastNight.Add(-day), lastNight} {
		for _, vmid := range []int{100, 102, 105, 106, 202} {
			g := s.guests[vmid]
			backup := g.backup("backups", at)
			s.volumes = append(s.volumes, backup)
			s.recordTask(g.Node, "vzdump", g.id(), at, nil, g.backupLog(backup)...)
		}
	}
	s.recordTask(s.guests[103].Node, "vzdump", "103", lastNight, errors.New("job errors"), strings.Split(failedBackupLog, "\n")...)
}

const failedBackupLog = `INFO: starting new backup job: vzdump 103 --storage local --mode snapshot --compress zstd
INFO: Starting Backup of VM 103 (qemu)
INFO: status = running
INFO: include disk 'scsi0' 'local-lvm:vm-103-disk-0' 32G
INFO:  41% (13.1 GiB of 32.0 GiB) in 1m 12s, read: 186.3 MiB/s, write: 181.0 MiB/s
zstd: error 70 : Write error : cannot write block : No space left on device
ERROR: vma_queue_write: write error - Broken pipe
INFO: aborting backup job
ERROR: Backup of VM 103 failed - vma_queue_write: write error - Broken pipe
INFO: Backup job finished with errors`
