package tools

import (
	"cmp"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Proxmox's words for what a storage holds, and for one that works.
const (
	contentImages = "images"
	contentRoots  = "rootdir"
	contentBackup = "backup"
	available     = "available"
)

func diskContent(t plan.GuestType) string {
	if t == plan.Container {
		return contentRoots
	}
	return contentImages
}

// chooseStorage returns the storage that was asked for, if it can hold the
// content on that node, or else the best one that can.
func chooseStorage(inventory *proxmox.Inventory, node, asked, content string) (string, error) {
	var fit []proxmox.Resource
	var ids []string
	for _, storage := range inventory.Storages {
		if storage.Node == node && storage.Status == available && slices.Contains(storage.Content, content) {
			fit, ids = append(fit, storage), append(ids, storage.Storage)
		}
	}
	switch {
	case slices.Contains(ids, asked):
		return asked, nil
	case !isOnline(inventory, node):
		return "", fault.New(fault.Unreachable, "Node %s is offline.", node)
	case asked != "":
		return "", fault.New(fault.NotFound, "Node %s has no working storage %.64q for %s. %s", node, asked, content, fault.Choices(asked, ids))
	case len(fit) == 0:
		return "", fault.New(fault.NotFound, "Node %s has no working storage for %s.", node, content).Fix("Call list_storage, and choose another node.")
	}
	// A backup should outlive its node, and a disk should not crowd the backups.
	suits := func(storage proxmox.Resource) int {
		if content == contentBackup && storage.Shared || !slices.Contains(storage.Content, contentBackup) {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(fit, func(a, b proxmox.Resource) int {
		return cmp.Or(cmp.Compare(suits(a), suits(b)), cmp.Compare(a.MaxDisk-a.Disk, b.MaxDisk-b.Disk))
	}).Storage, nil
}

func isOnline(inventory *proxmox.Inventory, name string) bool {
	node, err := inventory.Node(name)
	return err == nil && node.Status != proxmox.Offline
}

// storagesOf lists the storages that hold a guest's disks.
func storagesOf(config proxmox.Config) []string {
	var storages []string
	for _, disk := range config.Disks() {
		if storage, _, managed := strings.Cut(disk.Volume, ":"); managed && !strings.HasPrefix(storage, "/") {
			storages = append(storages, storage)
		}
	}
	slices.Sort(storages)
	return slices.Compact(storages)
}

// soleStorage returns the one storage that holds all of a guest's disks, or "".
func soleStorage(config proxmox.Config) string {
	if storages := storagesOf(config); len(storages) == 1 {
		return storages[0]
	}
	return ""
}
