package tools

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"net/http"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var backupTools = []*tool{
	act[createBackup](Definition{
		Name: "create_backup", Title: "Back a guest up",
		Description: "Back a guest up to a storage. Slower than create_snapshot, but it outlives the guest. " +
			"Returns the upid; list_storage_content then shows the backup's volid.",
	}),
	act[restoreBackup](Definition{
		Name: "restore_backup", Title: "Restore a backup", Destructive: true,
		Description: "Restore a backup as a new guest, with new MAC addresses if the original still exists, or over a stopped guest. " +
			"For a snapshot use rollback_snapshot. Returns the vmid.",
	}),
}

type createBackup struct {
	oneGuest
	Storage string `json:"storage,omitzero" about:"Default: the roomiest."`
	Mode    string `json:"mode,omitzero" about:"Default snapshot: no downtime." enum:"snapshot,suspend,stop"`
	Prune   bool   `json:"prune,omitzero" about:"Then delete backups past retention."`
}

func (a *createBackup) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.locate(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	inventory, err := a.inventory(ctx, guest.Node)
	if err != nil {
		return plan.Operation{}, err
	}
	storage, err := chooseStorage(inventory, guest.Node, a.Storage, contentBackup)
	if err != nil {
		return plan.Operation{}, err
	}
	params := plan.Params{
		"vmid": text(strconv.Itoa(a.VMID)), "storage": text(storage),
		"mode": text(cmp.Or(a.Mode, "snapshot")), "compress": text("zstd"),
		"remove": jsontext.Value("0"), // left out, it would be 1
	}
	if a.Prune {
		params["remove"] = flag(true)
	}
	// Sent to any node but the guest's own, this would answer OK and do nothing.
	return a.request(http.MethodPost, "/nodes/"+guest.Node+"/vzdump", params), nil
}

type restoreBackup struct {
	Backup string `json:"backup" about:"A volid from list_storage_content."`
	newGuest
	VMID    int    `json:"vmid,omitzero" about:"Or: guest to OVERWRITE." min:"100" max:"999999999"`
	Node    string `json:"node,omitzero" about:"Default: the backup's."`
	Storage string `json:"storage,omitzero" about:"For the disks."`
	Start   bool   `json:"start,omitzero" about:"Start it after."`
	inCluster
}

func (a *restoreBackup) prepare(c *Catalog) error {
	if a.VMID != 0 && a.NewVMID != 0 {
		return invalid(`Give "new_vmid" to make a new guest, or "vmid" to overwrite one, but not both.`)
	}
	if !strings.Contains(a.Backup, ":backup/") {
		return invalid(`Argument "backup" must be a volid, such as local:backup/vzdump-qemu-100-2026_01_31-02_00_00.vma.zst.`)
	}
	return a.inCluster.prepare(c)
}

// site is where a restored guest goes. What is empty is still to be chosen.
type site struct {
	vmid          int
	node, storage string
}

func (a *restoreBackup) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	to, err := a.site(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	inventory, err := a.inventory(ctx, to.node)
	if err != nil {
		return plan.Operation{}, err
	}
	backup, err := a.find(ctx, inventory, to.node)
	if err != nil {
		return plan.Operation{}, err
	}
	to.node = cmp.Or(to.node, backup.node)
	if to.storage, err = chooseStorage(inventory, to.node, to.storage, diskContent(backup.GuestType())); err != nil {
		return plan.Operation{}, err
	}
	params := plan.Params{
		"vmid": number(to.vmid), "storage": text(to.storage), "start": flag(a.Start), "force": flag(a.VMID != 0),
		"unique": flag(backup.VMID != to.vmid && inventory.Has(backup.VMID)),
	}
	if backup.GuestType() == plan.Container {
		params["ostemplate"], params["restore"] = text(a.Backup), flag(true)
	} else {
		params["archive"] = text(a.Backup)
	}
	return a.request(http.MethodPost, "/nodes/"+to.node+"/"+string(backup.GuestType()), params), nil
}

func (a *restoreBackup) site(ctx context.Context, scope plan.Scope) (site, error) {
	if a.VMID == 0 {
		vmid, err := a.chooseVMID(ctx, a.view, scope)
		return site{vmid, a.Node, a.Storage}, err
	}
	guest, err := inspect.LookUp(ctx, a.view, a.VMID, scope)
	if err != nil {
		return site{}, err
	}
	if a.Node != "" && a.Node != guest.Node {
		return site{}, fault.New(fault.Conflict, "%s is on node %s, and can be overwritten only there.", guest.Target, guest.Node).Fix("Leave node out.")
	}
	return site{a.VMID, guest.Node, cmp.Or(a.Storage, soleStorage(guest.Config))}, nil
}

// find looks for the backup on a node, or on all if node is empty.
func (a *restoreBackup) find(ctx context.Context, inventory *proxmox.Inventory, node string) (placedVolume, error) {
	storage, _, _ := strings.Cut(a.Backup, ":")
	volumes, missing, err := findVolumes(ctx, a.view, inventory, node, storage, proxmox.VolumeFilter{Content: contentBackup})
	if err != nil {
		return placedVolume{}, err
	}
	for _, volume := range volumes {
		if volume.VolID == a.Backup {
			return volume, nil
		}
	}
	if len(missing) > 0 {
		return placedVolume{}, fault.New(fault.Unreachable, "The backup was not found, but not all could be searched. %s", strings.Join(missing, " "))
	}
	volids := make([]string, len(volumes))
	for i, volume := range volumes {
		volids[i] = volume.VolID
	}
	return placedVolume{}, fault.New(fault.NotFound, "There is no backup %.200q. %s", a.Backup, fault.Choices(a.Backup, volids)).
		Fix("Call list_storage_content with content backup.")
}
