package pveapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/plan"
)

func TestActionAndRisk(t *testing.T) {
	const container = `POST N/lxc {"vmid":300,"ostemplate":"local:vztmpl/debian.tar.zst",`
	// The action, the risk, and then the unusual parameters.
	for request, want := range map[string]string{
		"GET VM/config":                                  "guest.read read",
		"POST VM/agent/ping":                             "guest.read read",
		`POST VM/agent {"command":"get-osinfo"}`:         "guest.read read",
		`POST VM/agent {"command":"shutdown"}`:           "guest.shutdown destructive",
		"GET N/syslog":                                   "secret.read access",
		`GET VM/cloudinit/dump {"type":"user"}`:          "secret.read access",
		`GET N/scan/nfs {"server":"a"}`:                  "network.probe access",
		`GET VM/agent/exec-status {"pid":1}`:             "guest.exec access",
		`POST VM/agent/exec {"command":"id"}`:            "guest.exec exec",
		"POST CT/vncproxy":                               "guest.console access",
		"POST VM/status/start":                           "guest.start write",
		`POST VM/status/start {"skiplock":0}`:            "guest.start write",
		`POST VM/status/start {"stateuri":"tcp"}`:        "guest.start destructive stateuri",
		"POST VM/status/shutdown":                        "guest.shutdown destructive",
		`POST CT/status/shutdown {"forceStop":1}`:        "guest.stop destructive",
		"POST N/stopall":                                 "guest.stop destructive",
		`POST N/status {"command":"reboot"}`:             "node.reboot destructive",
		`POST VM/snapshot {"snapname":"ab"}`:             "snapshot.create write",
		`POST VM/snapshot {"snapname":"ab","vmstate":1}`: "snapshot.create destructive vmstate",
		`POST VM/clone {"newid":101,"full":1}`:           "guest.clone destructive",

		`PUT /cluster/ha/resources/100 {"state":"stopped"}`:               "guest.stop destructive",
		`POST N/vzdump {"vmid":100,"remove":0,"mode":"snapshot"}`:         "backup.create write",
		`POST N/vzdump {"vmid":100}`:                                      "backup.create destructive remove",
		`POST N/vzdump {"vmid":100,"remove":1}`:                           "backup.create destructive remove",
		`POST N/vzdump {"vmid":100,"remove":0,"mode":"stop","stop":1}`:    "backup.create destructive mode stop",
		"DELETE N/storage/pbs/content/backup/vm/100/2026-01-01T00:00:00Z": "backup.delete destructive",
		"DELETE N/storage/local/content/local:iso/debian.iso":             "volume.delete destructive",

		`POST N/qemu {"vmid":300,"scsi0":"lvm:32,ssd=1","ide2":"local:iso/a.iso,media=cdrom","ide0":"lvm:cloudinit","net0":"virtio,bridge=vmbr0"}`: "guest.create write",
		`POST N/qemu {"vmid":300,"scsi0":"lvm:vm-100-disk-0"}`:                      "guest.create destructive scsi0",
		`POST N/qemu {"vmid":300,"scsi0":"lvm:1,file=/dev/sda"}`:                    "guest.create destructive scsi0",
		`POST N/qemu {"vmid":300,"scsi0":"lvm:0,import-from=lvm:vm-100-disk-0"}`:    "guest.create destructive scsi0",
		`POST N/qemu {"vmid":300,"scsi0":"local:iso/a.iso"}`:                        "guest.create destructive scsi0",
		`POST N/qemu {"vmid":300,"ide2":"lvm:vm-100-disk-0,media=cdrom"}`:           "guest.create destructive ide2",
		`POST N/qemu {"vmid":300,"cdrom":"cdrom","serial0":"/dev/ttyS0"}`:           "guest.create destructive cdrom serial0",
		`POST N/qemu {"vmid":300,"hostpci0":"mapping=gpu","args":"-x"}`:             "guest.create destructive args hostpci0",
		`POST N/qemu {"vmid":300,"archive":"local:backup/a.vma"}`:                   "backup.restore destructive archive",
		container + `"rootfs":"lvm:8","features":"nesting=1","password":"hunter2"}`: "guest.create write",
		container + `"unprivileged":0}`:                                             "guest.create destructive unprivileged",
		container + `"mp0":"/etc,mp=/mnt","features":"mknod=1"}`:                    "guest.create destructive features mp0",
		container + `"restore":1}`:                                                  "backup.restore destructive restore",
		`POST N/lxc {"vmid":300,"ostemplate":"local:backup/vzdump-lxc-200-a.tar"}`:  "backup.restore destructive ostemplate",
	} {
		class := resolve(t, operation(t, request), Newest).Class()
		if got := strings.TrimSpace(fmt.Sprintln(class.Action, class.Risk, strings.Join(class.Unusual, " "))); got != want {
			t.Errorf("%s:\n got %s\nwant %s", request, got, want)
		}
	}
	if class := resolve(t, operation(t, container+`"cores":1}`), Oldest).Class(); class.Risk != plan.Destructive {
		t.Errorf("on Proxmox 8, a container that is privileged by default is a %s", class.Risk)
	}
}

func TestSubjects(t *testing.T) {
	const guest, node, storage, cluster = plan.KindGuest, plan.KindNode, plan.KindStorage, plan.KindCluster
	type ids = []int
	for request, want := range map[string]Subjects{
		`GET /cluster/nextid {"vmid":100}`:            {Kind: cluster},
		"POST CT/status/stop":                         {Kind: guest, Node: "pve1", VMID: 200, Type: plan.Container},
		`POST N/status {"command":"reboot"}`:          {Kind: node, Node: "pve1", Every: RunningOnNode},
		`POST N/stopall {"vms":"101;100 101"}`:        {Kind: node, Node: "pve1", Guests: ids{100, 101}},
		`POST N/startall {"vms":""}`:                  {Kind: node, Node: "pve1", Every: AllOnNode},
		`POST N/migrateall {"target":"pve2"}`:         {Kind: node, Node: "pve1", Every: AllOnNode, ToNode: "pve2"},
		`POST N/vzdump {"exclude":100}`:               {Kind: node, Node: "pve1", Every: AllOnNode, Except: ids{100}},
		`POST N/vzdump {"pool":"db","storage":"pbs"}`: {Kind: node, Node: "pve1", Pools: []string{"db"}, Storages: []string{"pbs"}},
		`POST /cluster/backup {"all":1}`:              {Kind: cluster, Every: AllInCluster},
		`PUT /pools {"poolid":"db","vms":100}`:        {Kind: cluster, Guests: ids{100}},
		"DELETE /pools/db":                            {Kind: cluster, Pools: []string{"db"}},
		"DELETE /cluster/replication/100-0":           {Kind: cluster, Mentioned: ids{100}},
		"DELETE N/storage/pbs/prunebackups":           {Kind: storage, Node: "pve1", Storage: "pbs", Every: AllInCluster},

		`DELETE N/storage/pbs/prunebackups {"vmid":100}`:                                {Kind: storage, Node: "pve1", Storage: "pbs", Mentioned: ids{100}},
		`POST /cluster/bulk-action/guest/shutdown {"vms":[]}`:                           {Kind: cluster, Every: AllInCluster},
		`POST /cluster/ha/resources/ct:200/migrate {"node":"pve2"}`:                     {Kind: guest, VMID: 200, Type: plan.Container, ToNode: "pve2"},
		`POST /cluster/ha/resources {"sid":100}`:                                        {Kind: guest, VMID: 100},
		`PUT /cluster/ha/rules/ab {"type":"node-affinity","resources":"vm:100,ct:200"}`: {Kind: cluster, Guests: ids{100, 200}, Stored: HARule},
		`PUT /access/acl {"path":"//vms/100/","roles":"A"}`:                             {Kind: cluster, Mentioned: ids{100}},
		`PUT /access/acl {"path":"/pool/db","roles":"A"}`:                               {Kind: cluster, Pools: []string{"db"}, Below: true},
		"DELETE N/tasks/UPID:pve1:01:02:03:qmigrate:100:a@pve!t:":                       {Kind: node, Node: "pve1", Mentioned: ids{100}},
		`POST VM/clone {"newid":101,"target":"pve2"}`:                                   {Kind: guest, Node: "pve1", VMID: 100, Type: plan.VM, NewVMID: 101, ToNode: "pve2"},
		`POST VM/move_disk {"disk":"scsi0","target-vmid":101}`:                          {Kind: guest, Node: "pve1", VMID: 100, Type: plan.VM, Guests: ids{101}},
		`PUT VM/config {"scsi1":"a1:0,import-from=b1:101/disk.raw"}`:                    {Kind: guest, Node: "pve1", VMID: 100, Type: plan.VM, Mentioned: ids{101}, Storages: []string{"a1", "b1"}},
		`POST N/qemu {"vmid":101,"force":1,"archive":"pbs:backup/vm/100/x"}`: {
			Kind: guest, Node: "pve1", Type: plan.VM, NewVMID: 101, Overwrites: true, Mentioned: ids{100, 101}, Storages: []string{"pbs"},
		},
	} {
		if diff := cmp.Diff(want, resolve(t, operation(t, request), Newest).Class().Subjects); diff != "" {
			t.Errorf("%s (-want +got):\n%s", request, diff)
		}
	}
}

func TestVolumeOwners(t *testing.T) {
	for volume, want := range map[string][]int{
		"lvm:vm-100-disk-0":                          {100},
		"vm-100-state-before":                        {100},
		"zfs:subvol-200-disk-0":                      {200},
		"zfs:base-900-disk-0/vm-100-disk-0":          {100, 900},
		"local:900/base.qcow2/100/disk.qcow2":        {100, 900},
		"100/anything.raw":                           {100},
		"local:backup/vzdump-lxc-200-2026_01_01.tar": {200},
		"pbs:backup/ct/200/2026-01-01T00:00:00Z":     {200},
		"local:iso/vm-100-tools.iso":                 nil,
	} {
		got := resolve(t, operation(t, "DELETE N/storage/local/content/"+volume), Newest).Class().Mentioned
		if !cmp.Equal(got, want) {
			t.Errorf("%s belongs to %v, want %v", volume, got, want)
		}
	}
}

func TestFlagsForInspection(t *testing.T) {
	type flags struct {
		special      Special
		task, prunes bool
	}
	for request, want := range map[string]flags{
		`POST VM/agent/exec {"command":"id"}`:                  {special: Command},
		`GET VM/agent/exec-status {"pid":1}`:                   {special: CommandStatus},
		`GET VM/agent/file-read {"file":"/a"}`:                 {special: FileRead},
		`POST VM/agent/file-write {"file":"/a","content":"b"}`: {special: FileWrite},
		"POST N/termproxy":                                     {special: Console},
		`POST CT/clone {"newid":101}`:                          {special: Clone, task: true},
		`POST N/vzdump {"vmid":100}`:                           {task: true, prunes: true},
		`POST N/vzdump {"vmid":100,"remove":false}`:            {task: true},
		"POST CT/template":                                     {task: true},
		"POST VM/config":                                       {task: true},
		"PUT VM/config":                                        {},
		`POST VM/monitor {"command":"info"}`:                   {},
	} {
		class := resolve(t, operation(t, request), Newest).Class()
		if got := (flags{class.Special, class.Task, class.Prunes}); got != want {
			t.Errorf("%s: got %+v, want %+v", request, got, want)
		}
	}
}
