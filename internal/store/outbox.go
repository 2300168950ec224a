package store

import "time"

// Subject is something that the outside world should hear of. A notice says
// only that it has changed; whoever delivers it looks at how it stands now.
type Subject struct {
	Kind string `json:"kind"`
	ID   string `json:"id,omitzero"`
}

// The kinds of subject.
const (
	SubjectRequest = "request" // by its id; also when its grant is revoked
	SubjectFreeze  = "freeze"  // by the agent's name, or none for all
	// SubjectCheckpoint has a signed checkpoint of the audit trail as its id: one line, to be posted as it is.
	SubjectCheckpoint = "checkpoint"
)

// Notice is a subject that one sink has yet to be brought up to date on.
type Notice struct {
	Sink    string    `json:"sink"`
	Subject Subject   `json:"subject"`
	Due     time.Time `json:"due"`
	// Failures counts the deliveries that have failed in a row.
	Failures int `json:"failures,omitzero"`
	// Leased is set while a delivery is under way. Due is then when it is given up for dead.
	Leased bool `json:"leased,omitzero"`
	// Dirty is set if the subject changed during that delivery.
	Dirty bool `json:"dirty,omitzero"`
}

const (
	notices Table[Notice] = "notices"
	// schedule has each notice's key under sink/stamp/key.
	schedule Table[string] = "schedule"
)

func (n Notice) key() string  { return n.Sink + "/" + n.Subject.Kind + "/" + n.Subject.ID }
func (n Notice) slot() string { return n.Sink + "/" + stamp(n.Due) + "/" + n.key() }

// Announce tells every sink that a subject has changed. Changes that come
// faster than they can be delivered fold into one notice.
func (tx *Tx) Announce(subject Subject) {
	for _, sink := range tx.store.sinks {
		fresh := Notice{Sink: sink, Subject: subject, Due: tx.Now}
		switch old, found := notices.Get(tx, fresh.key()); {
		case found && old.Leased:
			old.Dirty = true
			tx.SaveNotice(old)
		case !found || old.Due.After(tx.Now):
			tx.SaveNotice(fresh)
		}
		tx.Signal(TopicOutbox)
	}
}

// NextNotice returns the sink's notice that is due soonest.
func (tx *Tx) NextNotice(sink string) (Notice, bool) {
	for _, key := range schedule.Scan(tx, Span{Prefix: sink + "/"}) {
		return notices.Get(tx, key)
	}
	return Notice{}, false
}

// Notice returns a notice as it stands now.
func (tx *Tx) Notice(n Notice) (Notice, bool) { return notices.Get(tx, n.key()) }

// SaveNotice stores a notice, in place of any for its sink and subject.
func (tx *Tx) SaveNotice(n Notice) {
	tx.DeleteNotice(n)
	notices.Put(tx, n.key(), n)
	schedule.Put(tx, n.slot(), n.key())
}

// DeleteNotice removes the notice for a sink and subject.
func (tx *Tx) DeleteNotice(n Notice) {
	if old, found := tx.Notice(n); found {
		notices.Delete(tx, old.key())
		schedule.Delete(tx, old.slot())
	}
}
