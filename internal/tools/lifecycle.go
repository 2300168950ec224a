package tools

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var lifeCycleTools = []*tool{
	act[updateGuest](Definition{
		Name: "update_guest", Title: "Change a guest's settings", Destructive: true,
		Description: "Change the settings that get_guest shows: cores, memory (like 4G), tags (replaces all), and cloud-init's ciuser, " +
			"sshkeys (plain text) and ipconfig0 (ip=dhcp or ip=CIDR,gw=IP). Some need reboot_guest. Returns when saved.",
	}),
	act[resizeDisk](Definition{
		Name: "resize_disk", Title: "Grow a disk", Destructive: true,
		Description: "Grow a guest's disk; none can shrink. A container's file system grows too; in a VM, " +
			"extend it after with guest_exec. To add a disk use update_guest. Returns the upid.",
	}),
	act[migrateGuest](Definition{
		Name: "migrate_guest", Title: "Move a guest to another node", Destructive: true, Idempotent: true,
		Description: "Move a guest, with its local disks, to another node. A running VM moves live; a running container restarts. " +
			"To empty a node, put one per guest in submit_change. Returns the upid.",
	}),
	act[deleteGuest](Definition{
		Name: "delete_guest", Title: "Delete a guest", Destructive: true, Idempotent: true,
		Description: "Delete a stopped, unprotected VM or container with its disks and snapshots, for good; backups stay. " +
			"To only turn it off use shutdown_guest. Returns the upid.",
	}),
}

type updateGuest struct {
	oneGuest
	Set   settings `json:"set,omitempty" about:"Proxmox keys and values."`
	Unset []string `json:"unset,omitempty" about:"Keys to remove." max:"100"`
}

func (a *updateGuest) prepare(c *Catalog) error {
	if len(a.Set) == 0 && len(a.Unset) == 0 {
		return invalid(`Give "set", "unset" or both.`)
	}
	for i, key := range a.Unset {
		if _, both := a.Set[key]; both {
			return invalid(`The key %.64q is in both "set" and "unset".`, key)
		}
		if words := proxmox.Split(key); len(words) != 1 || words[0] != key {
			return invalid(`Argument "unset[%d]" must be one key.`, i)
		}
	}
	slices.Sort(a.Unset)
	a.Unset = slices.Compact(a.Unset)
	return cmp.Or(a.Set.prepare(), a.oneGuest.prepare(c))
}

func (a *updateGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.locate(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	var unset []string
	for _, key := range a.Unset {
		unset = append(unset, settingKey(key, guest.Type))
	}
	// A VM's POST runs as a task, so a slow hot-plug cannot outlast the proxy's
	// 30 seconds and leave the outcome unknown. Containers have only PUT.
	method := http.MethodPost
	if guest.Type == plan.Container {
		method = http.MethodPut
	}
	return a.request(method, guest.Path()+"/config", a.Set.over(plan.Params{"delete": text(strings.Join(unset, ","))}, guest.Type)), nil
}

type resizeDisk struct {
	oneGuest
	Disk string  `json:"disk" about:"Like scsi0, rootfs or mp0."`
	Size newSize `json:"size" about:"New size (50G) or growth (+10G)."`
}

// build plans growth as the size that results, since Proxmox would grow the
// disk again each time it was sent "+10G".
func (a *resizeDisk) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.lookUp(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	disk, err := findDisk(guest, a.Disk)
	if err != nil {
		return plan.Operation{}, err
	}
	target := a.Size.amount
	if a.Size.relative {
		var current size
		if current.UnmarshalText([]byte(disk.Size)) != nil && current.UnmarshalText([]byte(disk.Size+"B")) != nil {
			return plan.Operation{}, fault.New(fault.Conflict, "Proxmox does not give the size of %s of %s.", a.Disk, guest.Target).Fix("Give an absolute size.")
		}
		target += current
	}
	target = size(target.mebibytes()) * mebibyte
	return a.request(http.MethodPut, guest.Ref().Path()+"/resize", plan.Params{"disk": text(a.Disk), "size": text(target.String())}), nil
}

func findDisk(guest *inspect.Guest, key string) (proxmox.Disk, error) {
	var keys []string
	for _, disk := range guest.Config.Disks() {
		if disk.Key == key {
			return disk, nil
		}
		keys = append(keys, disk.Key)
	}
	return proxmox.Disk{}, fault.New(fault.NotFound, "There is no disk %.64q on %s. %s", key, guest.Target, fault.Choices(key, keys)).
		Fix("Name one of the guest's disks.")
}

type migrateGuest struct {
	oneGuest
	ToNode  string `json:"to_node" about:"Destination."`
	Storage string `json:"storage,omitzero" about:"For local disks; default: the same."`
}

func (a *migrateGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	inventory, err := a.inventory(ctx, a.ToNode)
	if err != nil {
		return plan.Operation{}, err
	}
	guest, err := a.lookUp(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	running := guest.Status != proxmox.Stopped
	params := plan.Params{"target": text(a.ToNode)}
	if guest.Type == plan.Container {
		params["restart"], params["target-storage"] = flag(running), text(a.Storage)
	} else {
		local := slices.ContainsFunc(storagesOf(guest.Config), func(id string) bool {
			storage, err := inventory.Storage(guest.Node, id)
			return err != nil || !storage.Shared
		})
		params["online"], params["with-local-disks"], params["targetstorage"] = flag(running), flag(running && local), text(a.Storage)
	}
	return a.request(http.MethodPost, guest.Ref().Path()+"/migrate", params), nil
}

type deleteGuest struct {
	oneGuest
	Purge bool `json:"purge,omitzero" about:"Also drop it from HA and jobs."`
}

func (a *deleteGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodDelete, "", plan.Params{"purge": flag(a.Purge)})
}
