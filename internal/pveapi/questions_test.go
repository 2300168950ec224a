package pveapi

import (
	"slices"
	"testing"
)

const (
	container = node + "/lxc/*"
	vmConfig  = "(PUT|POST) " + vm + "/config"
)

// looseQuestions are model-labelled, and many share no word with their endpoint.
// The vocabulary has learnt from them, so they guard it and do not measure it.
var looseQuestions = [][2]string{
	{"reorder the firewall rules of a VM", "PUT " + vm + "/firewall/rules/*"},
	{"create an alias for the office network", "POST /cluster/firewall/aliases"},
	{"which firewall macros exist", "GET /cluster/firewall/macros"},
	{"change my password", "PUT /access/password"},
	{"disable an account", "PUT /access/users/*"},
	{"list authentication realms", "GET /access/domains"},
	{"add a privilege to a role", "PUT /access/roles/*"},
	{"which users have 2FA", "GET /access/tfa"},
	{"temporarily disable a storage", "PUT /storage/*"},
	{"show the exports of an NFS server", "GET " + node + "/scan/nfs"},
	{"details of one volume", "GET " + volume},
	{"allocate a disk image", "POST " + node + "/storage/*/content"},
	{"initialise a new drive with GPT", "POST " + node + "/disks/initgpt"},
	{"pause the nightly backup job", "PUT /cluster/backup/*"},
	{"restore a container from an archive", "POST " + node + "/lxc"},
	{"list backups of a VM", "GET " + node + "/storage/*/content"},
	{"destroy a Ceph pool", "DELETE " + node + "/ceph/pool/*"},
	{"add a metadata server to Ceph", "POST " + node + "/ceph/mds/*"},
	{"show the OSD tree", "GET " + node + "/ceph/osd"},
	{"kernel messages of a node", "GET " + node + "/(syslog|journal)"},
	{"which services are running on a node", "GET " + node + "/services"},
	{"versions of the installed packages", "GET " + node + "/apt/versions"},
	{"is the subscription valid", "GET " + node + "/subscription"},
	{"list the bridges on a node", "GET " + node + "/network"},
	{"delete a vnet", "DELETE /cluster/sdn/vnets/*"},
	{"get the cluster's join information", "GET /cluster/config/join"},
	{"create a new cluster", "POST /cluster/config"},
	{"put a container under HA", "POST /cluster/ha/resources"},
	{"remove the Graphite server", "DELETE /cluster/metrics/server/*"},
	{"create a pool for a team", "POST /pools"},
	{"add more cores to a VM", vmConfig},
	{"add a TPM for Windows 11", vmConfig},
	{"turn on the QEMU guest agent option", vmConfig},
	{"show a container's settings", "GET " + container + "/config"},
	{"gracefully shut a container down", "POST " + container + "/status/shutdown"},
	{"live migrate a VM", "POST " + vm + "/migrate"},
	{"snapshot a VM with its RAM", "POST " + vm + "/snapshot"},
	{"delete an unused disk of a VM", "(PUT " + vm + "/(unlink|config)|POST " + vm + "/config)"},
	{"run a QEMU monitor command", "POST " + vm + "/monitor"},
	{"network throughput of a VM over the last day", "GET " + vm + "/rrddata"},
	{"kill a stuck backup", "DELETE " + node + "/tasks/*"},
	{"check the size of a file at a URL", "GET " + node + "/query-url-metadata"},
	{"rebuild the cloud-init drive", "PUT " + vm + "/cloudinit"},
	{"open a terminal on the host", "POST " + node + "/(termproxy|vncshell)"},
	{"what time is it in the VM", "GET " + vm + "/agent/get-time"},
	{"remove the custom certificate", "DELETE " + node + "/certificates/custom"},
	{"suspend all VMs before a power cut", "POST (" + node + "/suspendall|/cluster/bulk-action/guest/suspend)"},
	{"write notes about a node", "PUT " + node + "/config"},
	{"delete a replication job", "DELETE /cluster/replication/*"},
	{"does this container support snapshots", "GET " + container + "/feature"},
}

func TestSearchAnswersMostLooseQuestions(t *testing.T) {
	var missed []string
	for _, q := range looseQuestions {
		if !slices.ContainsFunc(Search(q[0], 5), func(e *Endpoint) bool { return slices.Contains(expand(q[1]), e.shape()) }) {
			missed = append(missed, q[0])
		}
	}
	if len(missed) > len(looseQuestions)/25 {
		t.Errorf("%d of %d are missed: %q", len(missed), len(looseQuestions), missed)
	}
}
