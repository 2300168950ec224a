package gate

import (
	"unicode/utf8"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// freezes has a row for each frozen agent, and one for all.
const freezes store.Table[approval.Freeze] = "freezes"

func freezeKey(agent string) string { return "agent/" + agent }

// frozen returns the refusal that an agent's changes get, or nil.
func frozen(tx *store.Tx, agent string) *fault.Error {
	for _, scope := range []string{"", agent} {
		if freeze, ok := freezes.Get(tx, freezeKey(scope)); ok && freeze.Reason != "" {
			return fault.New(fault.Frozen, "%s has frozen changes: %s", freeze.By, freeze.Reason)
		} else if ok {
			return fault.New(fault.Frozen, "%s has frozen changes.", freeze.By)
		}
	}
	return nil
}

// Freeze stops the changes of an agent, or of all for "". Once it returns, no
// further step of theirs is claimed. Any person may freeze.
func (g *Gate) Freeze(by Actor, agent, reason string) error {
	if _, known := g.directory.Agent(agent); agent != "" && !known {
		return fault.New(fault.NotFound, "There is no such agent. %s", fault.Choices(agent, g.directory.AgentNames())).
			Fix("Name an agent, or none to freeze all.")
	}
	if utf8.RuneCountInString(reason) > approval.MaxComment {
		return fault.New(fault.InvalidArgument, "The reason is longer than %d characters.", approval.MaxComment)
	}
	return g.store.Update(func(tx *store.Tx) error {
		freezes.Put(tx, freezeKey(agent), approval.Freeze{Agent: agent, By: by.Person.Name, Reason: reason, At: tx.Now})
		announceFreeze(tx, by.Record(audit.Freeze), agent, reason)
		return nil
	})
}

// Unfreeze lifts the freeze of an agent, or the one of all for "". Only an admin may.
func (g *Gate) Unfreeze(by Actor, agent string) error {
	if !by.Person.In(identity.AdminGroup) {
		return fault.New(fault.Forbidden, "Only a member of the group %s may lift a freeze.", identity.AdminGroup)
	}
	return g.store.Update(func(tx *store.Tx) error {
		if _, ok := freezes.Get(tx, freezeKey(agent)); !ok {
			return fault.New(fault.TooLate, "There is no such freeze.").Fix("A freeze of one agent and a freeze of all are lifted separately.")
		}
		freezes.Delete(tx, freezeKey(agent))
		announceFreeze(tx, by.Record(audit.Unfreeze), agent, "")
		return nil
	})
}

func announceFreeze(tx *store.Tx, record audit.Record, agent, reason string) {
	record.Agent, record.Note = agent, reason
	tx.Record(record)
	tx.Announce(store.Subject{Kind: store.SubjectFreeze, ID: agent})
	tx.Signal(store.TopicQueue)
}

// Freezes returns the freezes in force.
func (g *Gate) Freezes() (all []approval.Freeze, err error) {
	err = g.store.View(func(tx *store.Tx) error {
		for _, freeze := range freezes.Scan(tx, store.Span{}) {
			all = append(all, freeze)
		}
		return nil
	})
	return all, err
}
