package execute

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// changed returns where the guests that a step has altered or made now are.
func changed(step plan.Step) []proxmox.Ref {
	if step.Risk == plan.Read || !strings.HasPrefix(string(step.Action), "guest.") && step.Action != plan.SnapshotRollback && step.Action != plan.BackupRestore {
		return nil
	}
	var guests []proxmox.Ref
	for _, target := range step.Targets {
		if target.Kind == plan.KindGuest {
			guests = append(guests, proxmox.Ref{Node: cmp.Or(wantedNode(step), target.Node), Type: target.Type, VMID: target.VMID})
		}
	}
	return guests
}

// awaitBoot waits for a guest that Proxmox starts only after the step's task
// has ended, as it does for a reboot and for the parameter start.
func awaitBoot(ctx context.Context, client *proxmox.Client, step plan.Step) error {
	const patience = 2 * time.Minute
	guests := changed(step)
	if len(guests) == 0 || step.Action != plan.GuestReboot && !proxmox.IsOn(proxmox.Text(step.API.Params["start"])) {
		return nil
	}
	// The request acts on the guest with its vmid, or else on the one in its path.
	vmid, _ := proxmox.Decode[int](step.API.Params["vmid"])
	guest := guests[max(0, slices.IndexFunc(guests, func(g proxmox.Ref) bool { return g.VMID == vmid }))]
	deadline, running := time.Now().Add(patience), false
	err := proxmox.Poll(ctx, func() (bool, error) {
		status, err := client.GuestStatus(ctx, guest)
		running = status.Status == proxmox.Running
		return running || time.Now().After(deadline), err
	})
	switch {
	case err != nil:
		return lostTrack(ctx, err)
	case !running:
		return fault.New(fault.TaskFailed, "The task ended well, but guest %d has not started in %v.", guest.VMID, patience).
			Fix("Call list_tasks to see why its start failed.")
	}
	return nil
}

// refresh reads what a finished step has made of its guests, so that the
// agent's next look shows it. The step has succeeded whether or not that works.
func refresh(ctx context.Context, client *proxmox.Client, step plan.Step, result *plan.Result) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result.VMID = step.NewVMID
	for _, guest := range changed(step) {
		if _, err := client.Refresh(ctx, guest); err != nil || guest.VMID != step.NewVMID {
			continue
		}
		if config, err := client.GuestConfig(ctx, guest); err == nil {
			lineage, _ := client.Lineage(ctx, guest, config)
			result.Identity = lineage.Identity
		}
	}
}
