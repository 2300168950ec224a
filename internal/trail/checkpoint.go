package trail

import (
	"time"

	"interlock/internal/audit"
	"interlock/internal/store"
)

// announceEvery is the least time between two checkpoints in chat.
const announceEvery = 24 * time.Hour

// signings is in the store, so that replicas and restarts do not repeat one another.
const signings store.Table[signing] = "signings"

// signing holds the numbers of the last checkpoint's own record, and of the last announced one's.
type signing struct {
	Signed      uint64    `json:"signed"`
	Announced   uint64    `json:"announced"`
	AnnouncedAt time.Time `json:"announced_at"`
}

// Checkpoint signs the trail if it has grown, and returns the zero Checkpoint
// if it has not. With announce, one a day also goes to the outbox; that one is
// kept like the record of a change, so that it can be compared for as long.
func Checkpoint(s *store.Store, announce bool) (checkpoint audit.Checkpoint, err error) {
	err = s.UpdateAlone(func(tx *store.Tx) error {
		head := tx.Head()
		last, _ := signings.Get(tx, store.TrailTable)
		announce = announce && head.Seq > last.Announced && tx.Now.Sub(last.AnnouncedAt) >= announceEvery
		if head.Seq == last.Signed && !announce {
			return nil
		}
		checkpoint, last.Signed = audit.NewCheckpoint(s.Key().Signer(), head, tx.Now), head.Seq+1
		tx.Record(audit.Record{Kind: audit.Signed, Harmless: !announce, Checkpoint: checkpoint})
		if announce {
			last.Announced, last.AnnouncedAt = last.Signed, tx.Now
			tx.Announce(store.Subject{Kind: store.SubjectCheckpoint, ID: checkpoint.String()})
		}
		signings.Put(tx, store.TrailTable, last)
		return nil
	})
	if err != nil {
		return audit.Checkpoint{}, err
	}
	return checkpoint, nil
}
