package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"interlock/internal/plan"
)

// The states of guests and nodes.
const (
	Running = "running"
	Stopped = "stopped"
	Online  = "online"
	Offline = "offline"
)

// Ref is where a guest is.
type Ref struct {
	Node string
	Type plan.GuestType
	VMID int
}

// Path returns the guest's API path, such as /nodes/pve1/qemu/101.
func (r Ref) Path() string { return fmt.Sprintf("/nodes/%s/%s/%d", r.Node, r.Type, r.VMID) }

// GuestStatus is a guest's live state.
type GuestStatus struct {
	Status string `json:"status"`
	// QMPStatus tells a paused VM from a running one.
	QMPStatus string  `json:"qmpstatus"`
	Name      string  `json:"name"`
	Template  bool    `json:"template"`
	Lock      string  `json:"lock"`
	Uptime    int64   `json:"uptime"`
	CPU       float64 `json:"cpu"`
	CPUs      float64 `json:"cpus"`
	Mem       int64   `json:"mem"`
	MaxMem    int64   `json:"maxmem"`
	Disk      int64   `json:"disk"`
	MaxDisk   int64   `json:"maxdisk"`
	NetIn     int64   `json:"netin"`
	NetOut    int64   `json:"netout"`
	HA        struct {
		Managed bool   `json:"managed"`
		State   string `json:"state"`
	} `json:"ha"`
}

// GuestStatus asks a guest's node for its state.
func (v *View) GuestStatus(ctx context.Context, guest Ref) (GuestStatus, error) {
	return v.Get[GuestStatus](ctx, guest.Path()+"/status/current", nil)
}

// GuestConfig returns a guest's configuration, with pending values as if applied.
func (v *View) GuestConfig(ctx context.Context, guest Ref) (Config, error) {
	return v.Get[Config](ctx, guest.Path()+"/config", nil)
}

// Config is a guest's configuration. Flags read "0" or "1".
type Config map[string]string

// Name returns a VM's name or a container's host name.
func (c Config) Name() string { return cmp.Or(c["name"], c["hostname"]) }

// UUID returns a VM's UUID. Containers, and some very old VMs, have none.
func (c Config) UUID() string { return Property(c["smbios1"], "uuid") }

// Tags returns the guest's own tags.
func (c Config) Tags() []string { return Split(c["tags"]) }

// On reports whether a flag is set, be it plain or first in a property string as with agent.
func (c Config) On(key string) bool { return IsOn(Property(c[key], "enabled", "")) }

// Property returns a value from a string like "local-lvm:vm-101-disk-0,size=8G":
// that of the first item with one of the names, "" standing for no name.
func Property(text string, names ...string) string {
	for item := range strings.SplitSeq(text, ",") {
		name, value, named := strings.Cut(item, "=")
		if !named {
			name, value = "", item
		}
		if value != "" && slices.Contains(names, name) {
			return value
		}
	}
	return ""
}

// Disk is a drive or a mount point.
type Disk struct {
	Key    string
	Volume string
	// Size is as Proxmox writes it, such as "32G", or empty.
	Size  string
	CDROM bool
}

var diskKey = regexp.MustCompile(`^(rootfs|(ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+)$`)

// IsDiskKey reports whether a configuration key holds a drive or a mount point.
func IsDiskKey(key string) bool { return diskKey.MatchString(key) }

// Drives returns the guest's disks and CD drives, sorted by key.
func (c Config) Drives() []Disk {
	var drives []Disk
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if value := c[key]; IsDiskKey(key) {
			drives = append(drives, Disk{
				Key:    key,
				Volume: Property(value, "", "file", "volume"),
				Size:   Property(value, "size"),
				CDROM:  Property(value, "media") == "cdrom",
			})
		}
	}
	return drives
}

// Disks returns the drives that hold the guest's data.
func (c Config) Disks() []Disk {
	return slices.DeleteFunc(c.Drives(), func(d Disk) bool { return d.CDROM })
}

// Snapshot is one of a guest's snapshots.
type Snapshot struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parent      string `json:"parent"`
	SnapTime    int64  `json:"snaptime"`
	// VMState is set if the snapshot holds RAM.
	VMState bool `json:"vmstate"`
	// SnapState is set if the snapshot is unfinished.
	SnapState string `json:"snapstate"`
}

// Snapshots returns a guest's snapshots, oldest first, without Proxmox's
// pseudo-entry "current".
func (v *View) Snapshots(ctx context.Context, guest Ref) ([]Snapshot, error) {
	snapshots, err := v.Get[[]Snapshot](ctx, guest.Path()+"/snapshot", nil)
	snapshots = slices.DeleteFunc(snapshots, func(s Snapshot) bool { return s.Name == "current" })
	slices.SortFunc(snapshots, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(a.SnapTime, b.SnapTime), cmp.Compare(a.Name, b.Name))
	})
	return snapshots, err
}
