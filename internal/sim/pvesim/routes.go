package pvesim

import "strings"

// handler answers a call with the value of "data". It runs with the state locked.
type handler func(*Server, *call) (any, error)

type route struct {
	// privilege is empty where the handler filters or checks for itself.
	privilege string
	guestType string
	handle    handler
}

const (
	nodePath      = "/nodes/{node}"
	guestPath     = nodePath + "/{type}/{vmid}"
	vmPath        = nodePath + "/qemu/{vmid}"
	containerPath = nodePath + "/lxc/{vmid}"
	storagePath   = nodePath + "/storage/{storage}"

	storageRead = "Datastore.Audit|Datastore.AllocateSpace"
	agentAny    = "VM.GuestAgent.Unrestricted"
	agentAudit  = "VM.GuestAgent.Audit|" + agentAny
)

// endpoints lists what is simulated. {type} stands for both qemu and lxc.
var endpoints = []struct {
	method, path, privilege string
	handle                  handler
}{
	{"GET", "/version", "", (*Server).showVersion},
	{"GET", "/access/permissions", "", (*Server).permissions},
	{"GET", "/access/users", "", (*Server).listUsers},
	{"POST", "/access/users", "User.Modify", (*Server).createUser},
	{"DELETE", "/access/users/{userid}", "User.Modify", withUser((*Server).deleteUser)},
	{"GET", "/access/users/{userid}/token", "User.Modify", withUser((*Server).listTokens)},
	{"POST", "/access/users/{userid}/token/{tokenid}", "User.Modify", withUser((*Server).createToken)},
	{"DELETE", "/access/users/{userid}/token/{tokenid}", "User.Modify", withUser((*Server).deleteToken)},

	{"GET", "/cluster/status", "Sys.Audit", (*Server).clusterStatus},
	{"GET", "/cluster/resources", "", (*Server).resources},
	{"GET", "/cluster/nextid", "", (*Server).nextID},
	{"GET", "/cluster/tasks", "", (*Server).clusterTasks},
	{"GET", "/cluster/ha/status/current", "Sys.Audit", (*Server).haStatus},
	{"GET", "/cluster/ha/resources", "Sys.Audit", (*Server).haResources},
	{"POST", "/cluster/ha/resources", "Sys.Console", (*Server).addHAResource},
	{"GET", "/cluster/ha/resources/{sid}", "Sys.Audit", withHAResource((*Server).showHAResource)},
	{"PUT", "/cluster/ha/resources/{sid}", "Sys.Console", withHAResource((*Server).updateHAResource)},
	{"DELETE", "/cluster/ha/resources/{sid}", "Sys.Console", withHAResource((*Server).removeHAResource)},

	{"GET", "/pools", "", (*Server).listPools},
	{"POST", "/pools", "Pool.Allocate", (*Server).createPool},
	{"PUT", "/pools", "Pool.Allocate", (*Server).updatePool},
	{"DELETE", "/pools", "Pool.Allocate", (*Server).deletePool},
	{"GET", "/pools/{poolid}", "", (*Server).showPool},
	{"PUT", "/pools/{poolid}", "Pool.Allocate", (*Server).updatePool},
	{"DELETE", "/pools/{poolid}", "Pool.Allocate", (*Server).deletePool},

	{"GET", "/nodes", "", (*Server).listNodes},
	{"GET", nodePath + "/version", "", (*Server).showVersion},
	{"GET", nodePath + "/status", "Sys.Audit", (*Server).nodeStatus},
	{"POST", nodePath + "/status", "Sys.PowerMgmt", (*Server).nodePower},
	{"GET", nodePath + "/certificates/info", "", (*Server).certificates},
	{"GET", nodePath + "/network", "", (*Server).nodeNetwork},
	{"GET", nodePath + "/rrddata", "Sys.Audit", (*Server).nodeMetrics},
	{"POST", nodePath + "/vzdump", "VM.Backup", (*Server).vzdump},
	{"GET", nodePath + "/vzdump/extractconfig", "", (*Server).extractConfig},
	{"GET", nodePath + "/tasks", "", (*Server).nodeTasks},
	{"GET", nodePath + "/tasks/{upid}/status", "", withTask("Sys.Audit", taskStatus)},
	{"GET", nodePath + "/tasks/{upid}/log", "", withTask("Sys.Audit", taskLog)},
	{"DELETE", nodePath + "/tasks/{upid}", "", withTask("Sys.Modify", stopTask)},

	{"GET", "/storage", "", (*Server).storageDefinitions},
	{"GET", nodePath + "/storage", "", (*Server).nodeStorages},
	{"GET", storagePath + "/status", storageRead, withStorage((*Server).storageStatus)},
	{"GET", storagePath + "/rrddata", storageRead, withStorage((*Server).storageMetrics)},
	{"GET", storagePath + "/content", storageRead, withStorage((*Server).storageContent)},
	{"GET", storagePath + "/content/{volume}", storageRead, withStorage((*Server).showVolume)},
	{"DELETE", storagePath + "/content/{volume}", "Datastore.Allocate|VM.Backup", withStorage((*Server).deleteVolume)},
	{"POST", storagePath + "/download-url", "Datastore.AllocateTemplate", withStorage((*Server).downloadURL)},

	{"GET", nodePath + "/{type}", "", (*Server).listGuests},
	{"GET", guestPath + "/status/current", "VM.Audit", (*Server).guestStatus},
	{"GET", guestPath + "/config", "VM.Audit", (*Server).guestConfig},
	{"GET", guestPath + "/pending", "VM.Audit", (*Server).guestPending},
	{"GET", guestPath + "/rrddata", "VM.Audit", (*Server).guestMetrics},
	{"GET", guestPath + "/feature", "VM.Audit", (*Server).feature},
	{"GET", containerPath + "/interfaces", "VM.Audit", (*Server).containerInterfaces},

	{"POST", guestPath + "/status/start", "VM.PowerMgmt", (*Server).start},
	{"POST", guestPath + "/status/stop", "VM.PowerMgmt", powerOff("stop")},
	{"POST", guestPath + "/status/shutdown", "VM.PowerMgmt", powerOff("shutdown")},
	{"POST", guestPath + "/status/reboot", "VM.PowerMgmt", (*Server).reboot},
	{"POST", guestPath + "/status/suspend", "VM.PowerMgmt", (*Server).suspend},
	{"POST", vmPath + "/status/resume", "VM.PowerMgmt", whileRunning("resume", (*Guest).resume)},
	{"POST", vmPath + "/status/reset", "VM.PowerMgmt", whileRunning("reset", (*Guest).reset)},

	{"POST", nodePath + "/{type}", "", (*Server).create},
	{"DELETE", guestPath, "VM.Allocate", (*Server).destroy},
	{"POST", guestPath + "/clone", "VM.Clone", (*Server).cloneGuest},
	{"POST", guestPath + "/template", "VM.Allocate", (*Server).makeTemplate},
	{"PUT", guestPath + "/config", "", (*Server).putConfig},
	{"POST", vmPath + "/config", "", (*Server).postConfig},
	{"PUT", guestPath + "/resize", "VM.Config.Disk", (*Server).resize},
	{"GET", guestPath + "/migrate", "VM.Migrate", (*Server).migrationCheck},
	{"POST", guestPath + "/migrate", "VM.Migrate", (*Server).migrate},

	{"GET", "/cluster/firewall/rules", "Sys.Audit", (*Server).listRules},
	{"POST", "/cluster/firewall/rules", "Sys.Modify", (*Server).addRule},
	{"DELETE", "/cluster/firewall/rules/{pos}", "Sys.Modify", (*Server).deleteRule},
	{"GET", nodePath + "/firewall/rules", "Sys.Audit", (*Server).listRules},
	{"POST", nodePath + "/firewall/rules", "Sys.Modify", (*Server).addRule},
	{"DELETE", nodePath + "/firewall/rules/{pos}", "Sys.Modify", (*Server).deleteRule},
	{"GET", guestPath + "/firewall/rules", "VM.Audit", (*Server).listRules},
	{"POST", guestPath + "/firewall/rules", "VM.Config.Network", (*Server).addRule},
	{"DELETE", guestPath + "/firewall/rules/{pos}", "VM.Config.Network", (*Server).deleteRule},

	{"GET", guestPath + "/snapshot", "VM.Audit", (*Server).listSnapshots},
	{"POST", guestPath + "/snapshot", "VM.Snapshot", (*Server).createSnapshot},
	{"DELETE", guestPath + "/snapshot/{snapname}", "VM.Snapshot", (*Server).deleteSnapshot},
	{"GET", guestPath + "/snapshot/{snapname}/config", "VM.Snapshot|VM.Snapshot.Rollback|VM.Audit", (*Server).snapshotConfig},
	{"POST", guestPath + "/snapshot/{snapname}/rollback", "VM.Snapshot|VM.Snapshot.Rollback", (*Server).rollback},

	{"POST", vmPath + "/agent/ping", agentAudit, informs(agentPing)},
	{"GET", vmPath + "/agent/get-osinfo", agentAudit, informs(agentOSInfo)},
	{"GET", vmPath + "/agent/get-host-name", agentAudit, informs(agentHostName)},
	{"GET", vmPath + "/agent/network-get-interfaces", agentAudit, informs(agentInterfaces)},
	{"POST", vmPath + "/agent/exec", agentAny, withAgent((*Server).agentExec)},
	{"GET", vmPath + "/agent/exec-status", agentAny, withAgent((*Server).agentExecStatus)},
	{"GET", vmPath + "/agent/file-read", "VM.GuestAgent.FileRead|" + agentAny, withAgent((*Server).agentFileRead)},
	{"POST", vmPath + "/agent/file-write", "VM.GuestAgent.FileWrite|" + agentAny, withAgent((*Server).agentFileWrite)},

	{"POST", guestPath + "/vncproxy", "VM.Console", (*Server).vncProxy},
	{"GET", guestPath + "/vncwebsocket", "VM.Console", (*Server).vncWebsocket},
}

var routes = func() *router[route] {
	r := &router[route]{}
	for _, e := range endpoints {
		for _, guestType := range []string{QEMU, LXC} {
			path := strings.Replace(e.path, "{type}", guestType, 1)
			if other := (Guest{Type: guestType}).pick("/lxc", "/qemu"); !strings.Contains(path, other) {
				r.add(e.method, path, &route{e.privilege, guestType, e.handle})
			}
		}
	}
	return r
}()
