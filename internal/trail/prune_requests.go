package trail

import (
	"context"

	"interlock/internal/approval"
	"interlock/internal/store"
)

// prunedRequests holds, for each class, the id up to which none of its requests is left.
const prunedRequests store.Table[string] = "pruned_requests"

// pruneRequests goes through the requests in the order in which they were
// made, and waits at the first that may yet be needed.
func (p *pruner) pruneRequests(ctx context.Context) error {
	for {
		var last string
		var due []*approval.Request
		err := p.store.View(func(tx *store.Tx) error { last, due = p.dueRequests(tx); return ctx.Err() })
		if err != nil || last == "" {
			return err
		}
		err = p.store.Update(func(tx *store.Tx) error {
			for _, r := range due {
				tx.DeleteRequest(r)
			}
			prunedRequests.Put(tx, string(p.class), last)
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// dueRequests looks at the next batch, and returns the last id that it has dealt with.
func (p *pruner) dueRequests(tx *store.Tx) (last string, due []*approval.Request) {
	after, _ := prunedRequests.Get(tx, string(p.class))
	seen := 0
	for id, r := range tx.RequestsAfter(after) {
		if seen++; seen > pruneBatch || r.Status.Open() || !r.CreatedAt.Before(p.before) {
			break
		}
		if classOf(r.Routine()) == p.class {
			mayGrant := r.ApprovedAt.Add(r.GrantOffered()).After(tx.Now) // a grant is revoked through its request
			if mayGrant || !r.EndedAt.Before(p.before) {
				break
			}
			due = append(due, r)
		}
		last = id
	}
	return last, due
}
