package gate

import (
	"fmt"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/store"
	"interlock/policy"
)

const grants store.Table[approval.Grant] = "grants"

func issue(tx *store.Tx, by Actor, grant approval.Grant) {
	grants.PutUntil(tx, grant.ID, grant, grant.ExpiresAt)
	tx.Record(grantRecord(by, audit.Grant, grant))
}

func grantRecord(by Actor, kind audit.Kind, grant approval.Grant) audit.Record {
	record := by.Record(kind)
	record.Agent, record.Request = grant.Agent, grant.ID
	record.Note = fmt.Sprintf("%s on %s until %s", grant.Action, grant.Target, grant.ExpiresAt.Format(time.RFC3339))
	return record
}

// grantsFor reports whether grants cover every review in a verdict, and which do.
func (g *Gate) grantsFor(tx *store.Tx, agent identity.Agent, v verdict) (used []string, covered bool) {
	if v.allows() {
		return nil, true
	}
	live, people := liveGrants(tx), g.directory.People()
	for i, j := range v.judgements {
		if j.Decision.Effect == policy.Allow {
			continue
		}
		use := approval.Use{Agent: agent, Action: plan.Action(j.Input.Action), Target: v.targets[i], Reviews: j.Decision.Reviews, At: tx.Now}
		found := slices.IndexFunc(live, func(grant approval.Grant) bool { return grant.Covers(use, people) })
		if found < 0 {
			return nil, false
		}
		if id := live[found].ID; !slices.Contains(used, id) {
			used = append(used, id)
		}
	}
	return used, true
}

func liveGrants(tx *store.Tx) (live []approval.Grant) {
	for _, grant := range grants.Scan(tx, store.Span{}) {
		live = append(live, grant)
	}
	return live
}

// Grants returns the grants in force.
func (g *Gate) Grants() (live []approval.Grant, err error) {
	err = g.store.View(func(tx *store.Tx) error { live = liveGrants(tx); return nil })
	return live, err
}

// Revoke ends a grant at once. Any person may.
func (g *Gate) Revoke(by Actor, id string) error {
	_, err := g.update(id, func(tx *store.Tx, r *approval.Request) error {
		grant, live := grants.Get(tx, id)
		if !live {
			return fault.New(fault.TooLate, "That grant is not in force.").Fix("Nothing is left to revoke.")
		}
		grants.Delete(tx, id)
		r.GrantRevokedBy = by.Person.Name
		tx.Record(grantRecord(by, audit.Revoke, grant))
		return nil
	})
	return err
}
