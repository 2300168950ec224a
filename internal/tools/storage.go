package tools

import (
	"context"
	"slices"
	"time"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var storageTools = []*tool{
	look[listStorage, list[storageRow]](Definition{
		Name: "list_storage", Title: "List storages",
		Description: "List storages, fullest first, a shared one only once. For what is on them use list_storage_content. " +
			"Returns node, type, content, status and bytes used.",
	}),
	look[listStorageContent, list[volumeRow]](Definition{
		Name: "list_storage_content", Title: "List backups, ISOs, templates and disks",
		Description: "List backups, ISOs, container templates (vztmpl) or disks, newest first, on one storage or all. " +
			"For free space use list_storage. Returns the volid that other tools take, size and time.",
	}),
}

// storagesOn lists a node's storages, or with no node, the cluster's. A shared
// one is listed once, as a node sees it that can reach it.
func storagesOn(inventory *proxmox.Inventory, node string) []proxmox.Resource {
	var storages []proxmox.Resource
	for _, storage := range inventory.Storages {
		if !isOnline(inventory, storage.Node) {
			storage.Status = proxmox.Offline
		}
		switch last := len(storages) - 1; {
		case !allows(node, storage.Node):
		case last < 0 || storages[last].Storage != storage.Storage || !storage.Shared && !storages[last].Shared:
			storages = append(storages, storage)
		case storages[last].Status != available:
			storages[last] = storage
		}
	}
	return storages
}

type listStorage struct {
	Node string `json:"node,omitzero" about:"Only this node's."`
	paging
	inCluster
}

type storageRow struct {
	Storage string `json:"storage"`
	// Node is left out for a shared storage.
	Node        string   `json:"node,omitzero"`
	Type        string   `json:"type,omitzero"`
	Shared      bool     `json:"shared,omitzero"`
	Content     []string `json:"content,omitempty"`
	Status      string   `json:"status"`
	UsedPercent float64  `json:"used_percent"`
	UsedBytes   int64    `json:"used_bytes"`
	TotalBytes  int64    `json:"total_bytes"`
}

func ownNode(storage proxmox.Resource) string {
	if storage.Shared {
		return ""
	}
	return storage.Node
}

func (a *listStorage) answer(ctx context.Context) (list[storageRow], error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil {
		return list[storageRow]{}, err
	}
	return page(a.paging, storagesOn(inventory, a.Node),
		func(s proxmox.Resource) position {
			return position{rank: mostFirst(percent(s.Disk, s.MaxDisk)), name: s.Storage + " " + ownNode(s)}
		},
		func(s proxmox.Resource) storageRow {
			return storageRow{
				Storage: s.Storage, Node: ownNode(s), Type: s.PluginType, Shared: s.Shared, Content: s.Content, Status: s.Status,
				UsedPercent: percent(s.Disk, s.MaxDisk), UsedBytes: s.Disk, TotalBytes: s.MaxDisk,
			}
		}), nil
}

type listStorageContent struct {
	Storage string `json:"storage,omitzero" about:"Only this storage's."`
	Node    string `json:"node,omitzero" about:"Only this node's."`
	Content string `json:"content,omitzero" about:"Only this kind." enum:"backup,iso,vztmpl,images,rootdir,import,snippets"`
	VMID    int    `json:"vmid,omitzero" about:"Only this guest's." min:"100" max:"999999999"`
	paging
	inCluster
}

func (a *listStorageContent) subject() plan.Target {
	if a.Storage == "" {
		return a.inCluster.subject()
	}
	return plan.Target{Kind: plan.KindStorage, Cluster: a.Cluster, Node: a.Node, Name: a.Storage}
}

type volumeRow struct {
	VolID string `json:"volid"`
	// Node is left out on a shared storage.
	Node      string    `json:"node,omitzero"`
	Content   string    `json:"content"`
	VMID      int       `json:"vmid,omitzero"`
	SizeBytes int64     `json:"size_bytes"`
	Time      time.Time `json:"time,omitzero"`
	Notes     string    `json:"notes,omitzero"`
	Protected bool      `json:"protected,omitzero"`
}

func (a *listStorageContent) answer(ctx context.Context) (list[volumeRow], error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil {
		return list[volumeRow]{}, err
	}
	volumes, missing, err := findVolumes(ctx, a.view, inventory, a.Node, a.Storage, proxmox.VolumeFilter{Content: a.Content, VMID: a.VMID})
	l := page(a.paging, volumes,
		func(v placedVolume) position { return position{rank: -v.CTime, vmid: v.VMID, name: v.key} },
		func(v placedVolume) volumeRow {
			return volumeRow{v.VolID, v.ownNode, v.Content, v.VMID, v.Size, moment(v.CTime), clip(v.Notes), v.Protected}
		})
	l.Missing = missing
	return l, err
}

// placedVolume is a volume with a node that can read it.
type placedVolume struct {
	proxmox.Volume
	node string
	// ownNode is empty if other nodes can too. Key is unique in the cluster.
	ownNode, key string
}

// findVolumes searches the storages that pass the filters node and storage.
func findVolumes(ctx context.Context, view *proxmox.View, inventory *proxmox.Inventory, node, storage string, filter proxmox.VolumeFilter) ([]placedVolume, []string, error) {
	if storage != "" {
		if _, err := inventory.Storage(node, storage); err != nil {
			return nil, nil, err
		}
	}
	sources := slices.DeleteFunc(storagesOn(inventory, node), func(s proxmox.Resource) bool {
		mayHold := filter.Content == "" || len(s.Content) == 0 || slices.Contains(s.Content, filter.Content)
		return !mayHold || !allows(storage, s.Storage)
	})
	return gather(ctx, inventory, sources, func(ctx context.Context, source proxmox.Resource) ([]placedVolume, error) {
		volumes, err := view.Volumes(ctx, source.Node, source.Storage, filter)
		placed := make([]placedVolume, len(volumes))
		for i, volume := range volumes {
			placed[i] = placedVolume{volume, source.Node, ownNode(source), volume.VolID + " " + ownNode(source)}
		}
		return placed, err
	})
}
