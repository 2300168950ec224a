package gate

import (
	"context"
	"encoding/json/jsontext"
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

// launch runs a request that may run, unless this process already does.
func (g *Gate) launch(id string) {
	if g.crew.enlist(id) {
		go g.run(id, nil, nil)
	}
}

// starter is [Executor.Start], or a wait for the one that a glance has begun.
type starter func(context.Context, plan.Step) (plan.Handle, plan.Result, error)

// run takes a request through its steps. admitted and first are set if its first
// step is already claimed for this goroutine. Where run gives up, [Gate.Run] starts it anew.
func (g *Gate) run(id string, admitted *approval.Request, first starter) {
	defer g.crew.dismiss(id)
	defer func() {
		if p := recover(); p != nil {
			g.log.Error("a request's runner panicked", "request", id, "panic", p, "stack", string(debug.Stack()))
			g.giveUp(id)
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
		r, err = g.send(ctx, r, steps[0], first, retryUntil(steps[0]))
	}
	// A replica that was paused may find that another has taken the request over.
	for err == nil && r.Status == approval.Running && (r.Runner == "" || r.Runner == g.process) {
		r, err = g.advance(ctx, r, steps)
	}
}

// giveUp ends a request whose runner panicked, as its next runner would too.
func (g *Gate) giveUp(id string) {
	_, _ = g.persist(g.crew.ctx, id, func(tx *store.Tx, r *approval.Request) error {
		switch i := r.Current(); {
		case r.Status != approval.Running:
			return errNoChange
		case r.Steps[i].Status == approval.Running:
			r.Finish(i, plan.Result{}, lostTrack(r.Steps[i]), tx.Now)
		default:
			r.End(fault.New(fault.Internal, "Interlock hit an internal error."), tx.Now)
		}
		return nil
	})
}

func lostTrack(step approval.Step) *fault.Error {
	return fault.New(fault.OutcomeUnknown, "Interlock lost track of this step: %s.", step.Summary)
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
	until := retryUntil(steps[i])
	r, err := g.recheckAndClaim(ctx, r, steps, until)
	if err != nil || r.Status != approval.Running {
		return r, err
	}
	return g.send(ctx, r, steps[i], g.executor.Start, until)
}

// claim takes a step for this process, and records that it is about to be sent.
func (g *Gate) claim(tx *store.Tx, r *approval.Request, i int, recheck verdict) error {
	if !r.Claim(i, g.process, tx.Now) {
		return errClaimed
	}
	g.signOn(tx)
	noteChange(tx, r, r.Steps[i])
	record := about(r, audit.Start)
	record.Step, record.Revision, record.Judgements = i+1, recheck.revision, recheck.judgements
	record.Grants = r.Grants
	tx.Record(record)
	return nil
}

// send is the one place where an effect is caused. Its caller has just claimed the step.
func (g *Gate) send(ctx context.Context, r *approval.Request, step plan.Step, start starter, until time.Time) (*approval.Request, error) {
	if step.RetryForSeconds > 0 && r.Steps[r.Current()].Harmless {
		return g.sendUntilAccepted(ctx, r, step, until)
	}
	handle, result, err := start(ctx, step)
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

// finish records how the current step ended.
func (g *Gate) finish(ctx context.Context, r *approval.Request, result plan.Result, err error) (*approval.Request, error) {
	i := r.Current()
	failure := g.failureOf(r, result, err)
	if len(result.Data) > 0 && !result.Data.IsValid(jsontext.AllowInvalidUTF8(true)) {
		// The store would refuse it for ever, and the outcome with it.
		result.Data = jsontext.Value(`{"note":"The answer is withheld, because it is not valid JSON."}`)
	}
	var closed time.Time
	return g.persist(ctx, r.ID, func(tx *store.Tx, r *approval.Request) error {
		record := about(r, audit.Finish)
		record.Step, record.Status, record.Error = i+1, approval.StatusOf(failure), failure
		record.Outcome = approval.OutcomeOf(result)
		switch step := r.Steps[i]; {
		case step.Status == approval.Running:
			closed = tx.Now
			r.Finish(i, result, failure, tx.Now)
			tx.SaveResult(r.ID, i, result)
			noteCreation(tx, r, r.Steps[i])
			noteLink(tx, r, i, result.Link)
		case step.EndedAt.Equal(closed):
			return nil // an earlier try was committed, though the store could not say so
		case record.Status == approval.Unknown:
			return nil // it adds nothing to what another runner has recorded
		default:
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
		err = lostTrack(r.Steps[i])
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
