package gate

import (
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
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
	// calls holds, by fingerprint, the requests that may answer a repeat.
	calls store.Table[twins] = "calls"
	// rejections holds the id of the latest request with each fingerprint that was rejected.
	rejections store.Table[string] = "rejections"
	// lastChanges says which request of an agent's last changed a target.
	lastChanges store.Table[string] = "last_changes"
)

// twins are requests with one fingerprint. With again, several can be open at once.
type twins struct {
	Open []string `json:"open,omitempty"`
	// Ran is the latest that ended done or unknown.
	Ran string `json:"ran,omitzero"`
}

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
func (g *Gate) repeat(p *proposal) (answer Answer, err error) {
	if p.DryRun || p.ReadOnly {
		return Answer{}, nil
	}
	found := false
	if err = g.store.View(func(tx *store.Tx) error { found = g.recall(tx, p) != nil; return nil }); err != nil || !found {
		return Answer{}, err
	}
	err = g.store.Update(func(tx *store.Tx) error {
		if earlier := g.recall(tx, p); earlier != nil {
			answer = rejoin(tx, p, earlier)
		}
		return nil
	})
	return answer, err
}

// repeatOr answers a call that could not be planned, perhaps because its twin has just taken effect.
func (g *Gate) repeatOr(p *proposal, failure error) (Answer, error) {
	if answer, err := g.repeat(p); err == nil && answer.Repeat {
		return answer, nil
	}
	return Answer{}, failure
}

// rejoin records a repeat, and that the agent is back.
func rejoin(tx *store.Tx, p *proposal, earlier *approval.Request) Answer {
	record := about(earlier, audit.Repeat)
	if p.undo != nil {
		p.undo.by.sign(&record)
	} else {
		attend(tx, p.agent, earlier)
	}
	tx.Record(record)
	return Answer{Request: earlier, Repeat: true}
}

// rememberCall notes a request, as it begins and ends, for its repeats to find.
func rememberCall(tx *store.Tx, r *approval.Request) {
	if r.Status == approval.Rejected {
		rejections.PutUntil(tx, r.Fingerprint, r.ID, tx.Now.Add(rejectFor))
	}
	known, _ := calls.Get(tx, r.Fingerprint)
	switch i := slices.Index(known.Open, r.ID); {
	case r.Status.Open() && !r.Routine():
		known.Open = append(known.Open, r.ID)
	case !r.Status.Open() && i >= 0:
		known.Open = slices.Delete(known.Open, i, i+1)
		if ran(r) {
			known.Ran = r.ID
		}
	default:
		return
	}
	switch {
	case len(known.Open) > 0:
		calls.Put(tx, r.Fingerprint, known)
	case known.Ran != "":
		calls.PutUntil(tx, r.Fingerprint, known, tx.Now.Add(uncollectedFor))
	default:
		calls.Delete(tx, r.Fingerprint)
	}
}

// ran reports whether a request has an outcome that a repeat must not cause again.
func ran(r *approval.Request) bool {
	return (r.Status == approval.Done || r.Status == approval.Unknown) && !r.Harmless()
}

// recall returns the request that a call repeats, or nil.
func (g *Gate) recall(tx *store.Tx, p *proposal) *approval.Request {
	if id, rejected := rejections.Get(tx, g.fingerprint(p)); rejected {
		return tx.Request(id)
	}
	known, found := calls.Get(tx, g.fingerprint(p))
	switch {
	case !found || p.Again:
		return nil
	case len(known.Open) > 0:
		return tx.Request(known.Open[len(known.Open)-1])
	}
	if r := tx.Request(known.Ran); r != nil && collectable(tx, r) {
		return r
	}
	return nil
}

// collectable reports whether an ended request's outcome still answers a repeat.
func collectable(tx *store.Tx, r *approval.Request) bool {
	given := r.DeliveredAt
	if r.FiledBy != "" { // a person sees the outcome without collecting it
		given = r.EndedAt
	}
	if !given.IsZero() && tx.Now.Sub(given) > collectFor || holdsDeadLink(tx, r) {
		return false
	}
	return !slices.ContainsFunc(r.Steps, func(step approval.Step) bool {
		return slices.ContainsFunc(changedBy(r, step), func(key string) bool {
			changer, _ := lastChanges.Get(tx, key)
			return changer != r.ID
		})
	})
}

// noteChange marks what a claimed step changes as last changed by its request.
func noteChange(tx *store.Tx, r *approval.Request, step approval.Step) {
	for _, key := range changedBy(r, step) {
		lastChanges.Put(tx, key, r.ID)
	}
}

// changedBy returns the keys in [lastChanges] of what a step has changed. A
// clone leaves its source as it was, or one clone would make another run twice.
func changedBy(r *approval.Request, step approval.Step) (keys []string) {
	if step.Harmless || step.StartedAt.IsZero() {
		return nil
	}
	for _, target := range step.Targets {
		if step.NewVMID == 0 || target.VMID == step.NewVMID {
			keys = append(keys, r.Agent+"/"+target.Key())
		}
	}
	return keys
}
