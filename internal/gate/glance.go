package gate

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

// glanceFor is how long a call stays with its harmless command before it waits as any other does.
const glanceFor = 100 * time.Millisecond

// glance is a lone command that policy proved harmless and allows. Like a read,
// it runs while its record is being written, and nothing of it leaves before
// that record is durable. While the store is failing there are no glances.
type glance struct {
	abandon context.CancelFunc
	started chan struct{}
	handle  plan.Handle
	result  plan.Result
	err     error
}

func (p *proposal) isGlance() bool {
	steps := p.request.Steps
	return !p.Change && len(steps) == 1 && steps[0].Command != nil && steps[0].Harmless && p.verdict.allows()
}

func (g *Gate) beginGlance(step plan.Step) *glance {
	ctx, abandon := context.WithCancel(g.crew.ctx)
	early := &glance{abandon: abandon, started: make(chan struct{})}
	go func() {
		defer close(early.started)
		defer abandon()
		defer func() {
			if p := recover(); p != nil {
				early.err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
			}
		}()
		early.handle, early.result, early.err = g.executor.Start(ctx, step)
	}()
	return early
}

// start stands in for [Executor.Start], once the step has been claimed.
func (e *glance) start(context.Context, plan.Step) (plan.Handle, plan.Result, error) {
	<-e.started
	return e.handle, e.result, e.err
}

// answer gives the caller the outcome of a quick command while its runner is
// still storing it. If a crash loses that outcome, nothing was changed.
func (e *glance) answer(ctx context.Context, r *approval.Request, patience time.Duration) Answer {
	select {
	case <-e.started:
		if e.err == nil && e.handle.ID == "" {
			r.Finish(0, e.result, nil, time.Now().UTC())
			return Answer{Request: r, Whole: true}
		}
	case <-time.After(min(patience, glanceFor)):
	case <-ctx.Done():
	}
	return Answer{Request: r}
}
