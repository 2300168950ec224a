package pveapi

import (
	"slices"
	"strings"
	"testing"
)

// questions are model-labelled: each has the endpoints that would answer it.
var questions = map[string]string{
	"list the members of a group":                   "GET /access/groups(|/*)",
	"wake up a suspended VM":                        "POST " + vm + "/status/resume",
	"protect a backup from being pruned":            "PUT " + volume,
	"see who can do what":                           "GET /access/(acl|permissions)",
	"switch to the no-subscription repo":            "(PUT|POST) " + node + "/apt/repositories",
	"which node is the HA master":                   "GET /cluster/ha/status/(current|manager_status)",
	"show dropped packets for a VM":                 "GET " + vm + "/firewall/log",
	"add a firewall rule to a VM":                   "POST " + vm + "/firewall/rules",
	"download an ISO":                               "POST " + node + "/storage/*/download-url",
	"create an API token for a user":                "POST /access/users/*/token/*",
	"give a user permissions on a pool":             "PUT /access/acl",
	"list scheduled backup jobs":                    "GET /cluster/backup",
	"which guests are not backed up":                "GET /cluster/backup-info/not-backed-up",
	"reboot a node":                                 "POST " + node + "/status",
	"check the SMART health of a disk":              "GET " + node + "/disks/smart",
	"what package updates are available":            "GET " + node + "/apt/update",
	"create a Linux bridge":                         "POST " + node + "/network",
	"apply pending network changes":                 "PUT " + node + "/network",
	"make a VM highly available":                    "POST /cluster/ha/resources",
	"move a VM's disk to another storage":           "POST " + vm + "/move_disk",
	"convert a container into a template":           "POST " + node + "/lxc/*/template",
	"get the IP address of a virtual machine":       "GET " + vm + "/agent/network-get-interfaces",
	"is Ceph healthy":                               "GET (/cluster|" + node + ")/ceph/status",
	"add an NFS storage":                            "POST /storage",
	"delete an old backup":                          "DELETE " + node + "/storage/*/(content/*|prunebackups)",
	"cancel a running task":                         "DELETE " + node + "/tasks/*",
	"renew the Let's Encrypt certificate":           "PUT " + node + "/certificates/acme/certificate",
	"restart a service on a host":                   "POST " + node + "/services/*/restart",
	"pause a VM":                                    "POST " + vm + "/status/suspend",
	"next free VM id":                               "GET /cluster/nextid",
	"set up replication for a guest":                "POST /cluster/replication",
	"change the DNS servers of a node":              "PUT " + node + "/dns",
	"add a VM to a resource pool":                   "PUT /pools(|/*)",
	"create a ZFS pool":                             "POST " + node + "/disks/zfs",
	"read the system log":                           "GET " + node + "/(syslog|journal)",
	"give a container more memory":                  "PUT " + node + "/lxc/*/config",
	"shut down all guests on a node":                "POST " + node + "/stopall",
	"list VMs":                                      "GET (" + node + "/qemu|/cluster/resources)",
	"delete a VM":                                   "DELETE " + vm,
	"create a user":                                 "POST /access/users",
	"take a snapshot of a container":                "POST " + node + "/lxc/*/snapshot",
	"run a command inside a VM":                     "POST " + vm + "/agent/exec",
	"restore a VM from a backup":                    "POST " + node + "/qemu",
	"start a container":                             "POST " + node + "/lxc/*/status/start",
	"enable the datacenter firewall":                "PUT /cluster/firewall/options",
	"what version is this":                          "GET (|" + node + ")/version",
	"POST /nodes/{node}/qemu/{vmid}/status/suspend": "POST " + vm + "/status/suspend",
}

func TestSearchAnswersPlainQuestions(t *testing.T) {
	for question, answers := range questions {
		found := Search(question, 5)
		if !slices.ContainsFunc(found, func(e *Endpoint) bool { return slices.Contains(expand(answers), e.shape()) }) {
			t.Errorf("%q: want %s, got %v", question, answers, found)
		}
	}
}

func TestSearchFindsNothingForNonsense(t *testing.T) {
	for _, query := range []string{"", "the of a", "xyzzy plugh", "\xff\x00", strings.Repeat("zq ", 1<<20)} {
		if found := Search(query, 5); len(found) > 0 {
			t.Errorf("%.20q found %v", query, found)
		}
	}
}

func TestEveryHintHasAnEndpoint(t *testing.T) {
	known := shapes()
	for pattern := range hints {
		if !slices.ContainsFunc(expand(pattern), func(shape string) bool { return known[shape] }) {
			t.Errorf("no endpoint is %s", pattern)
		}
	}
}
