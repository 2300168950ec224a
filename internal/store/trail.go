package store

import (
	"fmt"
	"iter"
	"time"

	"interlock/internal/audit"
)

// TrailTable holds the audit trail's lines. It only grows at its end, which
// an engine may use to pack it tightly.
const TrailTable = "trail"

const heads Table[audit.Head] = "head"

// Record adds a record to the trail, with the rest of the transaction.
func (tx *Tx) Record(record audit.Record) {
	record.Time = tx.Now
	body, err := record.Encode()
	tx.fail(err)
	tx.records = append(tx.records, body)
}

// Record begins to add a record that goes with no other change.
func (s *Store) Record(record audit.Record) <-chan error {
	record.Time = time.Now().UTC()
	body, err := record.Encode()
	return s.Begin(func(tx *Tx) error {
		tx.records = append(tx.records, body)
		return err
	})
}

// Head returns the end of the trail as it was last committed.
func (tx *Tx) Head() audit.Head {
	head, _ := heads.Get(tx, TrailTable)
	return head
}

// Trail yields the lines that follow a sequence number. Each is valid only
// until the transaction ends.
func (tx *Tx) Trail(after uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, line := range tx.scan(TrailTable, Span{After: seqKey(after)}) {
			if !yield(line) {
				return
			}
		}
	}
}

// chain gives the records their numbers and hashes.
func (tx *Tx) chain(batch Batch) error {
	if len(tx.records) == 0 {
		return nil
	}
	head := tx.Head()
	for _, body := range tx.records {
		line := head.Append(body)
		tx.fail(batch.Put(TrailTable, seqKey(head.Seq), line))
	}
	heads.Put(tx, TrailTable, head)
	tx.Signal(TopicAudit)
	return tx.err
}

func seqKey(seq uint64) string { return fmt.Sprintf("%016x", seq) }
