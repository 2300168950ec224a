// Package execute runs steps. It is the only code that causes an effect, and
// it sends each effect at most once.
package execute

import (
	"context"
	"encoding/json/jsontext"
	"errors"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

// Queries answers named reads.
type Queries interface {
	// Query returns a JSON object.
	Query(context.Context, plan.Query) (jsontext.Value, error)
}

// Consoles opens guests' consoles.
type Consoles interface {
	Open(context.Context, plan.Step) (plan.Result, error)
}

// Executor runs steps. It is safe for concurrent use.
type Executor struct {
	clusters *proxmox.Clusters
	hosts    *ssh.Hosts
	queries  Queries
	consoles Consoles
}

// New returns an executor.
func New(clusters *proxmox.Clusters, hosts *ssh.Hosts, queries Queries, consoles Consoles) *Executor {
	return &Executor{clusters: clusters, hosts: hosts, queries: queries, consoles: consoles}
}

// Start sends a step. A zero handle means that it has finished; with any other,
// [Executor.Follow] gives the outcome.
func (e *Executor) Start(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	switch {
	case step.Query != nil:
		data, err := e.queries.Query(ctx, *step.Query)
		return plan.Handle{}, plan.Result{Data: data}, err
	case step.API != nil:
		return e.startAPI(ctx, step)
	case step.Command != nil:
		return e.startCommand(ctx, step)
	case step.File != nil:
		result, err := e.file(ctx, step)
		return plan.Handle{}, result, err
	case step.Console != nil:
		result, err := e.consoles.Open(ctx, step)
		return plan.Handle{}, result, err
	default:
		return plan.Handle{}, plan.Result{}, errors.New("execute: the step has no operation")
	}
}

// Follow waits for a started step to end, and tells progress how it is going.
// It causes no effect, so it can be called again after a restart.
func (e *Executor) Follow(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	if step.Command != nil {
		return e.followCommand(ctx, step, handle, progress)
	}
	return e.followAPI(ctx, step, handle, progress)
}
