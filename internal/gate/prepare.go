package gate

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// prepare plans and judges a call. If a review asks for snapshots, it does so
// again with those in front, so that they are shown and judged like any step.
func (g *Gate) prepare(ctx context.Context, p *proposal, reserved []plan.GuestID) error {
	name := snapshotName(time.Now())
	var snapshots []plan.Draft
	var protected []plan.GuestID
	for {
		err := g.planAndJudge(ctx, p, slices.Concat(snapshots, p.Drafts), reserved)
		if err != nil && len(snapshots) > 0 {
			return prefixed("Policy asks for a snapshot first. ", err)
		} else if err != nil {
			return err
		}
		for i := range snapshots {
			p.request.Steps[i].Snapshot = name
		}
		if err := p.check(p.request.Steps[len(snapshots):]); err != nil {
			return err
		}
		// The longer plan may be asked for more snapshots than the first was.
		guests := slices.DeleteFunc(p.verdict.unprotected(p.request), func(id plan.GuestID) bool { return slices.Contains(protected, id) })
		if len(guests) == 0 {
			return nil
		}
		for _, guest := range guests {
			drafts, err := g.draftSnapshot(guest, name)
			if err != nil {
				return err
			}
			snapshots, protected = append(snapshots, drafts...), append(protected, guest)
		}
	}
}

func (g *Gate) draftSnapshot(guest plan.GuestID, name string) ([]plan.Draft, error) {
	arguments, err := json.Marshal(snapshotOf{GuestID: guest, Name: name})
	if err != nil {
		return nil, err
	}
	call, err := g.tools.Decode("create_snapshot", arguments)
	return call.Drafts, err
}

// snapshotOf is the arguments of the tools that take, restore and delete a snapshot.
type snapshotOf struct {
	plan.GuestID
	Name string `json:"name"`
}

func snapshotName(now time.Time) string {
	return fmt.Sprintf("interlock_%s_%03d", now.UTC().Format("20060102_150405"), now.UnixMilli()%1000)
}

// planAndJudge looks at a file only once policy has not refused it by name, so
// that a denied call neither enters the machine nor learns what is in it.
func (g *Gate) planAndJudge(ctx context.Context, p *proposal, drafts []plan.Draft, reserved []plan.GuestID) error {
	scope := plan.Scope{Reserved: reserved, Blind: true}
	if !p.ReadOnly {
		scope.Since = time.Now()
	}
	if err := g.planIn(ctx, p, drafts, scope); err != nil {
		return err
	}
	hasFile := slices.ContainsFunc(p.request.Steps, func(s approval.Step) bool { return s.File != nil })
	if hasFile && p.verdict.refusal == nil {
		scope.Blind = false
		return g.planIn(ctx, p, drafts, scope)
	}
	return nil
}

func (g *Gate) planIn(ctx context.Context, p *proposal, drafts []plan.Draft, scope plan.Scope) error {
	added := len(drafts) - len(p.Drafts)
	for i, draft := range drafts {
		step, err := g.build(ctx, draft, scope)
		if err != nil && p.Change && i >= added {
			return inStep(i-added, err)
		} else if err != nil {
			return err
		}
		scope.Earlier = append(scope.Earlier, step)
	}
	err := g.store.View(func(tx *store.Tx) error {
		p.earlierChanges = recentChanges(tx, p.agent.Name)
		nameCreators(tx, p.agent.Name, scope.Earlier)
		return nil
	})
	if err != nil {
		return err
	}
	p.request = &approval.Request{Agent: p.agent.Name, Owner: p.agent.Owner, Tool: p.Tool, Reason: p.Reason, Change: p.Change}
	for _, step := range scope.Earlier {
		// A guess that judging corrects. It is right for the calls whose speed matters.
		harmless := step.Risk == plan.Read || step.Command != nil || step.Action == plan.FileRead
		p.request.Steps = append(p.request.Steps, approval.Step{Step: step, Status: approval.Waiting, Harmless: harmless})
	}
	g.judgeProposal(ctx, p)
	return nil
}

func (g *Gate) build(ctx context.Context, draft plan.Draft, scope plan.Scope) (plan.Step, error) {
	operation, err := draft.Build(ctx, scope)
	if err != nil {
		return plan.Step{}, err
	}
	step, err := g.inspector.Inspect(ctx, operation, scope)
	step.Tolerance = draft.Tolerance
	return step, err
}

// check refuses what could be seen to be wrong with the steps that were asked for only after judging.
func (p *proposal) check(asked []approval.Step) error {
	for i, step := range asked {
		if step.RetryForSeconds > 0 && !step.Harmless && p.verdict.refusal == nil {
			return inStep(i, fault.New(fault.InvalidArgument, "retry_for is only for a read or a command that is proved harmless, since anything else runs at most once."))
		}
	}
	if p.undo != nil {
		return p.undo.check(asked)
	}
	return nil
}

func inStep(i int, err error) error { return prefixed(fmt.Sprintf("Step %d: ", i+1), err) }

// prefixed says where a fault arose. Other errors are for the log, and pass unchanged.
func prefixed(prefix string, err error) error {
	cause := *fault.From(err)
	if cause.Code == fault.Internal {
		return err
	}
	cause.Message = prefix + cause.Message
	return &cause
}
