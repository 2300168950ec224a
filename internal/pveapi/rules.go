package pveapi

import (
	"cmp"
	"slices"
	"strings"

	"interlock/internal/plan"
)

// Templates that code refers to.
const (
	nodePath    = "/nodes/{node}"
	vmPath      = nodePath + "/qemu/{vmid}"
	storagePath = nodePath + "/storage/{storage}"
)

// A rule classes some endpoints.
type rule struct {
	action plan.Action
	risk   plan.Risk
	// endpoints are patterns in which (a|b) is a choice and * is a placeholder.
	// There is no wildcard, so an endpoint that Proxmox adds starts out unclassed.
	endpoints []string
	// usual is set on a write: the parameters and values that keep it one.
	usual   allowList
	special Special
	every   Every // the guests that it touches if it names none
	// refine is set where the parameters can change the action.
	refine func(*Call, *Class)
}

var unclassed = rule{action: plan.APICall, risk: plan.Destructive}

// Pieces of patterns.
const (
	change = "(POST|PUT|DELETE) "
	node   = "/nodes/*"
	vm     = node + "/qemu/*"
	guest  = node + "/(qemu|lxc)/*"
	volume = node + "/storage/*/content/*"
	// The parts of a firewall: all have the first, and guests and the cluster the second too.
	firewall     = "/firewall(|/options|/rules|/rules/*)"
	firewallSets = "/firewall/(aliases|aliases/*|ipset|ipset/*|ipset/*/*|refs)"
)

func on(endpoints ...string) []string { return endpoints }

// reads have no effect, and show no secret that Mask does not remove.
var reads = []rule{
	{action: plan.ClusterRead, risk: plan.Read, endpoints: on(
		"GET /(version|nodes|pools|pools/*|storage)",
		"GET /access(|/acl|/domains|/openid|/permissions|/ticket|/tfa/*/*|/(groups|roles|tfa|users)(|/*)|/users/*/(tfa|token|token/*))",
		"GET /cluster(|/log|/nextid|/options|/resources|/status|/tasks|/bulk-action|/bulk-action/guest)",
		"GET /cluster/acme(|/account|/challenge-schema|/directories)",
		"GET /cluster/(backup(|/*|/*/included_volumes)|backup-info(|/not-backed-up)|replication(|/*))",
		"GET /cluster/ceph(|/flags|/flags/*|/metadata|/status)",
		"GET /cluster/config(|/apiversion|/join|/nodes|/qdevice|/totem)",
		"GET /cluster("+firewall+"|"+firewallSets+"|/firewall/(macros|groups|groups/*|groups/*/*))",
		"GET /cluster/ha(|/(groups|resources|rules)(|/*)|/status(|/current|/manager_status))",
		"GET /cluster/(jobs(|/realm-sync|/realm-sync/*|/schedule-analyze)|mapping(|/(dir|pci|usb)(|/*)))",
		"GET /cluster/(metrics(|/export|/server|/server/*)|qemu(|/cpu-flags|/custom-cpu-models(|/*)))",
		"GET /cluster/notifications(|/endpoints|/targets|/matcher-fields|/matcher-field-values)",
		"GET /cluster/notifications/(matchers|endpoints/(gotify|sendmail|smtp))(|/*)",
		"GET /cluster/sdn(|/dry-run|/ipams/*/status|/(controllers|vnets|vnets/*/subnets|zones)(|/*)|/vnets/*"+firewall+")",
		"GET /cluster/sdn/fabrics(|/all|/fabric|/fabric/*|/node|/node/*|/node/*/*)",
		"GET /cluster/sdn/(prefix-lists(|/*|/*/entries|/*/entries/*)|route-maps(|/entries|/entries/*|/entries/*/entry/*))",
	)},
	{action: plan.NodeRead, risk: plan.Read, endpoints: on(
		"GET "+node+"(|/(aplinfo|config|dns|hosts|lxc|netstat|qemu|rrd|rrddata|status|storage|time|version|vzdump/defaults))",
		"GET "+node+"/(apt(|/changelog|/repositories|/update|/versions)|certificates(|/acme|/info))",
		"GET "+node+"/capabilities(|/qemu(|/cpu|/cpu-flags|/machines|/migration))",
		"GET "+node+"/ceph(|/(cfg|cmd-safety|crush|fs|log|mds|mgr|mon|rules|status)|/osd(|/*|/*/lv-info|/*/metadata)|/pool(|/*|/*/status))",
		"GET "+node+"/(disks(|/directory|/list|/lvm|/lvmthin|/smart|/zfs|/zfs/*)|scan(|/lvm|/lvmthin|/zfs))",
		"GET "+node+"("+firewall+"|/firewall/log|/network|/network/*|/hardware(|/pci|/pci/*|/pci/*/mdev|/usb))",
		"GET "+node+"/sdn(|/fabrics/*(|/interfaces|/neighbors|/routes)|/vnets/*(|/mac-vrf)|/zones(|/*(|/bridges|/content|/ip-vrf)))",
		"GET "+node+"/((replication|tasks)(|/*|/*/log|/*/status)|services(|/*|/*/state))",
	)},
	{action: plan.StorageRead, risk: plan.Read, endpoints: on(
		"GET /storage/*",
		"GET "+node+"/storage/*(|/(content|content/*|identity|import-metadata|prunebackups|rrd|rrddata|status))",
	)},
	{action: plan.GuestRead, risk: plan.Read, endpoints: on(
		"GET "+guest+"(|/(config|feature|migrate|pending|rrd|rrddata|status|status/current)|/snapshot(|/*|/*/config))",
		"GET "+guest+"("+firewall+"|"+firewallSets+"|/firewall/log)",
		"GET "+node+"/(lxc/*/interfaces|qemu/*/cloudinit)",
		"GET "+vm+"/agent(|/info|/network-get-interfaces|/get-(fsinfo|host-name|memory-block-info|memory-blocks|osinfo|time|timezone|users|vcpus))",
		"POST "+vm+"/agent/(ping|fsfreeze-status)",
	)},
}

// writes add or start something, as long as they keep to their usual parameters.
var writes = []rule{
	{action: plan.GuestCreate, risk: plan.Write, endpoints: on("POST " + node + "/qemu"), usual: plainVM, refine: create},
	{action: plan.GuestCreate, risk: plan.Write, endpoints: on("POST " + node + "/lxc"), usual: plainContainer, refine: create},
	{action: plan.GuestStart, risk: plan.Write, endpoints: on("POST " + guest + "/status/start"), usual: allow("debug timeout")},
	{action: plan.GuestStart, risk: plan.Write, endpoints: on("POST " + node + "/startall"), usual: allow("force max-workers vms"), every: AllOnNode},
	{action: plan.GuestStart, risk: plan.Write, endpoints: on("POST /cluster/bulk-action/guest/start"), usual: allow("max-workers maxworkers timeout vms"), every: AllInCluster},
	{action: plan.GuestResume, risk: plan.Write, endpoints: on("POST " + guest + "/status/resume")},
	// Saving RAM pauses the guest, so vmstate is not usual.
	{action: plan.SnapshotCreate, risk: plan.Write, endpoints: on("POST " + guest + "/snapshot"), usual: allow("description snapname")},
	{action: plan.BackupCreate, risk: plan.Write, endpoints: on("POST " + node + "/vzdump"), usual: plainBackup, refine: backup},
	{action: plan.VolumeCreate, risk: plan.Write, endpoints: on("POST " + node + "/storage/*/content"), usual: allow("filename format size vmid")},
	// Unlike the other downloads, this one picks from Proxmox's own signed index.
	{action: plan.StorageDownload, risk: plan.Write, endpoints: on("POST " + node + "/aplinfo"), usual: allow("storage template")},
	{action: plan.NodeStart, risk: plan.Write, endpoints: on("POST " + node + "/wakeonlan")},
	{action: plan.NodeConfig, risk: plan.Write, endpoints: on("POST " + node + "/apt/update"), usual: allow("notify quiet")},
	{action: plan.ServiceStart, risk: plan.Write, endpoints: on("POST "+node+"/services/*/start", "POST "+node+"/ceph/start"), usual: allow("service")},
	{action: plan.PoolConfig, risk: plan.Write, endpoints: on("POST /pools"), usual: allow("comment poolid")},
	{action: plan.NotificationConfig, risk: plan.Write, endpoints: on("POST /cluster/notifications/targets/*/test")},
}

// destructives lose data, interrupt service or alter what exists.
var destructives = []rule{
	{action: plan.GuestShutdown, endpoints: on("POST "+guest+"/status/shutdown", "POST "+vm+"/agent/shutdown"), refine: shutdown},
	{action: plan.GuestShutdown, endpoints: on("POST " + node + "/stopall"), every: RunningOnNode, refine: shutdownMany},
	{action: plan.GuestShutdown, endpoints: on("POST /cluster/bulk-action/guest/shutdown"), every: AllInCluster, refine: shutdownMany},
	{action: plan.GuestStop, endpoints: on("POST " + guest + "/status/stop")},
	{action: plan.GuestReboot, endpoints: on("POST " + guest + "/status/reboot")},
	{action: plan.GuestReset, endpoints: on("POST " + vm + "/status/reset")},
	{action: plan.GuestSuspend, endpoints: on("POST "+guest+"/status/suspend", "POST "+vm+"/agent/(suspend-(disk|hybrid|ram)|fsfreeze-freeze)")},
	{action: plan.GuestSuspend, endpoints: on("POST " + node + "/suspendall"), every: RunningOnNode},
	{action: plan.GuestSuspend, endpoints: on("POST /cluster/bulk-action/guest/suspend"), every: AllInCluster},
	// A thaw in the middle of a backup spoils it.
	{action: plan.GuestResume, endpoints: on("POST " + vm + "/agent/fsfreeze-thaw")},
	{action: plan.GuestClone, endpoints: on("POST " + guest + "/clone"), special: Clone,
		usual: allow("bwlimit description format full hostname name newid pool snapname storage target")},
	{action: plan.GuestConfig, endpoints: on(change+guest+"/config", "PUT "+vm+"/(cloudinit|unlink)")},
	{action: plan.GuestResize, endpoints: on("PUT " + guest + "/resize")},
	{action: plan.GuestTemplate, endpoints: on("POST " + guest + "/template")},
	{action: plan.GuestDelete, endpoints: on("DELETE " + guest)},
	{action: plan.GuestMigrate, endpoints: on("POST "+guest+"/migrate", "POST /cluster/ha/resources/*/(migrate|relocate)")},
	{action: plan.GuestMigrate, endpoints: on("POST " + node + "/migrateall"), every: AllOnNode},
	{action: plan.GuestMigrate, endpoints: on("POST /cluster/bulk-action/guest/migrate"), every: AllInCluster},
	// Not guest.migrate, which policy lets even a protected guest do.
	{action: plan.GuestExport, endpoints: on("POST " + guest + "/remote_migrate")},
	{action: plan.GuestMonitor, endpoints: on("POST " + vm + "/dbus-vmstate")},
	// Class looks through this one to the agent command that it names.
	{action: plan.GuestMonitor, endpoints: on("POST " + vm + "/agent")},
	{action: plan.FileWrite, endpoints: on("POST " + vm + "/agent/file-write"), special: FileWrite},
	{action: plan.DiskMove, endpoints: on("POST " + node + "/(qemu/*/move_disk|lxc/*/move_volume)")},
	{action: plan.DiskTrim, endpoints: on("POST " + vm + "/agent/fstrim")},
	{action: plan.SnapshotRollback, endpoints: on("POST " + guest + "/snapshot/*/rollback")},
	{action: plan.SnapshotConfig, endpoints: on("PUT " + guest + "/snapshot/*/config")},
	{action: plan.SnapshotDelete, endpoints: on("DELETE " + guest + "/snapshot/*")},

	{action: plan.BackupSchedule, endpoints: on(change + "/cluster/backup(|/*)")},
	{action: plan.BackupDelete, endpoints: on("DELETE " + node + "/storage/*/prunebackups"), every: AllInCluster},
	{action: plan.VolumeDelete, endpoints: on("DELETE " + volume), refine: deleteVolume},
	{action: plan.VolumeCreate, endpoints: on("POST " + volume)},
	{action: plan.VolumeConfig, endpoints: on("PUT " + volume)},
	{action: plan.StorageDownload, endpoints: on("POST " + node + "/storage/*/upload")},
	{action: plan.StorageConfig, endpoints: on(change + "/storage(|/*)")},

	{action: plan.NodeShutdown, endpoints: on("POST " + node + "/status"), every: RunningOnNode, refine: nodePower},
	{action: plan.NodeConfig, endpoints: on(change + node + "/(apt/repositories|config|dns|hosts|subscription|time)")},
	{action: plan.NodeFormat, endpoints: on(change + node + "/disks/(initgpt|wipedisk|(directory|lvm|lvmthin|zfs)(|/*))")},
	{action: plan.ServiceStop, endpoints: on("POST " + node + "/(services/*|ceph)/stop")},
	{action: plan.ServiceRestart, endpoints: on("POST " + node + "/(services/*/(reload|restart)|ceph/restart)")},
	{action: plan.TaskStop, endpoints: on("DELETE " + node + "/tasks/*")},

	{action: plan.ClusterConfig, endpoints: on(
		change+"/cluster/(options|config(|/join|/nodes/*)|metrics/server/*)",
		change+"/cluster/(mapping/(dir|pci|usb)|qemu/custom-cpu-models)(|/*)",
	)},
	{action: plan.PoolConfig, endpoints: on("(PUT|DELETE) /pools(|/*)")},
	{action: plan.HAConfig, endpoints: on(change + "/cluster/ha/resources(|/*)"), refine: haState},
	{action: plan.HAConfig, endpoints: on(change+"/cluster/ha/(groups|rules)(|/*)", "POST /cluster/ha/status/(arm-ha|disarm-ha)")},
	{action: plan.ReplicationConfig, endpoints: on(change+"/cluster/replication(|/*)", "POST "+node+"/replication/*/schedule_now")},
	// Even a new rule or alias can cut traffic off, or let it in.
	{action: plan.FirewallConfig, endpoints: on(
		change+"(/cluster|/cluster/sdn/vnets/*|"+node+"|"+guest+")"+firewall,
		change+"(/cluster|"+guest+")"+firewallSets,
		change+"/cluster/firewall/groups(|/*|/*/*)",
	)},
	{action: plan.NetworkConfig, endpoints: on(
		change+node+"/network(|/*)",
		change+"/cluster/sdn(|/lock|/rollback|/vnets/*/ips|/route-maps/entries(|/*/entry/*))",
		change+"/cluster/sdn/(controllers|dns|fabrics/fabric|fabrics/node/*|ipams|prefix-lists|prefix-lists/*/entries|vnets|vnets/*/subnets|zones)(|/*)",
	)},
	{action: plan.CephConfig, endpoints: on(
		"PUT /cluster/ceph/flags(|/*)",
		change+node+"/ceph/(init|(fs|mds|mgr|mon|osd|pool)(|/*)|osd/*/(in|out|scrub))",
	)},
	{action: plan.CertificateConfig, endpoints: on(change+"/cluster/acme/(account|plugins)(|/*)", change+node+"/certificates/(acme/certificate|custom)")},
	{action: plan.NotificationConfig, endpoints: on(change + "/cluster/notifications/(matchers|endpoints/(gotify|sendmail|smtp|webhook))(|/*)")},
}

// entries run a command, reveal a secret or let somebody in.
var entries = []rule{
	{action: plan.GuestExec, risk: plan.Exec, endpoints: on("POST " + vm + "/agent/exec"), special: Command},
	{action: plan.GuestMonitor, risk: plan.Exec, endpoints: on("POST " + vm + "/monitor")},
	{action: plan.NodeExec, risk: plan.Exec, endpoints: on("POST " + node + "/execute")},

	{action: plan.GuestExec, risk: plan.Access, endpoints: on("GET " + vm + "/agent/exec-status"), special: CommandStatus},
	{action: plan.FileRead, risk: plan.Access, endpoints: on("GET " + vm + "/agent/file-read"), special: FileRead},
	{action: plan.GuestConsole, risk: plan.Access, endpoints: on("POST "+guest+"/(spiceproxy|termproxy|vncproxy)", "GET "+guest+"/vncwebsocket"), special: Console},
	{action: plan.GuestConsole, risk: plan.Access, endpoints: on("PUT " + vm + "/sendkey")},
	{action: plan.NodeConsole, risk: plan.Access, endpoints: on("POST "+node+"/(spiceshell|termproxy|vncshell)", "GET "+node+"/vncwebsocket"), special: Console},
	{action: plan.GuestExport, risk: plan.Access, endpoints: on("POST "+guest+"/mtunnel", "GET "+guest+"/mtunnelwebsocket"), special: Console},
	{action: plan.GuestPassword, risk: plan.Access, endpoints: on("POST " + vm + "/agent/set-user-password")},
	{action: plan.AccessLogin, risk: plan.Access, endpoints: on("POST /access/(ticket|vncticket|openid/auth-url|openid/login)")},
	{action: plan.AccessConfig, risk: plan.Access, endpoints: on(
		change+"/access/(acl|password|(domains|groups|roles|users)(|/*)|domains/*/sync|tfa/*(|/*)|users/*/(token/*|unlock-tfa))",
		change+"/cluster/jobs/realm-sync/*",
	)},
	{action: plan.SecretRead, risk: plan.Access, endpoints: on(
		"GET /access/domains/*",
		"GET /cluster/(acme/account/*|(acme/plugins|notifications/endpoints/webhook|sdn/dns|sdn/ipams)(|/*))",
		"GET "+node+"/(journal|report|subscription|syslog|ceph/cfg/(db|raw|value))",
		"GET "+node+"/(qemu/*/cloudinit/dump|storage/*/file-restore/(download|list)|vzdump/extractconfig)",
	)},
	// These lend the caller the node's place in the network.
	{action: plan.NetworkProbe, risk: plan.Access, endpoints: on(
		"GET /cluster/acme/(meta|tos)",
		"GET "+node+"/(query-oci-repo-tags|query-url-metadata|scan/(cifs|glusterfs|iscsi|nfs|pbs))",
	)},
	{action: plan.StorageDownload, risk: plan.Access, endpoints: on("POST " + node + "/storage/*/(download-url|oci-registry-pull)")},
}

func allRules() []rule {
	all := slices.Concat(reads, writes, destructives, entries)
	for i := range all {
		all[i].risk = cmp.Or(all[i].risk, plan.Destructive)
	}
	return all
}

func rulesByEndpoint() map[string]*rule {
	byShape := map[string]*rule{}
	for _, r := range allRules() {
		for _, pattern := range r.endpoints {
			for _, shape := range expand(pattern) {
				byShape[shape] = &r
			}
		}
	}
	return byShape
}

// expand spells out a pattern's choices: "a(|b(c|d))" is a, abc and abd.
func expand(pattern string) []string {
	before, rest, found := strings.Cut(pattern, "(")
	if !found {
		return []string{pattern}
	}
	var choices, shapes []string
	depth, start := 0, 0
	for i := 0; depth >= 0; i++ {
		switch rest[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth < 0 || depth == 0 && rest[i] == '|' {
			choices, start = append(choices, rest[start:i]), i+1
		}
	}
	for _, choice := range choices {
		shapes = append(shapes, expand(before+choice+rest[start:])...)
	}
	return shapes
}
