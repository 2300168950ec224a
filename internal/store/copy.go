package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"interlock/internal/audit"
	"interlock/internal/seal"
)

// Source is an engine that can be copied.
type Source interface {
	Engine
	// Tables names every table that has been written.
	Tables() ([]string, error)
}

// Move copies a store that nobody is using into an empty engine, and returns
// the end of its trail. The source can never be opened again.
//
// The copy is marked as arriving until the source is marked as having left, so
// wherever Move is interrupted, at most one of the two can run a parked
// request. Calling it again finishes the move.
func Move(from Source, to Engine, key *seal.Key) (audit.Head, error) {
	source, err := survey(from)
	if err != nil {
		return audit.Head{}, err
	}
	target, err := survey(to)
	if err != nil {
		return audit.Head{}, err
	}
	move := cmp.Or(target.Arriving, rand.Text())
	switch err := source.readableWith(key); {
	case source.label == label{}:
		return audit.Head{}, errors.New("the file holds no store")
	case err != nil:
		return audit.Head{}, err
	case source.Left != "" && source.Left != target.Arriving:
		return audit.Head{}, errors.New("this store has already been moved to a database")
	case target.Arriving != "" && (target.head != source.head || target.Key != source.Key):
		return audit.Head{}, errors.New("the database holds an unfinished copy of another store, or of this one before it changed: start again with an empty database")
	case target.Arriving == "":
		if err := copyRows(from, to, label{Format: source.Format, Key: source.Key, Arriving: move}); err != nil {
			return audit.Head{}, err
		}
	}
	if err := from.Update(label{Format: source.Format, Key: source.Key, Left: move}.write); err != nil {
		return audit.Head{}, err
	}
	return source.head, to.Update(label{Format: source.Format, Key: source.Key}.write)
}

// Moved reports whether [Move] has taken the engine's store elsewhere.
func Moved(engine Engine) (bool, error) {
	found, err := survey(engine)
	return found.Left != "", err
}

// standing is what an engine holds. It is zero if that is no store.
type standing struct {
	label
	head audit.Head
}

func survey(engine Engine) (found standing, err error) {
	err = engine.View(func(rows Rows) error {
		tx := &Tx{Now: time.Now().UTC(), rows: rows}
		found.label, _ = labels.Get(tx, labelKey)
		found.head = tx.Head()
		return tx.err
	})
	return found, err
}

// copyRows copies all or nothing. The target's engine must not keep a batch in memory.
func copyRows(from Source, to Engine, arriving label) error {
	tables, err := from.Tables()
	if err != nil {
		return err
	}
	return from.View(func(rows Rows) error {
		return to.Update(func(batch Batch) error {
			if taken, err := batch.Get(string(labels), labelKey); err != nil || taken != nil {
				return cmp.Or(err, errors.New("the database already holds a store: name an empty one"))
			}
			for _, table := range tables {
				var failure error
				err := rows.Scan(table, Span{}, func(key string, value []byte) bool {
					failure = batch.Put(table, key, value)
					return failure == nil
				})
				if err := cmp.Or(err, failure); err != nil {
					return fmt.Errorf("copying the table %s: %w", table, err)
				}
			}
			return arriving.write(batch)
		})
	})
}
