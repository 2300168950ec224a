package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// retryEvery is the pause before the store, or a harmless step, is tried again.
const retryEvery = time.Second

// launch runs a request that may run, unless this process already does.
func (g *Gate) launch(id string) {
	if g.crew.enlist(id) {
		go g.run(id, nil)
	}
}

// run takes a request through its steps. admitted is set if its first step
// is already claimed for this goroutine. Where run gives up, [Gate.Run] starts it anew.
func (g *Gate) run(id string, admitted *approval.Request) {
	defer g.crew.dismiss(id)
	defer func() {
		if p := recover(); p != nil {
			g.log.Error("a request's runner panicked", "request", id, "panic", p, "stack", string(debug.Stack()))
		}
	}()
	ctx, r := g.crew.ctx, admitted
	var err error
	if r == nil {
		r, err = g.load(id, (*store.Tx).LoadSecrets)
	}
	if err != nil {
		return
	}
	steps := r.Plan() // with their secrets, which r will lack once it is read again
	if admitted != nil {
		r, err = g.send(ctx, r, steps[0])
	}
	for err == nil && r.Status == approval.Running {
		r, err = g.advance(ctx, r, steps)
	}
}

var errDraining = errors.New("shutting down")

// advance sees the current step to its end.
func (g *Gate) advance(ctx context.Context, r *approval.Request, steps []plan.Step) (*approval.Request, error) {
	i := r.Current()
	switch step := r.Steps[i]; {
	case step.Status == approval.Running && step.Handle.ID != "":
		return g.follow(ctx, r, steps[i], step.Handle)
	case step.Status == approval.Running:
		return g.finish(ctx, r, plan.Result{}, fault.New(fault.OutcomeUnknown, "Interlock stopped while this step was being sent or run: %s.", step.Summary))
	case g.crew.isDraining():
		return nil, errDraining
	}
	r, err := g.recheckAndClaim(ctx, r, steps)
	if err != nil || r.Status != approval.Running {
		return r, err
	}
	return g.send(ctx, r, steps[i])
}

// claim takes a step for this process, and records that it is about to be sent.
func (g *Gate) claim(tx *store.Tx, r *approval.Request, i int, recheck verdict) bool {
	if !r.Claim(i, g.process, tx.Now) {
		return false
	}
	noteChange(tx, r, r.Steps[i])
	record := about(r, audit.Start)
	record.Step, record.Revision, record.Judgements = i+1, recheck.revision, recheck.judgements
	tx.Record(record)
	return true
}

// send is the one place where an effect is caused. Its caller has just claimed the step.
func (g *Gate) send(ctx context.Context, r *approval.Request, step plan.Step) (*approval.Request, error) {
	if step.RetryForSeconds > 0 && r.Steps[r.Current()].Harmless {
		return g.sendUntilAccepted(ctx, r, step)
	}
	handle, result, err := g.executor.Start(ctx, step)
	if err != nil || handle.ID == "" {
		return g.finish(ctx, r, result, err)
	}
	i := r.Current()
	_, err = g.persist(ctx, r.ID, func(_ *store.Tx, r *approval.Request) error {
		r.Steps[i].Handle = handle
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g.follow(ctx, r, step, handle)
}

func (g *Gate) follow(ctx context.Context, r *approval.Request, step plan.Step, handle plan.Handle) (*approval.Request, error) {
	defer g.crew.report(r.ID, "")
	result, err := g.executor.Follow(ctx, step, handle, func(progress string) { g.crew.report(r.ID, progress) })
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return g.finish(ctx, r, result, err)
}

// sendUntilAccepted tries a harmless step again and again, as a health check is tried.
func (g *Gate) sendUntilAccepted(ctx context.Context, r *approval.Request, step plan.Step) (*approval.Request, error) {
	var result plan.Result
	var err error
	g.retry(ctx, r, step, func() bool {
		var handle plan.Handle
		if handle, result, err = g.executor.Start(ctx, step); err == nil && handle.ID != "" {
			result, err = g.executor.Follow(ctx, step, handle, func(string) {})
		}
		return err == nil && r.Accepts(r.Current(), result)
	})
	return g.finish(ctx, r, result, err)
}

// retry calls try until it succeeds, the step's retry_for is over or the agent cancels.
func (g *Gate) retry(ctx context.Context, r *approval.Request, step plan.Step, try func() bool) {
	deadline := time.Now().Add(time.Duration(step.RetryForSeconds) * time.Second)
	for !try() && time.Now().Before(deadline) && pause(ctx) {
		if now, err := g.load(r.ID); err == nil && (now.Withdrawn || !now.Status.Open()) {
			return
		}
	}
}

// finish records how the current step ended.
func (g *Gate) finish(ctx context.Context, r *approval.Request, result plan.Result, err error) (*approval.Request, error) {
	i := r.Current()
	failure := g.failureOf(r, result, err)
	return g.persist(ctx, r.ID, func(tx *store.Tx, r *approval.Request) error {
		record := about(r, audit.Finish)
		record.Step, record.Status, record.Error = i+1, approval.StatusOf(failure), failure
		record.Outcome = approval.OutcomeOf(result)
		if r.Steps[i].Status == approval.Running {
			r.Finish(i, result, failure, tx.Now)
			tx.SaveResult(r.ID, i, result)
			noteCreation(tx, r, r.Steps[i])
		} else {
			record.Note = "This outcome came after the step had been closed."
		}
		tx.Record(record)
		return nil
	})
}

// failureOf says why the current step failed, or returns nil. An error that
// the executor did not class may have come after the effect.
func (g *Gate) failureOf(r *approval.Request, result plan.Result, err error) *fault.Error {
	i := r.Current()
	switch _, classed := errors.AsType[*fault.Error](err); {
	case err == nil && r.Accepts(i, result):
		return nil
	case err == nil && result.ExitCode != nil:
		err = fault.New(fault.CommandFailed, "The command exited with code %d.", *result.ExitCode)
	case err == nil:
		err = fault.New(fault.CommandFailed, "The command was ended by signal %s.", result.Signal)
	case !classed:
		g.log.Error("a step broke off", "request", r.ID, "step", i+1, "error", err)
		err = fault.New(fault.OutcomeUnknown, "Interlock lost track of this step: %s.", r.Steps[i].Summary)
	}
	return fault.From(atStep(r, i, err))
}

// atStep names the step at which an error arose, where there are several.
func atStep(r *approval.Request, i int, err error) error {
	if len(r.Steps) == 1 {
		return err
	}
	return prefixed(fmt.Sprintf("Step %d of %d: ", i+1, len(r.Steps)), err)
}

// persist is update for what has already happened, and so must not be dropped
// because the store is down for a while.
func (g *Gate) persist(ctx context.Context, id string, change func(*store.Tx, *approval.Request) error) (*approval.Request, error) {
	for {
		r, err := g.update(id, change)
		if !fault.Is(err, fault.StoreUnavailable) || !pause(ctx) {
			return r, err
		}
	}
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
