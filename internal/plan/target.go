package plan

import (
	"fmt"
	"time"
)

// Kind is the sort of thing that a target is.
type Kind string

// The kinds of target.
const (
	KindCluster Kind = "cluster"
	KindNode    Kind = "node"
	KindGuest   Kind = "guest"
	KindStorage Kind = "storage"
	KindHost    Kind = "host"
)

// GuestType is Proxmox's name for a sort of guest.
type GuestType string

// The types of guest.
const (
	VM        GuestType = "qemu"
	Container GuestType = "lxc"
)

// Noun is what people call the type.
func (t GuestType) Noun() string {
	if t == Container {
		return "container"
	}
	return "VM"
}

// GuestID names a guest. VMIDs get reused; see [Target.Identity].
type GuestID struct {
	Cluster string `json:"cluster"`
	VMID    int    `json:"vmid"`
}

// Target is something that a step touches. Its facts come from Proxmox and the
// configuration, never from the agent.
type Target struct {
	Kind    Kind      `json:"kind"`
	Cluster string    `json:"cluster,omitzero"`
	Node    string    `json:"node,omitzero"`
	VMID    int       `json:"vmid,omitzero"`
	Type    GuestType `json:"type,omitzero"`
	// Name is a guest's name or a storage's id.
	Name string `json:"name,omitzero"`
	// Host is the SSH host's name in the configuration.
	Host string `json:"host,omitzero"`
	// Tags includes those that the configuration gives the cluster or host.
	Tags       []string `json:"tags,omitempty"`
	Pool       string   `json:"pool,omitzero"`
	Status     string   `json:"status,omitzero"`
	Protection bool     `json:"protection,omitzero"`
	HA         bool     `json:"ha,omitzero"`
	// GuestTags holds the tags of all guests on a node.
	GuestTags []string `json:"guest_tags,omitempty"`
	// LastBackup is looked up for destructive steps only.
	LastBackup time.Time `json:"last_backup,omitzero"`
	// Identity tells this guest or host from any other that has had, or will
	// have, its VMID or name. It is empty for a guest that does not exist yet.
	Identity string `json:"identity,omitzero"`
	// CreatedBy and CreatedAt are set for a guest that was made through Interlock.
	CreatedBy string    `json:"created_by,omitzero"`
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Key is the same for two targets exactly if they have the same address. An
// SSH host that names its guest shares that guest's key.
func (t Target) Key() string {
	switch {
	case t.VMID != 0:
		return fmt.Sprintf("guest/%s/%d", t.Cluster, t.VMID)
	case t.Kind == KindHost:
		return "host/" + t.Host
	case t.Kind == KindStorage:
		return "storage/" + t.Cluster + "/" + t.Name
	case t.Kind == KindNode:
		return "node/" + t.Cluster + "/" + t.Node
	default:
		return "cluster/" + t.Cluster
	}
}

// String names the target for a person: "VM 101 (web-1)".
func (t Target) String() string {
	switch {
	case t.Kind == KindGuest && t.Name != "":
		return fmt.Sprintf("%s %d (%s)", t.Type.Noun(), t.VMID, t.Name)
	case t.Kind == KindGuest:
		return fmt.Sprintf("%s %d", t.Type.Noun(), t.VMID)
	case t.Kind == KindHost:
		return "host " + t.Host
	case t.Kind == KindStorage:
		return "storage " + t.Name
	case t.Kind == KindNode:
		return "node " + t.Node
	case t.Cluster == "":
		return "all clusters"
	default:
		return "cluster " + t.Cluster
	}
}
