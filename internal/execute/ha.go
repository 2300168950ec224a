package execute

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// noTask is the handle of a request that the HA manager took without a task.
const noTask = "ha"

// awaited returns the guests that HA manages and that the step asks to start,
// stop or move. For those, Proxmox's task only files the request.
func awaited(step plan.Step) []plan.Target {
	var guests []plan.Target
	asksHA := strings.HasPrefix(step.API.Path, "/cluster/ha/")
	for _, target := range step.Targets {
		// A start of many guests skips some by design.
		starts := step.Action == plan.GuestStart && len(step.Targets) == 1
		if (target.HA || asksHA) && !inspect.SkipsHA(step, target) && (starts || step.Action == plan.GuestStop || step.Action == plan.GuestShutdown || step.Action == plan.GuestMigrate) {
			guests = append(guests, target)
		}
	}
	return guests
}

// wantedNode returns the node that the step moves its guests to, or "".
func wantedNode(step plan.Step) string {
	if step.Action != plan.GuestMigrate {
		return ""
	}
	return cmp.Or(proxmox.Text(step.API.Params["target"]), proxmox.Text(step.API.Params["node"]))
}

// settled reports whether a guest has the status that the step leaves it in.
func settled(step plan.Step, guest plan.Target, status string) bool {
	switch step.Action {
	case plan.GuestStart:
		return status == proxmox.Running
	case plan.GuestMigrate: // a container is stopped on its way
		return status == proxmox.Running || guest.Status != proxmox.Running
	default:
		return status == proxmox.Stopped
	}
}

// checkNotBlocked reads the HA manager's answer to a migration, which is a 200 either way.
func checkNotBlocked(data jsontext.Value) error {
	type resource struct {
		SID   string `json:"sid"`
		Cause string `json:"cause"`
	}
	answer, _ := proxmox.Decode[struct {
		Blocking []resource `json:"blocking-resources"`
	}](data) // before version 9 there is nothing to read
	if len(answer.Blocking) == 0 {
		return nil
	}
	return fault.New(fault.Conflict, "HA will not move the guest, because of %s (%s).", answer.Blocking[0].SID, answer.Blocking[0].Cause)
}

// haPatience is how long the HA manager may leave a request untouched. It
// works in rounds of ten seconds, and gives a shutdown a minute by default.
const haPatience = 10 * time.Minute

// await waits until the HA manager has done what was asked.
func await(ctx context.Context, client *proxmox.Client, step plan.Step, guest plan.Target, progress func(string)) error {
	progress(fmt.Sprintf("waiting for the HA manager to act on %s", guest))
	var verdict error
	var tried bool
	idleSince := time.Now()
	err := proxmox.Poll(ctx, func() (bool, error) {
		inventory, err := client.InventorySince(ctx, time.Now())
		if err != nil {
			return false, err
		}
		row, err := inventory.Guest(guest.VMID)
		if err != nil {
			return false, err
		}
		status, err := client.GuestStatus(ctx, row.Ref())
		if fault.Is(err, fault.GuestNotFound) { // it moved between the two reads
			return false, nil
		} else if err != nil {
			return false, err
		}
		moving := status.HA.State == "migrate" || status.HA.State == "relocate"
		busy := moving || status.Lock != ""
		tried = tried || moving
		switch {
		case !busy && row.Node == cmp.Or(wantedNode(step), row.Node) && settled(step, guest, status.Status):
			return true, nil
		case status.HA.State == "error":
			verdict = fault.New(fault.TaskFailed, "The HA manager put %s in the state error; it is %s on node %s.", guest, status.Status, row.Node).
				Fix("Call list_tasks to find the task that failed.")
		case busy:
			idleSince = time.Now()
		case tried && step.Action == plan.GuestMigrate && row.Node == guest.Node: // HA tries once, and reports no error
			verdict = fault.New(fault.TaskFailed, "The HA manager tried to move %s and gave up; it is %s on node %s.", guest, status.Status, row.Node).
				Fix("Call list_tasks to find the task that failed.")
		case time.Since(idleSince) > haPatience:
			verdict = fault.New(fault.OutcomeUnknown, "The HA manager took the request and has not carried it out in %v; %s is %s on node %s.", haPatience, guest, status.Status, row.Node)
		}
		return verdict != nil, nil
	})
	if err != nil {
		return lostTrack(ctx, err)
	}
	return verdict
}
