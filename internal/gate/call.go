package gate

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// Answer is what became of a call. A finished read and a dry run are not
// stored, and have no ID.
type Answer struct {
	*approval.Request
	// Repeat is set if the request is an earlier, identical call's.
	Repeat bool
	// DryRun is set if the status is only what the request would have begun as.
	DryRun bool
}

// proposal is a call on its way to being admitted.
type proposal struct {
	plan.Call
	agent       identity.Agent
	fingerprint string
	// undo is set if a person files the call, about an earlier request.
	undo *undo

	request *approval.Request
	// earlierChanges is the agent's count before this call.
	earlierChanges int
	verdict        verdict
}

// leastPatience is how long planning or a read may take, however short an agent's wait is.
const leastPatience = 30 * time.Second

// Call takes a tool call as far as it can go without waiting for a person or
// a task. An error means that nothing was sent and nothing is queued.
func (g *Gate) Call(ctx context.Context, agent identity.Agent, tool string, arguments jsontext.Value) (Answer, error) {
	if err := g.throttle(agent); err != nil {
		return Answer{}, err
	}
	return g.call(ctx, &proposal{agent: agent}, tool, arguments)
}

func (g *Gate) call(ctx context.Context, p *proposal, tool string, arguments jsontext.Value) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, max(p.agent.Wait, leastPatience))
	defer cancel()
	if p.Call, err = g.tools.Decode(tool, arguments); err == nil {
		answer, err = g.propose(ctx, p)
	}
	if err == nil {
		return answer, nil
	}
	refusal := g.explain(impatient(ctx, err))
	// The call is refused whether or not this can be written.
	<-g.store.Record(audit.Record{
		Kind: audit.Call, Agent: p.agent.Name, Tool: tool, Status: approval.Failed,
		DryRun: p.DryRun, Harmless: p.ReadOnly, Error: refusal,
	})
	return Answer{}, refusal
}

// impatient names the cause of an error that is only the end of ctx.
func impatient(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return fault.New(fault.Unreachable, "The backend did not answer in time, and nothing was changed.")
	}
	return err
}

func (g *Gate) propose(ctx context.Context, p *proposal) (Answer, error) {
	// A repeat is recognised before planning, since the first call's effect
	// would make its plan another, or impossible.
	if !p.ReadOnly && !p.DryRun {
		if answer, err := g.repeat(p); err != nil || answer.Repeat {
			return answer, err
		}
	}
	err := g.prepare(ctx, p, nil)
	switch {
	case err != nil && !p.ReadOnly && !p.DryRun:
		// A twin of this call may have taken effect while it was being planned.
		if answer, _ := g.repeat(p); answer.Repeat {
			return answer, nil
		}
		return Answer{}, err
	case err != nil:
		return Answer{}, err
	case len(store.NewGuests(p.request)) > 0:
		return g.replan(ctx, p)
	}
	answer, err := g.conclude(ctx, p)
	if errors.Is(err, errOvertaken) {
		return g.replan(ctx, p)
	}
	return answer, err
}

// errOvertaken says that another call has changed what a plan rested on.
var errOvertaken = fault.New(fault.Busy, "Other calls kept overtaking this one, and nothing was changed.").Fix("Call again.")

// replan plans one call at a time, around the VMIDs that are reserved. Only
// other replicas can then overtake it.
func (g *Gate) replan(ctx context.Context, p *proposal) (answer Answer, err error) {
	select {
	case g.creating <- struct{}{}:
		defer func() { <-g.creating }()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	const tries = 8
	for range tries {
		var reserved []plan.GuestID
		if err := g.store.View(func(tx *store.Tx) error { reserved = tx.Reserved(); return nil }); err != nil {
			return Answer{}, err
		}
		if answer, err = g.repeat(p); err != nil || answer.Repeat {
			return answer, err
		}
		if err = g.prepare(ctx, p, reserved); err != nil {
			return Answer{}, err
		}
		if answer, err = g.conclude(ctx, p); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return answer, err
}

func (g *Gate) conclude(ctx context.Context, p *proposal) (Answer, error) {
	switch steps := p.request.Steps; {
	case p.DryRun:
		return g.rehearse(p)
	case !p.Change && len(steps) == 1 && steps[0].Risk == plan.Read && p.verdict.allows():
		return g.read(ctx, p)
	default:
		return g.admit(ctx, p)
	}
}

// read runs an allowed read while its record is being written, and gives up
// the result only once the record is durable.
func (g *Gate) read(ctx context.Context, p *proposal) (Answer, error) {
	r := p.request
	r.Status = approval.Done
	recorded := g.store.Record(p.record())
	step := &r.Steps[0]
	handle, result, err := g.executor.Start(ctx, step.Step)
	if err == nil && handle.ID != "" {
		result, err = g.executor.Follow(ctx, step.Step, handle, func(string) {})
	}
	if unrecorded := <-recorded; unrecorded != nil {
		return Answer{}, unrecorded
	}
	step.Status, step.Result = approval.Done, result
	return Answer{Request: r}, err
}

// rehearse answers a dry run.
func (g *Gate) rehearse(p *proposal) (Answer, error) {
	if err := g.store.View(func(tx *store.Tx) error { g.settle(tx, p); return nil }); err != nil {
		return Answer{}, err
	}
	return Answer{Request: p.request, DryRun: true}, <-g.store.Record(p.record())
}

// record returns the record of a call that was planned and judged.
func (p *proposal) record() audit.Record {
	r := p.request
	record := about(r, audit.Call)
	record.DryRun, record.Plan, record.Error, record.Grants = p.DryRun, r.Plan(), r.Error, r.Grants
	record.Revision, record.Judgements = p.verdict.revision, p.verdict.judgements
	if p.undo != nil {
		p.undo.by.sign(&record)
	}
	return record
}

// throttle refuses calls past the agent's rate. They are not recorded, or the
// limit would protect nothing.
func (g *Gate) throttle(agent identity.Agent) error {
	if agent.CallsPerSecond == 0 {
		return nil
	}
	limit := rate.Limit(agent.CallsPerSecond)
	known, _ := g.limiters.Load(agent.Name)
	limiter, ok := known.(*rate.Limiter)
	if !ok || limiter.Limit() != limit {
		limiter = rate.NewLimiter(limit, max(1, int(limit)))
		g.limiters.Store(agent.Name, limiter)
	}
	if !limiter.Allow() {
		return fault.New(fault.LimitExceeded, "This agent may make %g calls a second.", agent.CallsPerSecond).Fix("Slow down, and call again.")
	}
	return nil
}
