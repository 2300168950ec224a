package gate

import (
	"context"
	"slices"
	"uuid"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// admit stores a request as denied, parked or running. One that may run has
// its first step claimed in the same commit, since it was inspected a moment ago.
func (g *Gate) admit(ctx context.Context, p *proposal) (Answer, error) {
	r := p.request
	r.ID, r.Fingerprint = uuid.NewV7().String(), g.fingerprint(p)
	if p.undo != nil {
		r.FiledBy, r.Remedies = p.undo.by.Person.Name, p.undo.of.ID
	}
	if !g.crew.enlist(r.ID) {
		return Answer{}, fault.New(fault.StoreUnavailable, "Interlock is shutting down.")
	}
	answer, running, counted := Answer{Request: r}, &g.trafficOf(p.agent).running, false
	done := func() {
		if counted {
			running.Add(-1)
		}
	}
	var early *glance
	start := g.executor.Start
	if p.isGlance() && running.Load() < maxRunning && !g.store.Failing() {
		early = g.beginGlance(r.Steps[0].Step)
		start = early.start
	}
	err := g.store.Update(func(tx *store.Tx) error {
		if earlier := g.recall(tx, p); earlier != nil {
			answer = rejoin(tx, p, earlier)
			return nil
		}
		if err := g.enter(ctx, tx, p); err != nil {
			return err
		}
		if counted = r.Status == approval.Running; counted && running.Add(1) > maxRunning {
			return fault.New(fault.LimitExceeded, "This agent already has %d requests running, which is its limit.", maxRunning).Fix(slowDown)
		}
		return nil
	})
	if err != nil || !counted {
		if early != nil {
			early.abandon()
		}
		done()
		g.crew.dismiss(r.ID)
		return answer, err
	}
	runner := *r
	runner.Steps = slices.Clone(r.Steps)
	go func() {
		defer done()
		g.run(runner.ID, &runner, start)
	}()
	if early != nil {
		return early.answer(ctx, r, p.agent.Wait), nil
	}
	return answer, nil
}

// enter makes the checks that must not race with other calls, and stores the request.
func (g *Gate) enter(ctx context.Context, tx *store.Tx, p *proposal) error {
	r := p.request
	if wanted := store.NewGuests(r); len(wanted) > 0 {
		if slices.ContainsFunc(tx.Reserved(), func(taken plan.GuestID) bool { return slices.Contains(wanted, taken) }) {
			return errOvertaken
		}
	}
	if changes := recentChanges(tx, r.Agent); changes != p.earlierChanges && !r.Harmless() && p.verdict.refusal == nil {
		p.earlierChanges = changes
		if g.judgeProposal(ctx, p); len(p.verdict.unprotected(r)) > 0 {
			return errOvertaken
		}
	}
	g.settle(tx, p)
	if p.undo == nil && r.Status == approval.Pending && tx.Pending(r.Agent) >= p.agent.MaxPending {
		return fault.New(fault.LimitExceeded, "This agent already has %d requests pending, which is its limit.", p.agent.MaxPending)
	}
	if p.undo == nil {
		r.AttendedUntil = attendedUntil(p.agent, tx.Now)
	}
	markStepsThatRan(tx, r)
	tx.Record(p.record())
	if r.Status == approval.Running {
		countChanges(tx, r.Agent, p.verdict.unapproved(r))
		if err := g.claim(tx, r, 0, verdict{}); err != nil {
			return err
		}
	}
	rememberCall(tx, r)
	tx.AddRequest(r)
	return nil
}

// settle gives a request its first status. It writes nothing.
func (g *Gate) settle(tx *store.Tx, p *proposal) {
	r := p.request
	r.CreatedAt, r.Denials = tx.Now, p.verdict.denials
	if refusal := p.verdict.refusal; refusal != nil {
		r.End(refusal, tx.Now)
		return
	}
	if refusal := frozen(tx, r.Agent); refusal != nil && !r.Harmless() {
		r.End(refusal, tx.Now)
		return
	}
	var covered bool
	if r.Grants, covered = g.grantsFor(tx, p.agent, p.verdict); covered {
		r.Status = approval.Running
		return
	}
	reviews := p.verdict.reviews()
	if refusal := r.Quorum(g.directory.People()).Unsatisfiable(reviews); refusal != nil {
		r.Denials = (&approval.Request{Reviews: reviews}).Rules()
		r.End(refusal, tx.Now)
		return
	}
	r.Park(reviews, tx.Now)
}
