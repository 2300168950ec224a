package pvesim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/internal/sim/pvesim"
)

func TestCloneConfigureStartAndFindTheAddress(t *testing.T) {
	c := connect(t, pvesim.Options{})
	equal(t, "nextid", c.send("GET /cluster/nextid").Data, "108")
	c.want("POST /nodes/pve1/qemu/9000/clone newid=108&name=app&target=pve2&pool=dev", "task OK")
	c.want(`PUT /nodes/pve2/qemu/108/config {"cipassword":"hunter2","ipconfig0":"ip=192.0.2.80/24","tags":"B,a","onboot":true}`, "200 OK")
	c.want("PUT /nodes/pve2/qemu/108/resize disk=scsi0&size=%2B1.5G", "task OK")
	c.want("POST /nodes/pve2/qemu/108/status/start", "task OK")

	config, template := c.object("GET /nodes/pve2/qemu/108/config"), c.guest(9000).Config
	for key, want := range map[string]any{
		"scsi0": "ceph:vm-108-disk-0,size=9728M", "tags": "a;b", "onboot": 1.0, "memory": "2048",
		"cipassword": "**********", "template": nil, "lock": nil, "meta": template["meta"],
	} {
		equal(t, key, config[key], want)
	}
	for _, key := range []string{"smbios1", "vmgenid", "net0"} {
		equal(t, key+" is the template's", config[key] == template[key], false)
	}
	equal(t, "has its address", strings.Contains(c.send("GET /nodes/pve2/qemu/108/agent/network-get-interfaces").body, `"192.0.2.80"`), true)
}

func TestCreateAndDestroy(t *testing.T) {
	c := connect(t, pvesim.Options{StatusLag: time.Hour})
	c.want(`POST /nodes/pve1/qemu {"vmid":300,"name":"new","scsi0":"local-lvm:8,iothread=1","net0":"virtio,bridge=vmbr0","ide2":"`+pvesim.ISO+`,media=cdrom"}`, "task OK")
	equal(t, "disk", c.guest(300).Config["scsi0"], "local-lvm:vm-300-disk-0,iothread=1,size=8G")
	row := c.row("GET /cluster/resources", "id", "qemu/300")
	equal(t, "status of a new guest", row["status"], "unknown")
	equal(t, "name of a new guest", row["name"], nil)

	c.want(`POST /nodes/pve2/lxc {"vmid":301,"ostemplate":"`+pvesim.ContainerTemplate+`","rootfs":"ceph:2","password":"hunter2","start":1,"net0":"name=eth0,ip=dhcp"}`, "task OK")
	equal(t, "stored password", c.guest(301).Config["password"], "")
	equal(t, "address", c.row("GET /nodes/pve2/lxc/301/interfaces", "name", "eth0")["inet"], any(c.guest(301).IP()+"/24"))
	c.want("DELETE /nodes/pve2/lxc/301?force=1", "task OK")
	c.want("DELETE /nodes/pve1/qemu/300", "task OK")
	equal(t, "guests left", len(c.send("GET /cluster/resources?type=vm").Data.([]any)), 13)
}

func TestPendingChangesWaitForAReboot(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.want("PUT /nodes/pve1/qemu/100/config cores=6", "200 OK")
	equal(t, "shown", c.object("GET /nodes/pve1/qemu/100/config")["cores"], 6.0)
	equal(t, "in effect", c.object("GET /nodes/pve1/qemu/100/config?current=1")["cores"], 2.0)
	equal(t, "pending", c.row("GET /nodes/pve1/qemu/100/pending", "key", "cores")["pending"], 6.0)
	c.want("POST /nodes/pve1/qemu/100/status/reboot", "task OK")
	equal(t, "after a reboot", c.guest(100).Config["cores"], "6")
}

func TestRollbackRestoresTagsAndStops(t *testing.T) {
	c := connect(t, pvesim.Options{})
	before := c.guest(100)
	c.want("POST /nodes/pve1/qemu/100/snapshot snapname=before", "task OK")
	c.want("PUT /nodes/pve1/qemu/100/config delete=tags", "200 OK")
	c.want("POST /nodes/pve1/qemu/100/snapshot/before/rollback", "task OK")
	after := c.guest(100)
	equal(t, "tags", after.Config["tags"], "prod;web")
	equal(t, "running", after.Running, false)
	equal(t, "same vmgenid", after.Config["vmgenid"] == before.Config["vmgenid"], false)
	c.want("DELETE /nodes/pve1/qemu/100/snapshot/before", "task OK")
	equal(t, "snapshots, with current", len(c.send("GET /nodes/pve1/qemu/100/snapshot").Data.([]any)), 1)
}

func TestBackUpPruneAndRestore(t *testing.T) {
	c := connect(t, pvesim.Options{})
	backups := func() []any {
		return c.send("GET /nodes/pve1/storage/backups/content?content=backup&vmid=106").Data.([]any)
	}
	equal(t, "on the wrong node", c.send("POST /nodes/pve1/vzdump vmid=106&storage=backups").Data, "OK")
	c.want("POST /nodes/pve3/vzdump vmid=106&storage=backups&remove=0", "task OK")
	c.want("POST /nodes/pve3/vzdump vmid=106&storage=backups&remove=0", "task OK")
	equal(t, "backups", len(backups()), 4)
	c.want("POST /nodes/pve3/vzdump vmid=106&storage=backups", "task OK")
	equal(t, "backups after pruning", len(backups()), 3)

	archive := backups()[0].(map[string]any)["volid"].(string)
	c.want("POST /nodes/pve3/qemu vmid=106&archive="+archive, "500 unable to restore VM 106 - VM 106 already exists on node 'pve3'")
	c.want("POST /nodes/pve3/qemu vmid=106&force=1&archive="+archive, "task OK")
	c.want("POST /nodes/pve1/qemu vmid=300&storage=ceph&archive="+archive, "task OK")
	equal(t, "uuid", c.guest(300).Config["smbios1"], c.guest(106).Config["smbios1"])
	equal(t, "disk", c.guest(300).Config["scsi0"], "ceph:vm-300-disk-0,size=32G")
	c.want("DELETE /nodes/pve1/storage/backups/content/"+archive, "task OK")
	equal(t, "backups after deleting", len(backups()), 2)
}

func TestTheFailedBackupExplainsItself(t *testing.T) {
	c := connect(t, pvesim.Options{})
	upid := c.row("GET /nodes/pve3/tasks?errors=1&typefilter=vzdump", "status", "job errors")["upid"].(string)
	equal(t, "log names the cause", strings.Contains(c.send("GET "+taskPath(upid)+"/log").body, "No space left"), true)
	tail := c.send("GET " + taskPath(upid) + "/log?start=10&limit=5")
	equal(t, "total", tail.Total, 11)
	equal(t, "tail", fmt.Sprint(tail.Data), "[map[n:11 t:TASK ERROR: job errors]]")
}

func TestHeldTaskLocksAndThenActs(t *testing.T) {
	c := connect(t, pvesim.Options{})
	release := c.HoldTasks()
	c.want("POST /nodes/pve1/qemu/100/migrate target=pve2&online=1", "task running")
	c.want("PUT /nodes/pve1/qemu/100/config cores=1", "500 VM is locked (migrate)")
	equal(t, "running tasks", len(c.RunningTasks()), 1)
	release()
	equal(t, "node", c.guest(100).Node, "pve2")
	equal(t, "lock", c.guest(100).Config["lock"], "")
}

func TestTaskEndings(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.FailNextTask("qmcreate", "no space")
	c.WarnNextTask("qmstart", "no efidisk")
	c.want("POST /nodes/pve3/qemu/106/status/start", "task WARNINGS: 1")
	c.want("POST /nodes/pve1/qemu vmid=300", "task no space")
	c.want("POST /nodes/pve1/qemu vmid=300", "task OK")

	c.SetTaskDuration(time.Hour)
	c.want("POST /nodes/pve1/qemu/100/status/stop", "task running")
	c.want("DELETE "+taskPath(c.RunningTasks()[0]), "200 OK")
	equal(t, "running after an interrupted stop", c.guest(100).Running, true)
	c.SetTaskDuration(time.Millisecond)
	c.send("POST /nodes/pve1/qemu/100/status/stop")
	eventually(t, "the guest stop", func() bool { return !c.guest(100).Running })
}

func TestHATaskEndsBeforeItsEffect(t *testing.T) {
	c := connect(t, pvesim.Options{HADelay: time.Hour})
	c.want("POST /nodes/pve2/qemu/101/status/stop", "task OK")
	equal(t, "running", c.guest(101).Running, true)
	c.SetHADelay(time.Millisecond)
	c.want("POST /nodes/pve2/qemu/101/migrate target=pve3&online=1", "task OK")
	eventually(t, "the guest move", func() bool { return c.guest(101).Node == "pve3" })
}

func TestRecreatedGuestDiffersOnlyInIdentity(t *testing.T) {
	c := connect(t, pvesim.Options{})
	for vmid, want := range map[int]string{106: "meta net0 smbios1 vmgenid", 203: "net0"} {
		old := c.guest(vmid)
		c.RecreateGuest(vmid)
		var changed []string
		for key, value := range c.guest(vmid).Config {
			if old.Config[key] != value {
				changed = append(changed, key)
			}
		}
		slices.Sort(changed)
		equal(t, "changed keys", strings.Join(changed, " "), want)
	}
	equal(t, "create task", c.row("GET /nodes/pve2/tasks?vmid=203", "type", "vzcreate")["status"], "OK")
}

func TestTheRestOfTheAPI(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.want("POST /nodes/pve1/qemu/100/firewall/rules type=in&action=ACCEPT&dport=22", "200 OK")
	equal(t, "rule", c.row("GET /nodes/pve1/qemu/100/firewall/rules", "pos", 0.0)["dport"], "22")
	c.want("DELETE /nodes/pve1/qemu/100/firewall/rules/1", "500 no rule at position 1")
	c.want("POST /nodes/pve2/storage/local/download-url content=iso&filename=a.iso&url=https://example.com/a.iso", "task OK")
	equal(t, "on its node", c.row("GET /nodes/pve2/storage/local/content", "volid", "local:iso/a.iso") != nil, true)
	equal(t, "on another node", c.row("GET /nodes/pve1/storage/local/content", "volid", "local:iso/a.iso") != nil, false)
	c.want("POST /access/users userid=ci@pve", "200 OK")
	equal(t, "token", c.object("POST /access/users/ci@pve/token/build")["full-tokenid"], "ci@pve!build")
	c.want("PUT /pools poolid=scratch&vms=105&allow-move=1", "200 OK")
	equal(t, "pool", c.guest(105).Pool, "scratch")
	c.want("POST /cluster/ha/resources sid=vm:106", "200 OK")
	equal(t, "hastate", c.row("GET /cluster/resources", "id", "qemu/106")["hastate"], "started")
	c.want("POST /nodes/pve1/status command=reboot", "200 OK")
	equal(t, "running with and without onboot", [2]bool{c.guest(100).Running, c.guest(105).Running}, [2]bool{true, false})
}
