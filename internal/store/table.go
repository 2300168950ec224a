package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"
	"strings"
	"time"
)

// Table is the name of a set of typed rows. Any package may declare one:
//
//	const sessions store.Table[session] = "sessions"
type Table[T any] string

// row is a value as it is stored.
type row[T any] struct {
	Until time.Time `json:"until,omitzero"`
	Value T         `json:"value"`
}

// lapses indexes the rows that have a deadline, by stamp/table/key.
const lapses = "lapses"

// Get returns the row under a key.
func (t Table[T]) Get(tx *Tx, key string) (T, bool) { return t.decode(tx, tx.get(string(t), key)) }

// Put sets the row under a key.
func (t Table[T]) Put(tx *Tx, key string, value T) { t.PutUntil(tx, key, value, time.Time{}) }

// PutUntil sets a row that is gone from the deadline on.
func (t Table[T]) PutUntil(tx *Tx, key string, value T, deadline time.Time) {
	tx.put(string(t), key, tx.encode(row[T]{Until: deadline, Value: value}))
	if !deadline.IsZero() {
		tx.put(lapses, stamp(deadline)+"/"+string(t)+"/"+key, []byte{1})
	}
}

// Delete removes the row under a key, if there is one.
func (t Table[T]) Delete(tx *Tx, key string) { tx.put(string(t), key, nil) }

// Clear removes every row that was there before the transaction.
func (t Table[T]) Clear(tx *Tx) {
	for key := range tx.scan(string(t), Span{}) {
		t.Delete(tx, key)
	}
}

// Scan yields the rows in a span, in order.
func (t Table[T]) Scan(tx *Tx, span Span) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for key, data := range tx.scan(string(t), span) {
			if value, ok := t.decode(tx, data); ok && !yield(key, value) {
				return
			}
		}
	}
}

func (t Table[T]) decode(tx *Tx, data []byte) (value T, ok bool) {
	if data == nil {
		return value, false
	}
	var r row[T]
	if err := json.Unmarshal(data, &r); err != nil {
		tx.fail(fmt.Errorf("table %s: %w", string(t), err))
		return value, false
	}
	if !r.Until.IsZero() && !tx.Now.Before(r.Until) {
		return value, false
	}
	return r.Value, true
}

// encode mends text that is not UTF-8, such as a backend's error, since a
// record that could not be written would lose an outcome.
func (tx *Tx) encode(value any) []byte {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	tx.fail(err)
	return data
}

// Sweep frees the space of the rows whose deadline has passed.
func (s *Store) Sweep() error {
	for swept := maxBatch; swept == maxBatch; {
		swept = 0
		err := s.Update(func(tx *Tx) error {
			for entry := range tx.scan(lapses, Span{}) {
				deadline, address := tx.unstamp(entry)
				if swept == maxBatch || deadline.After(tx.Now) {
					break
				}
				name, key, _ := strings.Cut(address, "/")
				table := Table[jsontext.Value](name)
				if _, renewed := table.Get(tx, key); !renewed {
					table.Delete(tx, key)
				}
				tx.put(lapses, entry, nil)
				swept++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
