package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

func storageOf(volume string) string {
	storage, _, _ := strings.Cut(volume, ":")
	return storage
}

// checkStorage lets a request that names no node pass, since the inventory
// lacks the storages that are disabled or not yet made.
func (c *apiCheck) checkStorage(node, id string) error {
	if node == "" || c.class.Action == plan.StorageConfig || c.follows(plan.StorageConfig) {
		return nil
	}
	_, err := c.inventory.Storage(node, id)
	return err
}

// checkStorages refuses an unknown storage or pool among the parameters.
func (c *apiCheck) checkStorages(context.Context) error {
	for _, id := range c.class.Storages {
		if err := c.checkStorage(cmp.Or(c.class.ToNode, c.class.Node), id); err != nil {
			return err
		}
	}
	pool := c.call.Text("pool")
	inPool := c.class.NewVMID != 0 || c.class.Action == plan.BackupCreate // elsewhere it may be a Ceph or ZFS pool
	if pool != "" && inPool && !slices.Contains(c.inventory.Pools, pool) && !c.follows(plan.PoolConfig) {
		return fault.New(fault.NotFound, "Cluster %s has no pool %q. %s", c.view.Name(), pool, fault.Choices(pool, c.inventory.Pools))
	}
	return nil
}

// checkVolumes refuses a backup, template or ISO that is not there, and ties
// the step to the very volume that it restores or deletes.
func (c *apiCheck) checkVolumes(ctx context.Context) error {
	request := c.step.API
	switch c.step.Action {
	case plan.BackupRestore:
		return c.bindVolume(ctx, archiveOf(request), "backup")
	case plan.BackupDelete, plan.VolumeDelete:
		volume := c.call.Text("volume")
		if volume == "" {
			return nil
		}
		if !strings.HasPrefix(volume, c.class.Storage+":") {
			volume = c.class.Storage + ":" + volume
		}
		return c.bindVolume(ctx, volume, "")
	case plan.GuestCreate, plan.GuestConfig:
		for _, edit := range edits(request) {
			volume := proxmox.Property(edit.value, "", "file")
			_, name, _ := strings.Cut(volume, ":")
			content, _, _ := strings.Cut(name, "/")
			isMedium := edit.key == "ostemplate" || edit.key == "cdrom" || proxmox.IsDiskKey(edit.key)
			if isMedium && (content == "iso" || content == "vztmpl") && !c.follows(plan.StorageDownload, plan.StorageConfig) {
				if _, err := c.volume(ctx, volume, content); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *apiCheck) volume(ctx context.Context, id, content string) (proxmox.Volume, error) {
	volumes, err := c.view.Volumes(ctx, c.class.Node, storageOf(id), proxmox.VolumeFilter{Content: content})
	if err != nil {
		return proxmox.Volume{}, err
	}
	var ids []string
	for _, volume := range volumes {
		if volume.VolID == id {
			return volume, nil
		}
		ids = append(ids, volume.VolID)
	}
	return proxmox.Volume{}, fault.New(fault.NotFound, "Node %s has no volume %q. %s", c.class.Node, id, fault.Choices(id, ids)).
		Fix("Call list_storage_content to see what is there.")
}

func (c *apiCheck) bindVolume(ctx context.Context, id, content string) error {
	volume, err := c.volume(ctx, id, content)
	if err != nil {
		return err
	}
	if c.step.Action == plan.BackupRestore && volume.GuestType() != c.class.Type {
		return conflict("%s is a backup of a %s.", id, volume.GuestType().Noun())
	}
	if c.step.Action != plan.BackupRestore && volume.Protected && !c.follows(plan.VolumeConfig) {
		return conflict("%s is protected, so Proxmox will not delete it.", id)
	}
	made := time.Unix(volume.CTime, 0)
	c.bind("volume "+id, fmt.Sprintf("%d bytes, made %s", volume.Size, made.UTC().Format(time.RFC3339)))
	about := id + ", " + humanize.IBytes(uint64(max(volume.Size, 0)))
	if volume.CTime != 0 {
		about += ", made " + when(made)
	}
	c.note("Volume", about)
	return nil
}
