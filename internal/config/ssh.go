package config

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
)

var loginName = regexp.MustCompile(`^[^\s[:cntrl:]]+$`)

// The VMIDs that Proxmox allows.
const minVMID, maxVMID = 100, 999_999_999

func (h *Host) complete(k key, c *Config) {
	h.Address = k.at("address").sshAddress(strings.TrimSpace(h.Address))
	k.at("user").match(h.User, loginName, `a login name, such as "deploy"`)
	h.Shell = cmp.Or(h.Shell, ShellPOSIX)
	k.at("shell").oneOf(h.Shell, ShellPOSIX, ShellOther)
	h.Tags = k.at("tags").tags(h.Tags)
	h.completeCredentials(k)
	h.completePlace(k, c.Proxmox)
	if h.Jump != "" {
		k.at("jump").jump(h.Jump, c.SSH)
	}
}

func (k key) sshAddress(text string) string {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), DefaultSSHPort
	}
	const what = `an ASCII host name or IP address with no user or scheme, such as "web1.example.com" or "192.0.2.7:2222"`
	if text == "" {
		k.fail("is missing; it must be %s", what)
	} else if !isHost(host) || !isPort(port) {
		k.fail("must be %s", what)
	}
	return net.JoinHostPort(host, port)
}

func (h *Host) completeCredentials(k key) {
	h.KeyFile = k.at("key_file").file(h.KeyFile)
	h.CertificateFile = k.at("certificate_file").file(h.CertificateFile)
	h.AgentSocket = k.at("agent_socket").absolute(h.AgentSocket)
	h.KnownHostsFile = k.at("known_hosts_file").file(h.KnownHostsFile)

	hasAgent := k.at("agent_socket").given(h.AgentSocket)
	switch keyFile := k.at("key_file"); {
	case h.KeyFile != "":
	case h.Passphrase != "":
		keyFile.fail("is missing; passphrase unlocks it (a login's password goes in password)")
	case h.CertificateFile != "" && !hasAgent:
		keyFile.fail("is missing; certificate_file needs it, or agent_socket")
	case !hasAgent && !k.at("password").given(h.Password):
		keyFile.fail("is missing; a host needs it, agent_socket or password to authenticate")
	}
	if h.KnownHostsFile == "" {
		k.at("known_hosts_file").fail("is missing; host keys are always verified, and ssh-keyscan writes such a file")
	}
}

// completePlace checks which guest or node the host is said to be.
func (h *Host) completePlace(k key, clusters map[string]Cluster) {
	cluster, vmid, node := k.at("cluster"), k.at("vmid"), k.at("node")
	if vmid.written() && (h.VMID < minVMID || h.VMID > maxVMID) {
		vmid.fail("must be from %d to %d", minVMID, maxVMID)
	}
	if h.Node != "" {
		node.name(h.Node)
		if vmid.written() {
			node.fail("a host is either a guest or a node; keep one of vmid and node")
		}
	}

	placed := vmid.written() || vmid.failed() || node.given(h.Node)
	switch names := slices.Sorted(maps.Keys(clusters)); {
	case h.Cluster != "":
		cluster.refer(h.Cluster, "proxmox", clusters)
		if !placed {
			cluster.fail("needs vmid or node beside it, to say which guest or node this host is")
		}
	case placed && len(names) == 1:
		h.Cluster = names[0]
	case placed:
		cluster.fail("is missing, and vmid and node need it; %s", suggest("", names))
	}
}

// jump checks that the way through a jump host leads somewhere.
func (k key) jump(first string, hosts map[string]Host) {
	k.refer(first, "ssh", hosts)
	var route []string
	for name := first; name != ""; name = hosts[name].Jump {
		if slices.Contains(route, name) {
			k.fail("the jump hosts form a loop: %s -> %s", strings.Join(route, " -> "), name)
			return
		}
		route = append(route, name)
	}
}
