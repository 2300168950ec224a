package execute

import (
	"context"
	"time"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// checkAll looks at the guests that a bulk action was to stop or move, because
// its task can end well whatever became of them.
func checkAll(ctx context.Context, client *proxmox.Client, step plan.Step) error {
	moves := step.Action == plan.GuestMigrate
	if !inspect.ActsOnMany(step) || !moves && step.Action != plan.GuestStop && step.Action != plan.GuestShutdown {
		return nil
	}
	inventory, err := client.InventorySince(ctx, time.Now())
	if err != nil {
		return lostTrack(ctx, err)
	}
	var left []plan.Target
	for _, guest := range step.Targets {
		row, err := inventory.Guest(guest.VMID)
		if err != nil || inspect.SkipsHA(step, guest) { // the first target is no guest
			continue
		}
		behind := moves && row.Node != wantedNode(step)
		if !moves && guest.Status == proxmox.Running {
			status, err := client.GuestStatus(ctx, row.Ref())
			if err != nil {
				return lostTrack(ctx, err)
			}
			behind = status.Status != proxmox.Stopped
		}
		if behind {
			left = append(left, guest)
		}
	}
	if len(left) == 0 {
		return nil
	}
	return fault.New(fault.TaskFailed, "The task ended well, but left %d of its guests as they were, such as %s.", len(left), left[0]).
		Fix("Call list_guests to see which, and list_tasks to see why.")
}
