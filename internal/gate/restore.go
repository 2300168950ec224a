package gate

import (
	"fmt"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/store"
)

// copyMarks has a row only in a copy of the store: when it was taken.
const copyMarks store.Table[time.Time] = "copy"

const copyKey = "taken"

// MarkAsCopy marks a store that no daemon has used, for [Gate.CopyTaken] to find.
func MarkAsCopy(tx *store.Tx, taken time.Time) { copyMarks.Put(tx, copyKey, taken.UTC()) }

// CopyTaken returns when the store was copied, or zero unless it is a copy
// that awaits [Gate.Restore].
func (g *Gate) CopyTaken() (taken time.Time, err error) {
	err = g.store.View(func(tx *store.Tx) error { taken, _ = copyMarks.Get(tx, copyKey); return nil })
	return taken, err
}

// Restore makes a store from the past safe to go on from. What was open in it
// may since have run, and what was allowed may since have been withdrawn, so it
// ends every open request as unknown, drops grants and console links, and freezes.
// Each forget drops whatever else lets someone in. It comes before [Gate.Run].
func (g *Gate) Restore(from string, forget ...func(*store.Tx)) error {
	var outcome string
	err := g.store.Update(func(tx *store.Tx) error {
		open := slices.Collect(tx.Find(store.Filter{Status: approval.Pending}))
		open = slices.AppendSeq(open, tx.Find(store.Filter{Status: approval.Running}))
		live := liveGrants(tx)
		outcome = fmt.Sprintf("Restored from %s. Open requests ended as unknown: %d. Grants dropped: %d.", from, len(open), len(live))
		tx.Record(audit.Record{Kind: audit.Restore, Note: outcome})

		for _, id := range open {
			r := tx.Request(id)
			was := r.Status
			loseTrack(r, tx.Now)
			save(tx, r, was)
		}
		for _, grant := range live {
			grants.Delete(tx, grant.ID)
			if r := tx.Request(grant.ID); r != nil {
				r.GrantRevokedBy = restorer
				save(tx, r, r.Status)
			}
		}
		links.Clear(tx)
		for _, drop := range forget {
			drop(tx)
		}
		reason := "The store was restored from " + from + "."
		freezes.Put(tx, freezeKey(""), approval.Freeze{By: restorer, Reason: reason, At: tx.Now})
		announceFreeze(tx, audit.Record{Kind: audit.Freeze}, "", reason)
		copyMarks.Delete(tx, copyKey)
		return nil
	})
	if err == nil {
		g.log.Warn("changes are frozen until an admin runs `interlock unfreeze`", "cause", outcome)
	}
	return err
}

// restorer stands where a person's name would.
const restorer = "Interlock"

// loseTrack ends a request of which even the waiting steps may have run.
func loseTrack(r *approval.Request, now time.Time) {
	for i := range r.Steps {
		if step := &r.Steps[i]; step.Status != approval.Done {
			step.Status = approval.Unknown
		}
	}
	r.End(fault.New(fault.OutcomeUnknown, "Interlock was restored from a copy in which this request was still open, so it may have run since."), now)
}
