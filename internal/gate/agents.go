package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// This file holds what an agent may do with its own requests. None of it is a vote.

// progressEvery is the longest that a waiting agent goes without news.
const progressEvery = 5 * time.Second

// attendedUntil allows for the pause between one wait and the next.
func attendedUntil(agent identity.Agent, now time.Time) time.Time {
	return now.Add(agent.Wait + 30*time.Second)
}

// Wait returns the agent's request, with its results, once it has ended or the
// time is up. Until then it calls news at once, on each change and every few seconds.
func (g *Gate) Wait(ctx context.Context, agent identity.Agent, id string, until time.Time, news func(*approval.Request)) (*approval.Request, error) {
	changed, stop := g.store.Watch(id)
	defer stop()
	timeUp, tick := time.After(time.Until(until)), time.Tick(progressEvery)
	last := !time.Now().Before(until)
	r, err := g.own(agent, id, last)
	for err == nil && !last && r.Status.Open() {
		news(r)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-timeUp:
			last = true
		case <-changed:
		case <-tick:
			if _, known := g.directory.Agent(agent.Name); known {
				continue
			}
		}
		r, err = g.own(agent, id, last)
	}
	if err == nil && ctx.Err() == nil {
		g.noteDelivery(r)
	}
	return r, err
}

// own returns one of the agent's requests. Another's does not exist for it.
// Results are unsealed only once it has ended, or for the last look.
func (g *Gate) own(agent identity.Agent, id string, last bool) (*approval.Request, error) {
	r, err := g.load(id, func(tx *store.Tx, r *approval.Request) {
		if last || !r.Status.Open() {
			tx.LoadResults(r)
		}
	})
	if _, known := g.directory.Agent(agent.Name); err == nil && (!known || r.Agent != agent.Name) {
		return nil, notFound()
	}
	return r, err
}

// noteDelivery starts the time in which a repeat still gets this outcome. The
// reply does not wait for it: if it is lost, that time is only longer.
func (g *Gate) noteDelivery(r *approval.Request) {
	if !ran(r) {
		return
	}
	id := r.ID
	g.store.Begin(func(tx *store.Tx) error {
		if r := tx.Request(id); r != nil {
			r.DeliveredAt = tx.Now
			tx.SaveQuietly(r)
		}
		return nil
	})
}

// Attend records that the agent has come back for a request, and returns it.
func (g *Gate) Attend(agent identity.Agent, tool, id string) (r *approval.Request, err error) {
	err = g.inTurn(agent, func() error {
		return g.store.Update(func(tx *store.Tx) error {
			if r = tx.Request(id); r == nil || r.Agent != agent.Name {
				return notFound()
			}
			tx.Record(audit.Record{Kind: audit.Call, Agent: agent.Name, Tool: tool, Request: id, Status: r.Status, Harmless: true})
			attend(tx, agent, r)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// attend shows approvers that the agent is waiting.
func attend(tx *store.Tx, agent identity.Agent, r *approval.Request) {
	if !r.Status.Open() {
		return
	}
	hadLeft := !r.Attended(tx.Now)
	if r.AttendedUntil = attendedUntil(agent, tx.Now); hadLeft {
		tx.SaveRequest(r, r.Status)
	} else {
		tx.SaveQuietly(r)
	}
}

// List records that the agent looked, and returns a page of its own requests and how many match.
func (g *Gate) List(agent identity.Agent, tool string, filter store.Filter, limit int) (page Page, total int, err error) {
	filter.Agent, filter.Routine = agent.Name, true
	err = g.inTurn(agent, func() error {
		recorded := g.store.Record(audit.Record{Kind: audit.Call, Agent: agent.Name, Tool: tool, Status: approval.Done, Harmless: true})
		err := g.store.View(func(tx *store.Tx) error {
			page = pageOf(tx, filter, limit)
			filter.After = ""
			for range tx.Find(filter) {
				total++
			}
			return nil
		})
		return cmp.Or(<-recorded, err)
	})
	return page, total, err
}

// Cancel withdraws whatever of the agent's request has not been sent.
func (g *Gate) Cancel(agent identity.Agent, id string) (r *approval.Request, err error) {
	err = g.inTurn(agent, func() error {
		r, err = g.updateOwn(agent, id, func(tx *store.Tx, r *approval.Request) error {
			err := r.Cancel(tx.Now)
			tx.Record(about(r, audit.Cancel))
			return err
		})
		return err
	})
	return r, err
}

var errNoChange = errors.New("nothing to change")

// Elicit reports whether the agent's client may be asked about a request. It
// says yes once at most, and only while the request is pending.
func (g *Gate) Elicit(agent identity.Agent, id string) bool {
	_, err := g.updateOwn(agent, id, func(_ *store.Tx, r *approval.Request) error {
		if r.Elicited || r.Status != approval.Pending {
			return errNoChange
		}
		r.Elicited = true
		return nil
	})
	return err == nil
}

// Elicited is what an agent's client answered to a form.
type Elicited struct {
	// Reason is shown to approvers if the agent gave none. Policy is not told.
	Reason string
	// Confirmed satisfies the reviews that set confirm_in_client, and no others.
	Confirmed bool
}

// Hear takes the client's answer to the one elicitation of a request, once.
func (g *Gate) Hear(agent identity.Agent, id string, answer Elicited) error {
	r, err := g.updateOwn(agent, id, func(tx *store.Tx, r *approval.Request) error {
		if !r.Elicited || r.Heard || r.Status != approval.Pending {
			return errNoChange
		}
		r.Heard = true
		if r.Reason == "" {
			r.LateReason = answer.Reason
		}
		confirmed := answer.Confirmed && r.Confirm(g.directory.People(), tx.Now)
		if confirmed || r.LateReason != "" {
			record := about(r, audit.Elicitation)
			record.Note, record.Confirmed = r.LateReason, confirmed
			tx.Record(record)
		}
		return nil
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	if err == nil && r.Status == approval.Running {
		g.launch(id)
	}
	return err
}

func (g *Gate) updateOwn(agent identity.Agent, id string, change func(*store.Tx, *approval.Request) error) (*approval.Request, error) {
	return g.update(id, func(tx *store.Tx, r *approval.Request) error {
		if r.Agent != agent.Name {
			return notFound()
		}
		if r.FiledBy != "" {
			return fault.New(fault.Forbidden, "%s filed this request, so it is not the agent's to withdraw or confirm.", r.FiledBy).
				Fix("Leave it to the approvers.")
		}
		return change(tx, r)
	})
}
