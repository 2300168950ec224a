package pveapi

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"interlock/internal/plan"
)

// subjects gathers all that the request names. If it names no guest, it touches
// those of unnamed.
func (c *Call) subjects(unnamed Every) Subjects {
	s := c.address()
	c.addGuests(&s)
	c.addVolumes(&s)
	if len(s.Guests)+len(s.Mentioned) == 0 {
		s.Every = cmp.Or(s.Every, unnamed)
	}
	switch action := c.Endpoint.Action; {
	case action == plan.GuestMigrate && c.Has("sid"):
		s.ToNode = c.Text("node")
	case action == plan.GuestMigrate, action == plan.GuestClone:
		s.ToNode = c.Text("target")
	}
	s.Guests = sortedSet(s.Guests, s.VMID)
	s.Mentioned = sortedSet(s.Mentioned, append([]int{s.VMID}, s.Guests...)...)
	s.Storages = sortedSet(s.Storages, "", s.Storage)
	return s
}

// address reads what the request is chiefly about.
func (c *Call) address() Subjects {
	e := c.Endpoint
	s := Subjects{Kind: plan.KindCluster}
	if e.Method != http.MethodGet {
		s.Stored = storedAt[e.Path]
	}
	if e.under(nodePath) {
		s.Kind, s.Node = plan.KindNode, c.Text("node")
	}
	switch {
	case e.under(vmPath), e.under(nodePath + "/lxc/{vmid}"):
		s.Kind, s.Type, s.VMID, s.NewVMID = plan.KindGuest, plan.GuestType(e.segments[2]), c.Int("vmid"), c.Int("newid")
	case e.Action == plan.GuestCreate:
		s.Kind, s.Type, s.NewVMID = plan.KindGuest, plan.GuestType(e.segments[2]), c.Int("vmid")
		if s.Overwrites = c.Flag("force"); s.Overwrites {
			s.Mentioned = []int{s.NewVMID}
		}
	case c.Has("sid"):
		prefix, _, _ := strings.Cut(c.Text("sid"), ":")
		s.Kind, s.Type, s.VMID = plan.KindGuest, haTypes[prefix], vmids(c.Text("sid"))[0]
	case e.under(storagePath), e.under("/storage/{storage}"):
		s.Kind, s.Storage = plan.KindStorage, c.Text("storage")
	}
	return s
}

var haTypes = map[string]plan.GuestType{"vm": plan.VM, "ct": plan.Container}

var storedAt = map[string]Stored{"/cluster/backup/{id}": BackupJob, "/cluster/ha/rules/{rule}": HARule, "/cluster/ha/groups/{group}": HAGroup}

var taskGuest = regexp.MustCompile(`^UPID:(?:[^:]*:){5}(\d+)[:@-]`)

// addGuests adds the guests that parameters name, one by one or as a set.
func (c *Call) addGuests(s *Subjects) {
	e := c.Endpoint
	s.Guests = vmids(c.Text("vms") + "," + c.Text("resources"))
	switch {
	case e.Action == plan.BackupCreate, e.Action == plan.BackupSchedule:
		s.Guests, s.Pools = vmids(c.Text("vmid")), c.List("pool")
		// Proxmox takes exclude to mean all the others.
		if c.Flag("all") || c.Has("exclude") {
			s.Every, s.Except = AllInCluster, vmids(c.Text("exclude"))
			if s.Node != "" {
				s.Every = AllOnNode
			}
		}
	case e.Action == plan.DiskMove:
		s.Guests = vmids(c.Text("target-vmid"))
	case e.Action == plan.PoolConfig && e.Method != http.MethodPost && len(s.Guests) == 0:
		s.Pools = c.List("poolid")
	case e.under("/cluster/replication"), e.under(nodePath + "/replication"):
		vmid, _, _ := strings.Cut(c.Text("id"), "-")
		s.Mentioned = vmids(vmid + "," + c.Text("guest"))
	case c.Has("upid"):
		if match := taskGuest.FindStringSubmatch(c.Text("upid")); match != nil {
			s.Mentioned = vmids(match[1])
		}
	case e.Path == "/access/acl":
		s.addACL(c.Text("path"))
	case s.Kind != plan.KindGuest && e.Path != "/cluster/nextid":
		s.Mentioned = vmids(c.Text("vmid"))
	}
}

// addACL adds the guests that an entry on the path governs. One that is sent
// again without propagate loses its reach, so the flag narrows nothing.
func (s *Subjects) addACL(aclPath string) {
	// Proxmox drops doubled slashes, and its patterns overlook a final newline.
	segments := strings.FieldsFunc(aclPath, func(r rune) bool { return r == '/' || unicode.IsSpace(r) })
	switch root, rest, _ := strings.Cut(strings.Join(segments, "/"), "/"); {
	case root == "", root == "vms" && rest == "":
		s.Every = AllInCluster
	case root == "vms":
		s.Mentioned = vmids(rest)
	case root == "pool":
		s.Pools, s.Below = []string{rest}, true
	}
}

// HasPool reports whether the members of a pool are among the subjects.
func (s *Subjects) HasPool(pool string) bool {
	return pool != "" && slices.ContainsFunc(s.Pools, func(named string) bool {
		return pool == named || s.Below && (named == "" || strings.HasPrefix(pool, named+"/"))
	})
}

// diskParams are the property strings that hold a volume.
var diskParams = strings.Fields("cdrom efidisk0 ide[n] mp[n] rootfs sata[n] scsi[n] tpmstate0 unused[n] virtio[n]")

var (
	// volumeOwner finds a VMID in the name of a disk or a backup, or in the
	// folder that holds a guest's disks. Device-mapper names double their hyphens.
	volumeOwner = regexp.MustCompile(`\b(?:vm|base|subvol|basevol)--?(\d+)-|vzdump-[a-z]+-(\d+)-|\b(?:vm|ct|images)/(\d+)/|(?:^|[:/])(\d+)/`)
	// sharedMedia belong to no guest, whatever they are called.
	sharedMedia   = regexp.MustCompile(`^([\w.-]+:)?(iso|vztmpl|snippets|import)/[^/]+$`)
	volumeStorage = regexp.MustCompile(`^([a-zA-Z][\w.-]*):`)
)

// addVolumes adds the owner and the storage of each volume that is named.
func (c *Call) addVolumes(s *Subjects) {
	for name := range c.values {
		switch {
		case name == "volume", name == "archive", name == "ostemplate":
			s.addVolume(c.Text(name))
		case slices.Contains(diskParams, family(name)):
			for key, value := range properties(c.Text(name)) {
				if key == "" || key == "file" || key == "volume" || key == "import-from" {
					s.addVolume(value)
				}
			}
		}
	}
	if s.Node != "" && s.Kind != plan.KindStorage {
		s.Storages = append(s.Storages, c.Text("storage"), c.Text("statestorage"), c.Text("vmstatestorage"))
	}
}

func (s *Subjects) addVolume(volume string) {
	if match := volumeStorage.FindStringSubmatch(volume); match != nil {
		s.Storages = append(s.Storages, match[1])
	}
	if sharedMedia.MatchString(volume) {
		return
	}
	for _, match := range volumeOwner.FindAllStringSubmatch(volume, -1) {
		s.Mentioned = append(s.Mentioned, vmids(cmp.Or(match[1:]...))...)
	}
}

// vmids returns the VMIDs in a list of them or of HA ids.
func vmids(list string) []int {
	var ids []int
	for _, item := range splitList(list) {
		if id, err := strconv.Atoi(item[strings.IndexByte(item, ':')+1:]); err == nil && id >= 100 {
			ids = append(ids, id)
		}
	}
	return ids
}

// sortedSet returns the distinct items in order, without those to leave out.
func sortedSet[T cmp.Ordered](items []T, leaveOut ...T) []T {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	for _, item := range leaveOut {
		delete(set, item)
	}
	return slices.Sorted(maps.Keys(set))
}
