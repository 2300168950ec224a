package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/store"
)

var errClaimed = errors.New("another runner has the step")

// recheckAndClaim reads the current step's targets again and judges it again.
// It returns the request with that step claimed, or ended. After the last vote
// it checks the whole plan, so that none of it starts unless all of it holds.
func (g *Gate) recheckAndClaim(ctx context.Context, r *approval.Request, steps []plan.Step, until time.Time) (*approval.Request, error) {
	i := r.Current()
	shown := steps[i : i+1]
	if i == 0 {
		shown = steps
	}
	var fresh []plan.Step
	var refusal *fault.Error
	g.retry(ctx, r.ID, until, func() bool {
		fresh, refusal = g.inspectAgain(ctx, r, shown)
		return refusal == nil || g.crew.isDraining()
	})
	if g.crew.isDraining() {
		return nil, errDraining
	}
	agent, known := g.directory.Agent(r.Agent)
	var v verdict
	if !known {
		refusal = fault.New(fault.PolicyDenied, "The agent %s is no longer configured.", r.Agent)
	} else if refusal == nil {
		if err := g.store.View(func(tx *store.Tx) error { nameCreators(tx, r.Agent, fresh); return nil }); err != nil {
			return nil, err
		}
		v = g.judge(ctx, agent, r, i, fresh)
		refusal = v.refusal
	}
	return g.update(r.ID, func(tx *store.Tx, r *approval.Request) error {
		if r.Status != approval.Running || r.Steps[i].Status != approval.Waiting {
			return errClaimed
		}
		if r.Expire(tx.Now) {
			return nil
		}
		if refusal == nil {
			r.Owner = agent.Owner
			refusal = g.shortfall(tx, agent, r, v)
		}
		if refusal == nil {
			r.Steps[i].Harmless = v.harmless(len(r.Steps))[i]
			return g.claim(tx, r, i, v)
		}
		r.Denials = v.denials
		r.End(refusal, tx.Now)
		record := about(r, audit.Recheck)
		record.Step, record.Revision, record.Judgements, record.Error = i+1, v.revision, v.judgements, refusal
		tx.Record(record)
		return nil
	})
}

// gone holds the codes which say that the world has moved on, and not that it cannot be seen.
var gone = []fault.Code{fault.GuestNotFound, fault.NotFound, fault.Conflict, fault.InvalidArgument, fault.Unsupported, fault.HostKeyUnknown}

// inspectAgain returns the steps as they would be planned now, unless one has drifted.
func (g *Gate) inspectAgain(ctx context.Context, r *approval.Request, shown []plan.Step) ([]plan.Step, *fault.Error) {
	scope := plan.Scope{Since: time.Now()}
	for n, step := range shown {
		fresh, err := g.inspector.Inspect(ctx, step.Operation, scope)
		if err == nil {
			if drift := plan.Drift(step, fresh); drift != "" {
				err = fault.New(fault.Stale, "The target changed after the request was made: %s.", drift)
			}
		} else if cause := fault.From(err); slices.Contains(gone, cause.Code) {
			err = fault.New(fault.Stale, "The target changed after the request was made. %s", cause.Message)
		}
		if err != nil && ctx.Err() != nil {
			return nil, fault.From(err)
		} else if err != nil {
			return nil, g.explain(atStep(r, r.Current()+n, err))
		}
		scope.Earlier = append(scope.Earlier, fresh)
	}
	return scope.Earlier, nil
}

// shortfall says why steps that policy does not deny may still not start.
func (g *Gate) shortfall(tx *store.Tx, agent identity.Agent, r *approval.Request, v verdict) *fault.Error {
	changes := slices.ContainsFunc(v.judgements, func(j audit.Judgement) bool { return !isRead(j) })
	if refusal := frozen(tx, r.Agent); refusal != nil && changes {
		return refusal
	}
	if len(v.unprotected(r)) > 0 {
		return fault.New(fault.Stale, "Policy now asks for a snapshot first, which this request does not take.")
	}
	if len(r.Grants) > 0 {
		used, covered := g.grantsFor(tx, agent, v)
		if !covered {
			return fault.New(fault.Stale, "The grant under which this request ran has ended, or no longer covers what policy asks for.")
		}
		// A newer grant may have taken an older one's place.
		r.Grants = append(r.Grants, slices.DeleteFunc(used, func(id string) bool { return slices.Contains(r.Grants, id) })...)
		return nil
	}
	quorum := r.Quorum(g.directory.People())
	for _, review := range v.reviews() {
		if missing := quorum.Missing(review); missing > 0 {
			return fault.New(fault.Stale, "Rule %s now asks for %d more approval(s) than were given.", review.Rule, missing)
		}
	}
	return nil
}
