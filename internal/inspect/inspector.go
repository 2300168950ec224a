// Package inspect turns an operation into a step: it gives it an action and a
// risk, looks up what it touches, and refuses what cannot work. It only reads.
package inspect

import (
	"context"
	"errors"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

// Inspector inspects operations. It is safe for concurrent use.
type Inspector struct {
	views proxmox.Views
	hosts *ssh.Hosts
}

// New returns an inspector for the clusters and hosts.
func New(views proxmox.Views, hosts *ssh.Hosts) *Inspector {
	return &Inspector{views: views, hosts: hosts}
}

// Inspect returns the step that op would be, once the scope's earlier steps
// have run. Inspecting that step's operation again is the re-check: if nothing
// has changed but what those steps did, [plan.Drift] finds no difference.
func (i *Inspector) Inspect(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	switch {
	case op.Query != nil:
		return i.query(ctx, op, scope)
	case op.API != nil:
		return i.api(ctx, op, scope)
	case op.Command != nil:
		return i.command(ctx, op, scope)
	case op.File != nil:
		return i.file(ctx, op, scope)
	case op.Console != nil:
		return i.console(ctx, op, scope)
	default:
		return plan.Step{}, errors.New("inspect: the operation is empty")
	}
}
