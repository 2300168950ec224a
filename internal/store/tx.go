package store

import (
	"fmt"
	"iter"
	"time"

	"interlock/internal/audit"
)

// Tx is one view or update. Its methods return no errors: the first failure
// of the engine fails the whole transaction, whatever its function returns.
// Look-ups see the transaction's own writes; scans do not.
type Tx struct {
	// Now is when the transaction began, in UTC.
	Now time.Time

	store   *Store
	rows    Rows
	writes  map[cell][]byte
	topics  []string
	records []encoded
	err     error
}

// encoded is a record, and its body for the chain.
type encoded struct {
	record *audit.Record
	body   audit.Body
}

type cell struct{ table, key string }

// Signal wakes the topic's watchers once the transaction has committed.
func (tx *Tx) Signal(topic string) { tx.topics = append(tx.topics, topic) }

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *Tx) get(table, key string) []byte {
	if value, written := tx.writes[cell{table, key}]; written {
		return value
	}
	value, err := tx.rows.Get(table, key)
	tx.fail(err)
	return value
}

// put deletes the row if value is nil.
func (tx *Tx) put(table, key string, value []byte) {
	if key == "" || len(key) > MaxKey {
		// The engine would refuse it too, but with every other update of the commit.
		if value != nil {
			tx.fail(fmt.Errorf("table %s cannot have a key of %d bytes", table, len(key)))
		}
		return
	}
	if tx.writes == nil {
		tx.writes = map[cell][]byte{}
	}
	tx.writes[cell{table, key}] = value
}

func (tx *Tx) scan(table string, span Span) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) { tx.fail(tx.rows.Scan(table, span, yield)) }
}

func (tx *Tx) flush(batch Batch) error {
	for at, value := range tx.writes {
		tx.fail(batch.Put(at.table, at.key, value))
	}
	for _, topic := range tx.topics {
		tx.fail(batch.Signal(topic))
	}
	return tx.err
}

// stamp writes a time so that keys sort by it.
func stamp(t time.Time) string { return t.UTC().Format(stampLayout) }

const stampLayout = "20060102T150405.000000000"

// unstamp splits a key that begins with a stamp and a slash.
func (tx *Tx) unstamp(key string) (at time.Time, rest string) {
	at, err := time.Parse(stampLayout, key[:len(stampLayout)])
	tx.fail(err)
	return at, key[len(stampLayout)+1:]
}
