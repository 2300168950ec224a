package gate

import (
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/plan"
	"interlock/internal/store"
)

const (
	// collectFor is how long after an agent was given an outcome a repeat gets it again.
	collectFor = 2 * time.Minute
	// rejectFor is how long a rejection answers every repeat.
	rejectFor = 10 * time.Minute
	// uncollectedFor is how long an outcome that the agent never got waits for a repeat.
	uncollectedFor = 30 * 24 * time.Hour
)

const (
	// calls holds the id of the latest request with each fingerprint.
	calls store.Table[string] = "calls"
	// rejections holds the same for the latest that was rejected.
	rejections store.Table[string] = "rejections"
	// lastChanges says which request of an agent's last changed a target.
	lastChanges store.Table[string] = "last_changes"
)

// fingerprint is keyed, since arguments may hold secrets.
func (g *Gate) fingerprint(p *proposal) string {
	if p.fingerprint == "" {
		filer := ""
		if p.undo != nil {
			filer = p.undo.of.ID
		}
		p.fingerprint = g.store.Key().Fingerprint("call", p.agent.Name, filer, p.Tool, string(p.Arguments))
	}
	return p.fingerprint
}

// repeat answers a call with an earlier request, if there is one to answer it with.
func (g *Gate) repeat(p *proposal) (Answer, error) {
	if p.DryRun {
		return Answer{}, nil
	}
	var earlier *approval.Request
	err := g.store.View(func(tx *store.Tx) error {
		earlier = recallCall(tx, p, g.fingerprint(p))
		return nil
	})
	if err != nil || earlier == nil {
		return Answer{}, err
	}
	if err := <-g.store.Record(repeatRecord(earlier)); err != nil {
		return Answer{}, err
	}
	return Answer{Request: earlier, Repeat: true}, nil
}

func repeatRecord(earlier *approval.Request) audit.Record { return about(earlier, audit.Repeat) }

// rememberCall notes a request, as it begins and ends, for its repeats to find.
func rememberCall(tx *store.Tx, r *approval.Request) {
	switch latest, _ := calls.Get(tx, r.Fingerprint); {
	case r.Routine():
	case r.Status.Open():
		calls.Put(tx, r.Fingerprint, r.ID)
	case latest == r.ID:
		calls.PutUntil(tx, r.Fingerprint, r.ID, tx.Now.Add(uncollectedFor))
	}
	if r.Status == approval.Rejected {
		rejections.PutUntil(tx, r.Fingerprint, r.ID, tx.Now.Add(rejectFor))
	}
}

// recallCall returns the request that a call repeats, or nil.
func recallCall(tx *store.Tx, p *proposal, fingerprint string) *approval.Request {
	if id, rejected := rejections.Get(tx, fingerprint); rejected {
		return tx.Request(id)
	}
	id, found := calls.Get(tx, fingerprint)
	if !found || p.Again {
		return nil
	}
	if r := tx.Request(id); r != nil && (r.Status.Open() || collectable(tx, r)) {
		return r
	}
	return nil
}

// collectable reports whether an ended request's outcome still answers a repeat.
func collectable(tx *store.Tx, r *approval.Request) bool {
	if r.Status != approval.Done && r.Status != approval.Unknown || r.Harmless() {
		return false
	}
	if !r.DeliveredAt.IsZero() && tx.Now.Sub(r.DeliveredAt) > collectFor {
		return false
	}
	return !slices.ContainsFunc(r.Steps, func(step approval.Step) bool {
		return !step.Harmless && !step.StartedAt.IsZero() && slices.ContainsFunc(step.Targets, func(target plan.Target) bool {
			changer, _ := lastChanges.Get(tx, r.Agent+"/"+target.Key())
			return changer != r.ID
		})
	})
}

// noteChange marks a step's targets as last changed by its request.
func noteChange(tx *store.Tx, r *approval.Request, step approval.Step) {
	if step.Harmless {
		return
	}
	for _, target := range step.Targets {
		lastChanges.Put(tx, r.Agent+"/"+target.Key(), r.ID)
	}
}
