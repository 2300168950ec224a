package proxmox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

const inventoryLifetime = 2 * time.Second

// Resource is a node, a guest or a storage on one node. A guest's place, tags
// and lock are current; Proxmox gathers the rest every ten seconds, so a new
// guest has the status "unknown" and no name.
type Resource struct {
	Type    string  `json:"type"`
	Node    string  `json:"node"`
	Status  string  `json:"status"`
	Uptime  int64   `json:"uptime"`
	CPU     float64 `json:"cpu"`
	MaxCPU  float64 `json:"maxcpu"`
	Mem     int64   `json:"mem"`
	MaxMem  int64   `json:"maxmem"`
	Disk    int64   `json:"disk"`
	MaxDisk int64   `json:"maxdisk"`

	VMID      int    `json:"vmid"`
	Name      string `json:"name"`
	Tags      List   `json:"tags"`
	Pool      string `json:"pool"`
	Template  bool   `json:"template"`
	Lock      string `json:"lock"`
	HAState   string `json:"hastate"`
	NetIn     int64  `json:"netin"`
	NetOut    int64  `json:"netout"`
	DiskRead  int64  `json:"diskread"`
	DiskWrite int64  `json:"diskwrite"`

	Storage    string `json:"storage"`
	PluginType string `json:"plugintype"`
	Content    List   `json:"content"`
	Shared     bool   `json:"shared"`
}

// Ref returns where a guest is.
func (r Resource) Ref() Ref { return Ref{Node: r.Node, Type: plan.GuestType(r.Type), VMID: r.VMID} }

// Inventory is all that the token can see of a cluster at one moment. Callers
// share it, and must not change it.
type Inventory struct {
	// Nodes is sorted by name, Guests by VMID, and Storages by id and node.
	Nodes, Guests, Storages []Resource
	Pools                   []string

	cluster   string
	seesPools bool
	byVMID    map[int]int
	guestTags map[string][]string
}

// Inventory returns an inventory that is at most two seconds old, and newer
// than any change made through this cluster's [Client].
func (v *View) Inventory(ctx context.Context) (*Inventory, error) {
	return v.inventory.get(ctx, inventoryLifetime, v.loadInventory)
}

// InventorySince returns an inventory that was read after a time.
func (v *View) InventorySince(ctx context.Context, since time.Time) (*Inventory, error) {
	v.inventory.dropOlder(since)
	return v.Inventory(ctx)
}

func (v *View) loadInventory(ctx context.Context) (*Inventory, error) {
	var rows []Resource
	var permissions Permissions
	var reads errgroup.Group
	reads.Go(func() (err error) {
		rows, err = v.Get[[]Resource](ctx, "/cluster/resources", nil)
		return err
	})
	reads.Go(func() (err error) {
		permissions, err = v.Permissions(ctx)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	v.sightings.correct(rows)
	return newInventory(v.Name(), rows, permissions.SeesPools()), nil
}

func newInventory(cluster string, rows []Resource, seesPools bool) *Inventory {
	inv := &Inventory{
		Guests:  make([]Resource, 0, len(rows)),
		cluster: cluster, seesPools: seesPools, byVMID: make(map[int]int, len(rows)), guestTags: map[string][]string{},
	}
	for _, row := range rows {
		switch row.Type {
		case "node":
			inv.Nodes = append(inv.Nodes, row)
		case string(plan.VM), string(plan.Container):
			inv.Guests = append(inv.Guests, row)
			inv.guestTags[row.Node] = append(inv.guestTags[row.Node], row.Tags...)
		case "storage":
			inv.Storages = append(inv.Storages, row)
		case "pool":
			inv.Pools = append(inv.Pools, row.Pool)
		}
	}
	slices.SortFunc(inv.Nodes, func(a, b Resource) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(inv.Guests, func(a, b Resource) int { return cmp.Compare(a.VMID, b.VMID) })
	slices.SortFunc(inv.Storages, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Storage, b.Storage), cmp.Compare(a.Node, b.Node))
	})
	slices.Sort(inv.Pools)
	for i := range inv.Guests {
		inv.byVMID[inv.Guests[i].VMID] = i
	}
	for node, tags := range inv.guestTags {
		slices.Sort(tags)
		inv.guestTags[node] = slices.Compact(tags)
	}
	return inv
}

// Has reports whether a guest has that VMID.
func (inv *Inventory) Has(vmid int) bool {
	_, found := inv.byVMID[vmid]
	return found
}

// Guest returns a guest. It refuses one whose pool may be hidden.
func (inv *Inventory) Guest(vmid int) (Resource, error) {
	i, found := inv.byVMID[vmid]
	switch {
	case !found:
		return Resource{}, fault.New(fault.GuestNotFound, "Cluster %s has no guest %d.", inv.cluster, vmid)
	case inv.Guests[i].Pool == "":
		return inv.Guests[i], inv.CheckPools()
	default:
		return inv.Guests[i], nil
	}
}

// CheckPools fails unless an empty [Resource.Pool] means "in no pool". Proxmox
// silently leaves out a pool that the token may not audit, which would switch
// off any rule about it.
func (inv *Inventory) CheckPools() error {
	if inv.seesPools {
		return nil
	}
	return fault.New(fault.BackendForbidden, "Interlock's token lacks Pool.Audit on /pool in cluster %s, so it cannot tell which pool a guest is in.", inv.cluster).
		Fix("The operator must grant Pool.Audit on /pool, with propagation, to both the token and its user.")
}

// GuestTags returns the tags of all guests on a node, sorted.
func (inv *Inventory) GuestTags(node string) []string { return slices.Clone(inv.guestTags[node]) }

// Node returns a node, online or not.
func (inv *Inventory) Node(name string) (Resource, error) {
	if i := slices.IndexFunc(inv.Nodes, func(node Resource) bool { return node.Node == name }); i >= 0 {
		return inv.Nodes[i], nil
	}
	var names []string
	for _, node := range inv.Nodes {
		names = append(names, node.Node)
	}
	return Resource{}, fault.New(fault.NotFound, "Cluster %s has no node %q. %s", inv.cluster, name, fault.Choices(name, names))
}

// Storage returns a storage as a node sees it, or as any does if node is empty.
func (inv *Inventory) Storage(node, id string) (Resource, error) {
	place := "Cluster " + inv.cluster
	if node != "" {
		if _, err := inv.Node(node); err != nil {
			return Resource{}, err
		}
		place = "Node " + node
	}
	var ids []string
	for _, storage := range inv.Storages {
		if node != "" && storage.Node != node {
			continue
		}
		if storage.Storage == id {
			return storage, nil
		}
		ids = append(ids, storage.Storage)
	}
	return Resource{}, fault.New(fault.NotFound, "%s has no storage %q. %s", place, id, fault.Choices(id, slices.Compact(ids)))
}
