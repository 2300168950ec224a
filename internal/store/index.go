package store

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

const (
	// listings has a row for each list that a request is on. Ids sort by time,
	// and a row's value is what filters look at, so they decode no request.
	listings = "listings"
	// deadlines has stamp/id for each pending request.
	deadlines = "deadlines"
	// reservations has a row for each guest that an open request will create.
	reservations Table[plan.GuestID] = "reservations"
	// pendingCounts is by agent; the total is under everyone.
	pendingCounts Table[int] = "pending"
)

const everyone = "*"

// relist moves a request from the lists of one status to those of its own.
func (tx *Tx) relist(r *approval.Request, was approval.Status) {
	if was != "" {
		tx.put(listings, statusList(was)+r.ID, nil)
	}
	entry := entryFor(r)
	tx.put(listings, agentList(r.Agent)+r.ID, entry)
	if r.Status.Open() || !r.Routine() {
		tx.put(listings, statusList(r.Status)+r.ID, entry)
	}
	if !r.Routine() {
		tx.put(listings, historyList+r.ID, entry)
	}
}

// reindex keeps deadlines, counts and reservations in step with a change of status.
func (tx *Tx) reindex(r *approval.Request, was approval.Status) {
	deadline := stamp(r.ExpiresAt) + "/" + r.ID
	switch approval.Pending {
	case r.Status:
		tx.put(deadlines, deadline, []byte{1})
		tx.countPending(r.Agent, +1)
		tx.Signal(TopicDeadlines)
	case was:
		tx.put(deadlines, deadline, nil)
		tx.countPending(r.Agent, -1)
	}

	for _, guest := range NewGuests(r) {
		if key := fmt.Sprintf("%s/%d", guest.Cluster, guest.VMID); r.Status.Open() {
			reservations.Put(tx, key, guest)
		} else if was.Open() {
			reservations.Delete(tx, key)
		}
	}
}

// NewGuests returns the guests that a request would create.
func NewGuests(r *approval.Request) []plan.GuestID {
	var guests []plan.GuestID
	for _, step := range r.Steps {
		if step.NewVMID != 0 {
			guests = append(guests, plan.GuestID{Cluster: step.API.Cluster, VMID: step.NewVMID})
		}
	}
	return guests
}

// Reserved returns the guests that open requests will create.
func (tx *Tx) Reserved() []plan.GuestID {
	var guests []plan.GuestID
	for _, guest := range reservations.Scan(tx, Span{}) {
		guests = append(guests, guest)
	}
	return guests
}

func (tx *Tx) countPending(agent string, change int) {
	for _, key := range []string{agent, everyone} {
		count, _ := pendingCounts.Get(tx, key)
		pendingCounts.Put(tx, key, count+change)
	}
}

// Pending returns how many of an agent's requests are pending, or of all agents' for "".
func (tx *Tx) Pending(agent string) int {
	if agent == "" {
		agent = everyone
	}
	count, _ := pendingCounts.Get(tx, agent)
	return count
}

// Deadlines yields the pending requests' ids and deadlines, the soonest first.
func (tx *Tx) Deadlines() iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		for key := range tx.scan(deadlines, Span{}) {
			if at, id := tx.unstamp(key); !yield(id, at) {
				return
			}
		}
	}
}

const historyList = "history/"

func statusList(status approval.Status) string { return "status/" + string(status) + "/" }
func agentList(agent string) string            { return "agent/" + agent + "/" }

// entryFor returns a request's status and agent, a line each, and then the words to find it by.
func entryFor(r *approval.Request) []byte {
	words := []string{r.ID, r.Agent, r.Tool, r.Reason}
	for _, vote := range r.Votes {
		words = append(words, vote.Person)
	}
	for _, rule := range r.Rules() {
		words = append(words, rule.Rule)
	}
	for _, step := range r.Steps {
		words = append(words, step.Summary, string(step.Action))
		if step.Command != nil {
			const searchable = 500
			words = append(words, step.Command.Text[:min(len(step.Command.Text), searchable)])
		}
		if step.File != nil {
			words = append(words, step.File.Path)
		}
	}
	return fmt.Appendf(nil, "%s\n%s\n%s", r.Status, r.Agent, strings.ToLower(strings.Join(words, " ")))
}

// Filter selects requests. The zero Filter selects all but the routine ones.
type Filter struct {
	Status approval.Status
	Agent  string
	// Routine includes the agent's harmless commands that needed nobody.
	Routine bool
	// Text holds words that must all appear, in any case.
	Text string
	// After is the id past which to go on.
	After       string
	OldestFirst bool
}

// Find yields the ids of the requests that match, by default the newest first.
func (tx *Tx) Find(f Filter) iter.Seq[string] {
	span := Span{Prefix: historyList, Reverse: !f.OldestFirst}
	if f.Routine && f.Agent != "" && !f.Status.Open() {
		span.Prefix = agentList(f.Agent)
	} else if f.Status != "" {
		span.Prefix = statusList(f.Status)
	}
	if f.After != "" {
		span.After = span.Prefix + f.After
	}
	words := bytes.Fields([]byte(strings.ToLower(f.Text)))
	return func(yield func(string) bool) {
		for key, entry := range tx.scan(listings, span) {
			if f.matches(entry, words) && !yield(key[len(span.Prefix):]) {
				return
			}
		}
	}
}

func (f Filter) matches(entry []byte, words [][]byte) bool {
	status, rest, _ := bytes.Cut(entry, []byte("\n"))
	agent, text, _ := bytes.Cut(rest, []byte("\n"))
	if f.Status != "" && string(f.Status) != string(status) || f.Agent != "" && f.Agent != string(agent) {
		return false
	}
	for _, word := range words {
		if !bytes.Contains(text, word) {
			return false
		}
	}
	return true
}
