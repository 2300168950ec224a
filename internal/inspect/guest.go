package inspect

import (
	"context"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Guest is a guest as it will be once the earlier steps of a plan have run.
type Guest struct {
	// Target holds what policy judges, with the cluster's tags.
	plan.Target
	Config proxmox.Config
	// Planned is set if an earlier step creates the guest.
	Planned bool
}

// Ref returns where the guest is.
func (g *Guest) Ref() proxmox.Ref { return proxmox.Ref{Node: g.Node, Type: g.Type, VMID: g.VMID} }

// Preconditions returns what must still be true of the guest when a step runs.
func (g *Guest) Preconditions() []plan.Fact { return nil }

// Impact returns what an approver should know of the guest, whatever the step.
func (g *Guest) Impact() []plan.Fact { return nil }

// LookUp reads a guest afresh, and applies the scope's earlier steps to it.
func LookUp(ctx context.Context, view *proxmox.View, vmid int, scope plan.Scope) (*Guest, error) {
	panic("pending")
}

// Locate says where a guest will be after the scope's earlier steps. It uses
// the inventory alone, which is enough to build a request.
func Locate(ctx context.Context, view *proxmox.View, vmid int, scope plan.Scope) (proxmox.Ref, error) {
	panic("pending")
}

// FreeVMID returns a VMID that no guest has, no open request has reserved and
// no earlier step takes.
func FreeVMID(ctx context.Context, view *proxmox.View, scope plan.Scope) (int, error) {
	panic("pending")
}

// NodeTarget returns a node as policy judges it.
func NodeTarget(ctx context.Context, view *proxmox.View, node string, scope plan.Scope) (plan.Target, error) {
	panic("pending")
}

func (i *Inspector) query(context.Context, plan.Operation) (plan.Step, error) { panic("pending") }
func (i *Inspector) api(context.Context, plan.Operation, plan.Scope) (plan.Step, error) {
	panic("pending")
}
func (i *Inspector) console(context.Context, plan.Operation, plan.Scope) (plan.Step, error) {
	panic("pending")
}
