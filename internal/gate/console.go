package gate

import (
	"context"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// A console's link is made by its step, spent by a person's click, and then
// connected by that person's browser. Each happens once, on any replica.

const (
	// connectWithin is how long a browser has between the click and its connection.
	connectWithin = time.Minute
	// recallLinkFor is how long a link can still say why it no longer works.
	recallLinkFor = 24 * time.Hour
)

const links store.Table[Link] = "console_links"

// Link is a way into a guest's console, and what has become of it.
type Link struct {
	plan.Link
	Request string `json:"request"`
	// Step is the index of the step that made it.
	Step      int       `json:"step"`
	SpentBy   string    `json:"spent_by,omitzero"`
	SpentAt   time.Time `json:"spent_at,omitzero"`
	Connected bool      `json:"connected,omitzero"`
	// Ending says why its session ended.
	Ending string `json:"ending,omitzero"`
}

// Dead says why the link cannot be spent, or returns nil.
func (l Link) Dead(now time.Time) *fault.Error {
	const askAgain = "The agent can call open_console again to ask for another."
	switch {
	case l.SpentBy != "":
		return fault.New(fault.TooLate, "This link works once, and %s has used it.", l.SpentBy).Fix(askAgain)
	case !now.Before(l.ExpiresAt):
		return fault.New(fault.TooLate, "This link has expired.").Fix(askAgain)
	}
	return nil
}

// Unconnectable says why the person's browser may not connect, or returns nil.
func (l Link) Unconnectable(person identity.Person, now time.Time) *fault.Error {
	if l.Connected || l.SpentBy != person.Name || now.Sub(l.SpentAt) > connectWithin {
		return fault.New(fault.TooLate, "A console connects once, right after the click that opens it.")
	}
	return nil
}

func (l Link) put(tx *store.Tx) { links.PutUntil(tx, l.ID, l, tx.Now.Add(recallLinkFor)) }

// noteLink makes the link in a step's result work.
func noteLink(tx *store.Tx, r *approval.Request, i int, link plan.Link) {
	if link.ID != "" {
		r.Steps[i].Link = link.ID
		Link{Link: link, Request: r.ID, Step: i}.put(tx)
	}
}

// holdsDeadLink reports whether a request's result is a link that is of no more use.
func holdsDeadLink(tx *store.Tx, r *approval.Request) bool {
	if r.Change || r.Steps[len(r.Steps)-1].Link == "" { // a change's other steps must not run again for its sake
		return false
	}
	link, _ := links.Get(tx, r.Steps[len(r.Steps)-1].Link)
	return link.Dead(tx.Now) != nil
}

// Link returns a link and its request, to a person who may open it. It changes nothing.
func (g *Gate) Link(by Actor, id string) (link Link, r *approval.Request, err error) {
	err = g.store.View(func(tx *store.Tx) error {
		if link, _ = links.Get(tx, id); link.Request != "" {
			r = tx.Request(link.Request)
		}
		if r == nil {
			return fault.New(fault.NotFound, "There is no such console link.").Fix("The agent can call open_console to ask for one.")
		}
		if !g.mayOpen(by.Person, r) {
			return fault.New(fault.Forbidden, "Only the owner of %s or a person who approved its request may open this console.", r.Agent)
		}
		return nil
	})
	return link, r, err
}

// mayOpen reports whether the person is, as of now, the agent's owner or one of the request's approvers.
func (g *Gate) mayOpen(person identity.Person, r *approval.Request) bool {
	if now, known := g.directory.People()[person.Name]; !known || now.Credential != person.Credential {
		return false
	}
	agent, _ := g.directory.Agent(r.Agent)
	return agent.Owner == person.Name || slices.ContainsFunc(r.Votes, func(v approval.Vote) bool {
		return v.Person == person.Name && v.Decision == approval.Approve
	})
}

// SpendLink is a person's click. If the re-check passes, the link is theirs to
// connect and nobody's to spend again. If not, it stays as it was.
func (g *Gate) SpendLink(ctx context.Context, by Actor, id string) error {
	link, r, err := g.Link(by, id)
	if err != nil {
		return err
	}
	_, err = g.advanceLink(ctx, by, r, link, audit.ConsoleClick, func(link *Link, now time.Time) *fault.Error {
		dead := link.Dead(now)
		link.SpentBy, link.SpentAt = by.Person.Name, now
		return dead
	})
	return err
}

// linkMove takes a link to its next state. If it says why it is too late, the change is dropped.
type linkMove func(link *Link, now time.Time) *fault.Error

// advanceLink re-checks a link's step as if it were about to run. Then, in one
// transaction, it makes a move and records it as kind, or records why it may not.
func (g *Gate) advanceLink(ctx context.Context, by Actor, r *approval.Request, link Link, kind audit.Kind, move linkMove) (Link, error) {
	agent, v, refusal := g.recheckLink(ctx, r, link.Step)
	err := g.store.Update(func(tx *store.Tx) error {
		link, _ = links.Get(tx, link.ID)
		if late := move(&link, tx.Now); late != nil {
			return late
		}
		if refusal == nil {
			r.Owner = agent.Owner
			refusal = g.shortfall(tx, agent, r, v)
		}
		record := linkRecord(by, r, link, kind)
		record.Revision, record.Judgements, record.Error = v.revision, v.judgements, refusal
		if refusal == nil {
			link.put(tx)
		} else {
			record.Kind = audit.Recheck
		}
		tx.Record(record)
		return nil
	})
	if err == nil && refusal != nil {
		return link, refusal
	}
	return link, err
}

func (g *Gate) recheckLink(ctx context.Context, r *approval.Request, i int) (identity.Agent, verdict, *fault.Error) {
	agent, known := g.directory.Agent(r.Agent)
	if !known {
		return agent, verdict{}, fault.New(fault.PolicyDenied, "The agent %s is no longer configured.", r.Agent)
	}
	alone := &approval.Request{Steps: r.Steps[i : i+1]}
	fresh, refusal := g.inspectAgain(ctx, alone, alone.Plan())
	if refusal != nil {
		return agent, verdict{}, refusal
	}
	if err := g.store.View(func(tx *store.Tx) error { nameCreators(tx, r.Agent, fresh); return nil }); err != nil {
		return agent, verdict{}, g.explain(err)
	}
	v := g.judge(ctx, agent, r, i, fresh)
	return agent, v, v.refusal
}

func linkRecord(by Actor, r *approval.Request, link Link, kind audit.Kind) audit.Record {
	record := about(r, kind)
	by.sign(&record)
	record.Step = link.Step + 1
	return record
}
