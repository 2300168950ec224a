package pvesim_test

import (
	"strings"
	"testing"

	"interlock/internal/sim/pvesim"
	"interlock/internal/testenv"
)

func TestRefusalsChangeNothing(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.EditGuest(105, func(g *pvesim.Guest) { g.Config["lock"] = "backup" })
	digests := func() (all string) {
		for path := range strings.FieldsSeq("pve1/qemu/100 pve1/qemu/102 pve2/qemu/104 pve1/qemu/105 pve3/qemu/106 pve2/lxc/203") {
			all += c.object("GET /nodes/" + path + "/config")["digest"].(string)
		}
		return all
	}
	before := digests()
	for _, test := range [][2]string{
		{"GET /nodes/pve2/qemu/100/config", "500 Configuration file 'nodes/pve2/qemu-server/100.conf' does not exist"},
		{"GET /nodes/pve1/lxc/100/config", "500 Configuration file 'nodes/pve1/lxc/100.conf' does not exist"},
		{"GET /cluster/nextid?vmid=100", "400 vmid: VM 100 already exists"},
		{"GET /nodes/pve1/tasks/UPID:pve1:00000001:00000001:00000001:qmstart:100:root@pam:/status", "400 upid: no such task"},
		{"DELETE /nodes/pve1/qemu/100", "500 VM 100 is running - destroy failed"},
		{"DELETE /nodes/pve1/qemu/102", "500 can't remove VM 102 - protection mode enabled"},
		{"DELETE /nodes/pve2/qemu/101", "500 unable to remove VM 101 - used in HA resources and purge parameter not set."},
		{"DELETE /nodes/pve3/qemu/106 purge=1", "501 Unexpected content for method 'DELETE'"},
		{"DELETE /nodes/pve3/qemu/106?skiplock=1", "400 skiplock: Only root may use this option."},
		{"POST /nodes/pve1/qemu vmid=100", "500 unable to create VM 100 - VM 100 already exists on node 'pve1'"},
		{"POST /nodes/pve1/qemu vmid=300&scsi0=nowhere:8", "500 storage 'nowhere' does not exist"},
		{"POST /nodes/pve1/qemu/100/status/start", "task VM 100 already running"},
		{"POST /nodes/pve1/lxc/200/status/start", "500 CT 200 already running"},
		{"POST /nodes/pve2/lxc/203/status/stop", "500 CT 203 not running"},
		{"POST /nodes/pve3/qemu/106/status/stop", "task OK"},
		{"POST /nodes/pve1/qemu/105/status/stop", "task VM is locked (backup)"},
		{"PUT /nodes/pve1/qemu/105/config cores=4", "500 VM is locked (backup)"},
		{"PUT /nodes/pve1/qemu/100/config cores=4&digest=0123", "500 checksum mismatch (file change by other user?)"},
		{"POST /nodes/pve1/qemu/100/config cores=4&digest=0123", "task checksum mismatch (file change by other user?)"},
		{"PUT /nodes/pve2/lxc/203/config cores=4&digest=0123", "500 detected modified configuration - file changed by other user? Try again."},
		{"PUT /nodes/pve1/qemu/102/config delete=scsi1", "500 can't remove drive 'scsi1' - protection mode enabled"},
		{"PUT /nodes/pve1/qemu/100/resize disk=scsi0&size=1G", "task shrinking disks is not supported"},
		{"PUT /nodes/pve2/lxc/203/resize disk=rootfs&size=8G", "task disk is already at specified size"},
		{"POST /nodes/pve2/lxc/203/status/reboot", "500 VM 203 not running"},
		{"POST /nodes/pve1/qemu/100/migrate target=pve2&online=1&migration_type=insecure", "400 migration_type: Only root may use this option."},
		{"POST /nodes/pve2/qemu/104/snapshot snapname=clean", "task snapshot name 'clean' already used"},
		{"POST /nodes/pve2/qemu/104/snapshot/absent/rollback", "task snapshot 'absent' does not exist"},
		{"POST /nodes/pve1/qemu/100/migrate target=pve1", "400 target: target is local node."},
		{"POST /nodes/pve1/qemu/100/migrate target=pve2", "500 can't migrate running VM without --online"},
		{"POST /nodes/pve2/qemu/104/migrate target=pve1&online=1", "task migration aborted"},
		{"POST /nodes/pve1/qemu/9000/clone newid=300&storage=ceph", "500 parameter 'storage' not allowed for linked clones"},
		{"POST /nodes/pve3/qemu/107/agent/ping", "500 QEMU guest agent is not running"},
		{"POST /nodes/pve3/qemu/106/agent/ping", "500 VM 106 is not running"},
		{`POST /nodes/pve1/qemu/100/agent/exec {"command":["cat"],"input-data":"€"}`, "500 Wide character in subroutine entry"},
		{"PUT /nodes/pve1/qemu/100/config description=" + strings.Repeat("x", 512<<10), "501 for data too large"},
	} {
		c.want(test[0], test[1])
	}
	equal(t, "digests", digests(), before)
}

func TestCredentialsAndPrivileges(t *testing.T) {
	c := connect(t, pvesim.Options{})
	equal(t, "pool", c.row("GET /cluster/resources", "id", "qemu/100")["pool"], "production")
	c.Revoke("Pool.Audit", "VM.PowerMgmt")
	equal(t, "pool without Pool.Audit", c.row("GET /cluster/resources", "id", "qemu/100")["pool"], nil)
	equal(t, "Pool.Audit", c.object("GET /access/permissions")["/"].(map[string]any)["Pool.Audit"], nil)
	c.want("POST /nodes/pve1/qemu/100/status/stop", "403 Permission check failed (/vms/100, VM.PowerMgmt)")
	c.Grant("VM.PowerMgmt")
	c.want("POST /nodes/pve1/qemu/100/status/stop", "task OK")

	c.header.Set("Authorization", "PVEAPIToken="+pvesim.TokenID+"=wrong")
	c.want("GET /nodes", "401 Authentication failed!")
	c.header.Del("Authorization")
	c.want("GET /nodes", "401 No ticket")
}

func TestSchemaViolations(t *testing.T) {
	c := connect(t, pvesim.Options{SchemaFile: testenv.Reference(t, "proxmox/api-schema.json")})
	const config = "PUT /nodes/pve1/qemu/100/config "
	tests := [][2]string{
		{"GET /nowhere", "501 Method 'GET /nowhere' not implemented"},
		{config + "colour=red", "400 colour: property is not defined"},
		{config + "onboot=true", "400 onboot: type check ('boolean') failed"},
		{config + "cores=0", "400 cores: value must have a minimum"},
		{config + "cores=1&cores=2", "400 cores: type check ('integer') failed - got ARRAY"},
		{config + "name=a_b", "400 name: invalid format"},
		{config + "sshkeys=ssh-ed25519+AAAA", "400 sshkeys: invalid format"},
		{config + `{"net0":"virtio,bridg=vmbr0"}`, "400 net0: invalid format - bridg: property is not defined"},
		{config + "vmid=101", "400 vmid: duplicate parameter"},
		{"POST /nodes/pve1/qemu/100/snapshot", "400 snapname: property is missing"},
		{"POST /nodes/pve1/qemu vmid=300&force=1", "400 force: missing property - 'archive'"},
		{"GET /cluster/resources?type=qemu", "400 type: value 'qemu' does not have a value in the enumeration"},
		{"PUT /nodes/pve1/qemu/100/resize disk=scsi0&size=40GiB", "400 size: value does not match the regex pattern"},
	}
	for _, test := range tests {
		if got := c.outcome(test[0]); !strings.HasPrefix(got, test[1]) {
			t.Errorf("%s\n got %s\nwant %s", test[0], got, test[1])
		}
	}
	equal(t, "violations", len(c.Violations()), len(tests))
	c.ClearViolations()
}

func TestVersion8(t *testing.T) {
	c := connect(t, pvesim.Options{Version: pvesim.Version8})
	equal(t, "release", c.object("GET /version")["release"], "8.4")
	c.want("POST /nodes/pve1/lxc vmid=300&storage=ceph&ostemplate="+pvesim.ContainerTemplate, "task OK")
	equal(t, "unprivileged", c.guest(300).Config["unprivileged"], "")
	c.Revoke("VM.Monitor")
	c.want("POST /nodes/pve1/qemu/100/agent/ping", "403 Permission check failed (/vms/100, VM.Monitor)")
	c.want("GET /nodes/pve1/lxc/200/migrate", "501 Method 'GET /nodes/pve1/lxc/200/migrate' not implemented")
	c.ClearViolations()
}
