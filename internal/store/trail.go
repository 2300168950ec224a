package store

import (
	"fmt"
	"iter"
	"strconv"
	"time"

	"interlock/internal/audit"
)

// TrailTable holds the audit trail's lines. Rows are added only at its end,
// which an engine may use to pack it tightly.
const TrailTable = "trail"

const heads Table[audit.Head] = "head"

// Record adds a record to the trail, with the rest of the transaction.
func (tx *Tx) Record(record audit.Record) {
	record.Time = tx.Now
	body, err := record.Encode()
	tx.fail(err)
	tx.records = append(tx.records, encoded{&record, body})
}

// Record begins to add a record that goes with no other change.
func (s *Store) Record(record audit.Record) <-chan error {
	record.Time = time.Now().UTC()
	body, err := record.Encode()
	return s.Begin(func(tx *Tx) error {
		tx.records = append(tx.records, encoded{&record, body})
		return err
	})
}

// Head returns the end of the trail as it was last committed.
func (tx *Tx) Head() audit.Head {
	head, _ := heads.Get(tx, TrailTable)
	return head
}

// Trail yields the lines that follow a sequence number. A gap is filed under
// the last record that it stands for. Each line is valid only until the transaction ends.
func (tx *Tx) Trail(after uint64) iter.Seq2[uint64, []byte] {
	return tx.trail(Span{After: seqKey(after)})
}

// TrailBackward yields the lines that precede a sequence number, the newest first.
func (tx *Tx) TrailBackward(before uint64) iter.Seq2[uint64, []byte] {
	return tx.trail(Span{After: seqKey(before), Reverse: true})
}

func (tx *Tx) trail(span Span) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for key, line := range tx.scan(TrailTable, span) {
			seq, err := strconv.ParseUint(key, 16, 64)
			if tx.fail(err); err != nil || !yield(seq, line) {
				return
			}
		}
	}
}

// UpdateAlone is [Store.Update] in a commit of its own, so that the first
// record that it adds comes right after [Tx.Head].
func (s *Store) UpdateAlone(write func(*Tx) error) error {
	j := &job{write: write}
	if err := s.commit([]*job{j}); err != nil {
		return err
	}
	return j.err
}

// chain gives the records their numbers and hashes.
func (tx *Tx) chain(batch Batch) error {
	if len(tx.records) == 0 {
		return nil
	}
	head := tx.Head()
	for _, record := range tx.records {
		line := head.Append(record.body)
		tx.fail(batch.Put(TrailTable, seqKey(head.Seq), line))
	}
	heads.Put(tx, TrailTable, head)
	tx.Signal(TopicAudit)
	return tx.err
}

func seqKey(seq uint64) string { return fmt.Sprintf("%016x", seq) }
