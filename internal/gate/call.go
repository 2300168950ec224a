package gate

import (
	"context"
	"encoding/json/jsontext"
	"errors"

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
	// Whole is set if the request has ended and holds its results, so that there is nothing to wait for.
	Whole bool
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
	// recorded is set once a read is on the record, which is before its outcome is known.
	recorded bool
}

// Call takes a tool call as far as it can go without waiting for a person or
// a task. An error means that nothing was changed.
func (g *Gate) Call(ctx context.Context, agent identity.Agent, tool string, arguments jsontext.Value) (answer Answer, err error) {
	t := g.trafficOf(agent)
	l := t.toolCalls
	if len(arguments) > largeArguments {
		l = t.largeCalls
	}
	err = t.serve(ctx, agent, l, func(ctx context.Context) error {
		answer, err = g.call(ctx, &proposal{agent: agent}, tool, arguments)
		return err
	})
	return answer, err
}

func (g *Gate) call(ctx context.Context, p *proposal, tool string, arguments jsontext.Value) (answer Answer, err error) {
	if p.Call, err = g.tools.Decode(tool, arguments); err == nil {
		answer, err = g.propose(ctx, p)
	}
	if err == nil {
		return answer, nil
	}
	refusal := g.explain(impatient(ctx, err))
	record := audit.Record{
		Kind: audit.Call, Agent: p.agent.Name, Tool: tool, Status: approval.Failed,
		DryRun: p.DryRun, Harmless: p.ReadOnly, Error: refusal,
	}
	if p.recorded {
		record.Kind, record.Step, record.Harmless = audit.Finish, 1, true
	}
	if p.undo != nil {
		p.undo.by.sign(&record)
	}
	// What a backend said, even in an error, leaves only on the record.
	if unrecorded := <-g.store.Record(record); unrecorded != nil {
		return Answer{}, unrecorded
	}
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
	if answer, err := g.repeat(p); err != nil || answer.Repeat {
		return answer, err
	}
	switch err := g.prepare(ctx, p, nil); {
	case err != nil:
		return g.repeatOr(p, err)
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
	for _, turn := range []chan struct{}{g.trafficOf(p.agent).creating, g.creating} {
		if !take(ctx, turn) {
			return Answer{}, errOvertaken
		}
		defer func() { <-turn }()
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
			return g.repeatOr(p, err)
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
	result, err := g.look(ctx, step.Step)
	if unrecorded := <-recorded; unrecorded != nil {
		return Answer{}, unrecorded
	}
	p.recorded, step.Status, step.Result = true, approval.Done, result
	return Answer{Request: r, Whole: true}, err
}

// rehearse answers a dry run.
func (g *Gate) rehearse(p *proposal) (Answer, error) {
	if err := g.store.View(func(tx *store.Tx) error { g.settle(tx, p); return nil }); err != nil {
		return Answer{}, err
	}
	return Answer{Request: p.request, DryRun: true, Whole: true}, <-g.store.Record(p.record())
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
