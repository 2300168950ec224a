package proxmox

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"interlock/internal/plan"
)

// Storage is a storage's live state on one node.
type Storage struct {
	Storage string `json:"storage"`
	Type    string `json:"type"`
	Content List   `json:"content"`
	Enabled bool   `json:"enabled"`
	Active  bool   `json:"active"`
	Shared  bool   `json:"shared"`
	Total   int64  `json:"total"`
	Used    int64  `json:"used"`
	Avail   int64  `json:"avail"`
}

// NodeStorage asks a node for its storages.
func (v *View) NodeStorage(ctx context.Context, node string) ([]Storage, error) {
	path, err := v.nodePath(ctx, node)
	if err != nil {
		return nil, err
	}
	return v.Get[[]Storage](ctx, path+"/storage", nil)
}

// Volume is a disk, a backup, an ISO image or a template.
type Volume struct {
	VolID     string `json:"volid"`
	Content   string `json:"content"`
	Format    string `json:"format"`
	Size      int64  `json:"size"`
	VMID      int    `json:"vmid"`
	CTime     int64  `json:"ctime"`
	Notes     string `json:"notes"`
	Protected bool   `json:"protected"`
}

// GuestType returns the type of guest that a backup holds, going by the names
// that vzdump and Proxmox Backup Server give.
func (v Volume) GuestType() plan.GuestType {
	for _, mark := range []string{"/vzdump-lxc-", "/vzdump-openvz-", ":backup/ct/"} {
		if strings.Contains(v.VolID, mark) {
			return plan.Container
		}
	}
	return plan.VM
}

// VolumeFilter narrows a storage's content. The zero value lets all through.
type VolumeFilter struct {
	Content string
	VMID    int
}

// Volumes lists a storage's content, as a node sees it.
func (v *View) Volumes(ctx context.Context, node, storage string, filter VolumeFilter) ([]Volume, error) {
	inventory, err := v.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := inventory.Storage(node, storage); err != nil {
		return nil, err
	}
	query := url.Values{}
	if filter.Content != "" {
		query.Set("content", filter.Content)
	}
	if filter.VMID != 0 {
		query.Set("vmid", strconv.Itoa(filter.VMID))
	}
	return v.Get[[]Volume](ctx, "/nodes/"+node+"/storage/"+storage+"/content", query)
}
