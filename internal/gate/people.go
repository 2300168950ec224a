package gate

import (
	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// Actor is a person who has proved who they are, by some channel.
type Actor struct {
	Person  identity.Person
	Channel approval.Channel
}

func (a Actor) sign(record *audit.Record) {
	record.Person, record.Groups, record.Channel = a.Person.Name, a.Person.Groups, a.Channel
}

// Record begins a record of something that the person did.
func (a Actor) Record(kind audit.Kind) audit.Record {
	record := audit.Record{Kind: kind}
	a.sign(&record)
	return record
}

// Vote counts a person's ballot, or says why it does not count. The vote is
// durable when Vote returns, and the last one needed sets the request running.
func (g *Gate) Vote(by Actor, id string, ballot approval.Ballot) (*approval.Request, error) {
	r, err := g.update(id, func(tx *store.Tx, r *approval.Request) error {
		people := g.directory.People()
		if agent, known := g.directory.Agent(r.Agent); known {
			r.Owner = agent.Owner // exclude_owner goes by who owns it now
		}
		if err := r.Cast(approval.Vote{Person: by.Person.Name, Ballot: ballot, Channel: by.Channel, At: tx.Now}, people); err != nil {
			return err
		}
		record := about(r, audit.Vote)
		by.sign(&record)
		record.Ballot = ballot
		tx.Record(record)
		if grant, given := r.Grant(people); given {
			issue(tx, by, grant)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if ballot.BreakGlass && ballot.Decision == approval.Approve {
		g.log.Warn("the glass was broken", "request", id, "person", by.Person.Name, "reason", ballot.Comment)
	}
	if r.Status == approval.Running {
		g.launch(id)
	}
	return r, nil
}

// Request returns a request's public form, which is fit for chat.
func (g *Gate) Request(id string) (*approval.Request, error) { return g.load(id) }

// Reveal also returns what only the page may show: stdin, file content and
// results. Secret parameters stay sealed even there.
func (g *Gate) Reveal(id string) (*approval.Request, error) {
	r, err := g.load(id, (*store.Tx).LoadSecrets, (*store.Tx).LoadResults)
	if err != nil {
		return nil, err
	}
	for i := range r.Steps {
		r.Steps[i].Sealed.Params = nil
	}
	return r, nil
}

func (g *Gate) load(id string, parts ...func(*store.Tx, *approval.Request)) (r *approval.Request, err error) {
	err = g.store.View(func(tx *store.Tx) error {
		if r = tx.Request(id); r == nil {
			return notFound()
		}
		for _, load := range parts {
			load(tx, r)
		}
		return nil
	})
	return r, err
}

// Page is part of a list of requests.
type Page struct {
	Requests []*approval.Request
	// Next is the [store.Filter.After] of the next page, or empty.
	Next string
}

// Requests returns up to limit requests, in their public form. limit is at least 1.
func (g *Gate) Requests(filter store.Filter, limit int) (page Page, err error) {
	err = g.store.View(func(tx *store.Tx) error { page = pageOf(tx, filter, limit); return nil })
	return page, err
}

func pageOf(tx *store.Tx, filter store.Filter, limit int) (page Page) {
	for id := range tx.Find(filter) {
		if len(page.Requests) == limit {
			page.Next = page.Requests[limit-1].ID
			break
		}
		if r := tx.Request(id); r != nil {
			page.Requests = append(page.Requests, r)
		}
	}
	return page
}

// Pending returns how many requests wait for people.
func (g *Gate) Pending() (count int, err error) {
	err = g.store.View(func(tx *store.Tx) error { count = tx.Pending(""); return nil })
	return count, err
}
