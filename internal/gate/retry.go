package gate

import (
	"context"
	"time"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

// retryEvery is the pause before the store, or a harmless step, is tried again.
const retryEvery = time.Second

// retryUntil returns the end of a step's retry_for, which its re-check and its tries share.
func retryUntil(step plan.Step) time.Time {
	return time.Now().Add(time.Duration(step.RetryForSeconds) * time.Second)
}

// retry calls try until it returns true, the time is up or the agent cancels.
func (g *Gate) retry(ctx context.Context, id string, until time.Time, try func() bool) {
	for !try() && time.Now().Before(until) && pause(ctx) {
		if now, err := g.load(id); err == nil && (now.Withdrawn || !now.Status.Open()) {
			return
		}
	}
}

// sendUntilAccepted tries a harmless step again and again, as a health check is tried.
func (g *Gate) sendUntilAccepted(ctx context.Context, r *approval.Request, step plan.Step, until time.Time) (*approval.Request, error) {
	var result plan.Result
	var err error
	g.retry(ctx, r.ID, until, func() bool {
		result, err = g.look(ctx, step)
		return err == nil && r.Accepts(r.Current(), result)
	})
	return g.finish(ctx, r, result, err)
}

// look runs a harmless step to its end, and keeps no handle.
func (g *Gate) look(ctx context.Context, step plan.Step) (plan.Result, error) {
	handle, result, err := g.executor.Start(ctx, step)
	if err != nil || handle.ID == "" {
		return result, err
	}
	return g.executor.Follow(ctx, step, handle, func(string) {})
}

// pause reports whether ctx outlived it.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryEvery):
		return true
	}
}
