package tools

import (
	"context"
	"net/http"
	"regexp"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var snapshotTools = []*tool{
	look[listSnapshots, list[snapshotRow]](Definition{
		Name: "list_snapshots", Title: "List a guest's snapshots",
		Description: "List a guest's snapshots, oldest first, to pick one for rollback_snapshot or delete_snapshot. " +
			"For backups use list_storage_content. Returns name, time and parent.",
	}),
	act[createSnapshot](Definition{
		Name: "create_snapshot", Title: "Take a snapshot", Idempotent: true,
		Description: "Snapshot a guest's disks and settings in seconds, before a risky change. It is deleted with the guest; " +
			"for a lasting copy use create_backup. Returns the upid.",
	}),
	act[rollbackSnapshot](Definition{
		Name: "rollback_snapshot", Title: "Roll back to a snapshot", Destructive: true,
		Description: "Return a guest's disks and settings to a snapshot, losing all later changes; a running guest is stopped for it. " +
			"For a backup use restore_backup. Returns the upid.",
	}),
	act[deleteSnapshot](Definition{
		Name: "delete_snapshot", Title: "Delete a snapshot", Destructive: true, Idempotent: true,
		Description: "Delete a snapshot that is no longer needed, to free space. The guest's current state is untouched; " +
			"to go back to it use rollback_snapshot. Returns the upid.",
	}),
}

type listSnapshots struct {
	oneGuest
	paging
}

type snapshotRow struct {
	Name        string    `json:"name"`
	Time        time.Time `json:"time,omitzero"`
	Parent      string    `json:"parent,omitzero"`
	Description string    `json:"description,omitzero"`
	IncludeRAM  bool      `json:"include_ram,omitzero"`
	// Unfinished is the state of a snapshot that is being taken or deleted.
	Unfinished string `json:"unfinished,omitzero"`
}

func (a *listSnapshots) answer(ctx context.Context) (list[snapshotRow], error) {
	guest, err := a.locate(ctx, plan.Scope{})
	if err != nil {
		return list[snapshotRow]{}, err
	}
	snapshots, err := a.view.Snapshots(ctx, guest)
	return page(a.paging, snapshots,
		func(s proxmox.Snapshot) position { return position{rank: s.SnapTime, name: s.Name} },
		func(s proxmox.Snapshot) snapshotRow {
			return snapshotRow{s.Name, moment(s.SnapTime), s.Parent, clip(s.Description), s.VMState, s.SnapState}
		}), err
}

type oneSnapshot struct {
	oneGuest
	Name string `json:"name" about:"Snapshot, like pre-upgrade." min:"2" max:"40"`
}

// The name becomes part of a path, where a slash would choose another endpoint.
var snapshotName = regexp.MustCompile(`^[A-Za-z][\w-]+$`)

func (a *oneSnapshot) prepare(c *Catalog) error {
	if !snapshotName.MatchString(a.Name) {
		return invalid(`Argument "name" must be a letter followed by letters, digits, "_" or "-".`)
	}
	return a.oneGuest.prepare(c)
}

type createSnapshot struct {
	oneSnapshot
	Description string `json:"description,omitzero" about:"A note." max:"2000"`
	IncludeRAM  bool   `json:"include_ram,omitzero" about:"Save a VM's memory too."`
}

func (a *createSnapshot) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.locate(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	if a.IncludeRAM && guest.Type == plan.Container {
		return plan.Operation{}, fault.New(fault.Unsupported, "Guest %d is a container, whose memory cannot be saved.", a.VMID).Fix("Leave include_ram out.")
	}
	params := plan.Params{"snapname": text(a.Name), "description": text(a.Description), "vmstate": flag(a.IncludeRAM)}
	return a.request(http.MethodPost, guest.Path()+"/snapshot", params), nil
}

type rollbackSnapshot struct {
	oneSnapshot
	Start *bool `json:"start,omitzero" about:"Start it after; default: if running now."`
}

func (a *rollbackSnapshot) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.lookUp(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	start := guest.Status == proxmox.Running
	if a.Start != nil {
		start = *a.Start
	}
	return a.request(http.MethodPost, guest.Ref().Path()+"/snapshot/"+a.Name+"/rollback", plan.Params{"start": flag(start)}), nil
}

type deleteSnapshot struct{ oneSnapshot }

func (a *deleteSnapshot) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodDelete, "/snapshot/"+a.Name, nil)
}
