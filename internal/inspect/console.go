package inspect

import (
	"context"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

func (i *Inspector) console(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	view, err := i.views.View(op.Console.Cluster)
	if err != nil {
		return plan.Step{}, err
	}
	guest, err := LookUp(ctx, view, op.Console.VMID, scope)
	if err != nil {
		return plan.Step{}, err
	}
	if guest.is(proxmox.Stopped) {
		return plan.Step{}, notRunning(guest)
	}
	if guest.unsure[aspectIdentity] { // its link would be bound to no guest in particular
		return plan.Step{}, fault.New(fault.InvalidArgument, "A console cannot be part of the change that creates or replaces its guest.").
			Fix("Call open_console once the change is done.")
	}
	return plan.Step{
		Summary: "Open the console of " + guest.String(),
		Action:  plan.GuestConsole, Risk: plan.Access, Targets: []plan.Target{guest.Target},
		Console:       &plan.GuestID{Cluster: view.Name(), VMID: guest.VMID},
		Preconditions: guest.Preconditions(),
		Impact:        append(guest.Impact(), plan.Fact{Name: "Policy", Value: "does not see what is typed on a console"}),
	}, nil
}
