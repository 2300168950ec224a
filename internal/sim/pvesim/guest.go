package pvesim

import (
	"cmp"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// The values of [Guest.Type].
const (
	QEMU = "qemu"
	LXC  = "lxc"
)

// Guest is a VM or a container.
type Guest struct {
	VMID    int
	Type    string
	Node    string
	Running bool
	// Paused is a running VM that has been suspended to RAM.
	Paused bool
	Pool   string
	HA     bool
	// Config is the configuration file: name or hostname, tags, protection,
	// lock, template, disks and the rest.
	Config map[string]string
	// Pending holds changes that wait for the next start. An empty value deletes its key.
	Pending   map[string]string
	Snapshots []Snapshot
	// Unreported shows the guest in /cluster/resources as a new one is at
	// first: with the status "unknown" and no name.
	Unreported bool
	// AgentDown says that the guest agent is configured but does not answer.
	AgentDown bool
	// Files is what the guest agent can read and write, by path.
	Files map[string]string

	booted time.Time
}

// Snapshot is a saved configuration.
type Snapshot struct {
	Name        string
	Description string
	Parent      string
	Time        time.Time
	// RAM says that a rollback leaves the VM running.
	RAM    bool
	Config map[string]string
}

// VM describes a stopped VM with a guest agent and a 32 GiB scsi0 on ceph.
func VM(vmid int, name, nodeName string, tags ...string) Guest {
	return describe(vmid, QEMU, nodeName, tags, map[string]string{
		"name": name, "agent": "1", "boot": "order=scsi0", "cores": "2", "sockets": "1", "memory": "4096",
		"ostype": "l26", "scsihw": "virtio-scsi-single", "net0": "virtio,bridge=vmbr0",
		"scsi0": fmt.Sprintf("ceph:vm-%d-disk-0,size=32G", vmid),
	})
}

// Container describes a stopped, unprivileged container with an 8 GiB rootfs on ceph.
func Container(vmid int, name, nodeName string, tags ...string) Guest {
	return describe(vmid, LXC, nodeName, tags, map[string]string{
		"hostname": name, "arch": "amd64", "cores": "1", "memory": "1024", "swap": "512", "ostype": "debian",
		"unprivileged": "1", "net0": "name=eth0,bridge=vmbr0,ip=dhcp,type=veth",
		"rootfs": fmt.Sprintf("ceph:vm-%d-disk-0,size=8G", vmid),
	})
}

func describe(vmid int, guestType, nodeName string, tags []string, config map[string]string) Guest {
	if len(tags) > 0 {
		config["tags"] = normalTags(strings.Join(tags, ";"))
	}
	return Guest{VMID: vmid, Type: guestType, Node: nodeName, Config: config}
}

// Guest returns a copy of a guest.
func (s *Server) Guest(vmid int) (Guest, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, ok := s.guests[vmid]
	if !ok {
		return Guest{}, false
	}
	return *g.clone(), true
}

// AddGuest makes a guest as if an administrator had just created it: it gets
// a fresh identity and leaves a finished create task.
func (s *Server) AddGuest(g Guest) { s.change(func() { s.addByHand(g.clone()) }) }

// RemoveGuest deletes a guest as if an administrator had, whatever its state.
func (s *Server) RemoveGuest(vmid int) { s.change(func() { s.removeByHand(s.mustGuest(vmid)) }) }

// RecreateGuest replaces a guest with another that has the same VMID, name,
// settings and status. It differs only in its identity, and has no snapshots.
func (s *Server) RecreateGuest(vmid int) {
	s.change(func() {
		old := s.mustGuest(vmid)
		s.removeByHand(old)
		twin := old.clone()
		twin.Snapshots = nil
		delete(twin.Config, "parent")
		s.addByHand(twin)
	})
}

// EditGuest changes a guest in place. edit must not call the server's methods.
func (s *Server) EditGuest(vmid int, edit func(*Guest)) {
	s.change(func() { edit(s.mustGuest(vmid)) })
}

func (s *Server) addByHand(g *Guest) {
	s.mustNode(g.Node)
	if s.guests[g.VMID] != nil {
		panic(fmt.Sprintf("pvesim: guest %d exists", g.VMID))
	}
	s.install(g, time.Now())
	s.recordTask(g.Node, g.taskType("create"), g.id(), time.Now(), nil)
}

func (s *Server) removeByHand(g *Guest) {
	s.remove(g)
	s.recordTask(g.Node, g.taskType("destroy"), g.id(), time.Now(), nil)
}

func (s *Server) install(g *Guest, created time.Time) {
	g.renewIdentity()
	g.stamp(created)
	g.booted = created
	if _, ok := s.pools[g.Pool]; !ok && g.Pool != "" {
		s.pools[g.Pool] = ""
	}
	s.guests[g.VMID] = g
}

func (s *Server) remove(g *Guest) {
	delete(s.guests, g.VMID)
	delete(s.firewall, "/vms/"+g.id())
}

func (s *Server) mustGuest(vmid int) *Guest {
	g, ok := s.guests[vmid]
	if !ok {
		panic(fmt.Sprintf("pvesim: no guest %d", vmid))
	}
	return g
}

// visibleGuests returns the guests that the token may see, by VMID.
func (s *Server) visibleGuests() []*Guest {
	if !s.may("VM.Audit") {
		return nil
	}
	return s.sortedGuests()
}

func (s *Server) sortedGuests() []*Guest {
	return slices.SortedFunc(maps.Values(s.guests), func(a, b *Guest) int { return a.VMID - b.VMID })
}

// Name returns the VM's name or the container's hostname.
func (g Guest) Name() string {
	return cmp.Or(g.Config[g.nameKey()], g.pick("VM ", "CT")+g.id())
}

// IP returns the address that the guest reports while it runs: the one in its
// configuration, or else one made from its VMID.
func (g Guest) IP() string {
	address, _, static := strings.Cut(property(g.Config[g.pick("ipconfig0", "net0")], "ip"), "/")
	if static {
		return address
	}
	return fmt.Sprintf("10.20.%d.%d", g.VMID/250%250, g.VMID%250+1)
}

// pick chooses between a VM's word and a container's.
func (g Guest) pick(vm, container string) string {
	if g.Type == LXC {
		return container
	}
	return vm
}

func (g Guest) id() string                  { return strconv.Itoa(g.VMID) }
func (g Guest) label() string               { return g.pick("VM ", "CT ") + g.id() }
func (g Guest) sid() string                 { return g.pick("vm:", "ct:") + g.id() }
func (g Guest) nameKey() string             { return g.pick("name", "hostname") }
func (g Guest) taskType(verb string) string { return g.pick("qm", "vz") + verb }
func (g Guest) is(key string) bool          { return g.Config[key] == "1" }

func (g Guest) status() string {
	if g.Running {
		return "running"
	}
	return "stopped"
}

func (g Guest) mac() string {
	return macAddress.FindString(g.Config["net0"])
}

func (g Guest) checkUnlocked() error {
	if lock := g.Config["lock"]; lock != "" {
		return failf("%s is locked (%s)", g.pick("VM", "CT"), lock)
	}
	return nil
}

// digest changes with anything in the configuration file, snapshots included.
func (g Guest) digest() string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, g.Config, g.Pending, g.Snapshots)))
}

func (g Guest) clone() *Guest {
	g.Config, g.Pending, g.Files = copyOf(g.Config), copyOf(g.Pending), copyOf(g.Files)
	g.Snapshots = slices.Clone(g.Snapshots)
	for i := range g.Snapshots {
		g.Snapshots[i].Config = copyOf(g.Snapshots[i].Config)
	}
	return &g
}

// copyOf is maps.Clone with a result that is never nil.
func copyOf(m map[string]string) map[string]string {
	c := make(map[string]string, len(m))
	maps.Copy(c, m)
	return c
}

var (
	netKey     = regexp.MustCompile(`^net\d+$`)
	macAddress = regexp.MustCompile(`(?i)[0-9A-F]{2}(:[0-9A-F]{2}){5}`)
)

// renewIdentity gives the guest new UUIDs and MAC addresses.
func (g *Guest) renewIdentity() {
	for key, value := range g.Config {
		if netKey.MatchString(key) {
			g.Config[key] = g.withMAC(macAddress.ReplaceAllLiteralString(value, randomMAC()))
		}
	}
	if g.Type == QEMU {
		g.Config["smbios1"] = "uuid=" + uuid.New().String()
		g.Config["vmgenid"] = uuid.New().String()
	}
}

// stamp records when a VM was made. Containers keep no such record.
func (g *Guest) stamp(created time.Time) {
	if g.Type == QEMU {
		g.Config["meta"] = fmt.Sprintf("creation-qemu=9.2.0,ctime=%d", created.Unix())
	}
}

// withMAC gives a network device an address if it has none.
func (g Guest) withMAC(device string) string {
	if macAddress.MatchString(device) {
		return device
	}
	if g.Type == LXC {
		return withProperty(device, "hwaddr", randomMAC())
	}
	parts := strings.Split(device, ",")
	for i, part := range parts {
		if model := strings.TrimPrefix(part, "model="); !strings.Contains(model, "=") {
			parts[i] = model + "=" + randomMAC()
		}
	}
	return strings.Join(parts, ",")
}

func randomMAC() string {
	var b [3]byte
	rand.Read(b[:])
	return fmt.Sprintf("BC:24:11:%02X:%02X:%02X", b[0], b[1], b[2])
}

func normalTags(tags string) string {
	all := list(strings.ToLower(tags))
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ";")
}
