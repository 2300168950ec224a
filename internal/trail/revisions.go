package trail

import (
	"interlock/internal/fault"
	"interlock/internal/store"
	"interlock/policy"
)

// revisions holds the text of every policy that has been in force.
const revisions store.Table[policy.Sources] = "revisions"

// KeepRevision stores a policy's text under its revision.
func KeepRevision(tx *store.Tx, sources policy.Sources) {
	revisions.Put(tx, sources.Revision(), sources)
}

// Revision returns the text of a policy that has been in force.
func Revision(s *store.Store, revision string) (sources policy.Sources, err error) {
	err = s.View(func(tx *store.Tx) error {
		var found bool
		if sources, found = revisions.Get(tx, revision); !found {
			return fault.New(fault.NotFound, "No policy with that revision has been in force.").Fix("Take the revision from a record.")
		}
		return nil
	})
	return sources, err
}
