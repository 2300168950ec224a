package store

import (
	"errors"
	"fmt"

	"interlock/internal/seal"
)

// label says how a store was written, and whether it may be used.
type label struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	// Left and Arriving name the [Move] that took the store away, or has yet to finish bringing it.
	Left     string `json:"left,omitzero"`
	Arriving string `json:"arriving,omitzero"`
}

const labels Table[label] = "label"

const labelKey = "store"

// Check says why [Open] would refuse the engine's store, and writes nothing.
func Check(engine Engine, key *seal.Key) error {
	return engine.View(func(rows Rows) error {
		tx := &Tx{store: &Store{key: key}, rows: rows}
		refusal := checkLabel(tx)
		return errors.Join(tx.err, refusal)
	})
}

func checkLabel(tx *Tx) error {
	switch found, ok := labels.Get(tx, labelKey); {
	case !ok:
		labels.Put(tx, labelKey, label{Format: Format, Key: tx.store.key.Fingerprint("label")})
		return nil
	case found.Left != "":
		return errors.New("the store has been moved to PostgreSQL: set database_url")
	case found.Arriving != "":
		return errors.New("the store was being moved here, and that did not finish: run interlock migrate again")
	default:
		return found.readableWith(tx.store.key)
	}
}

func (l label) readableWith(key *seal.Key) error {
	switch {
	case l.Format > Format:
		return fmt.Errorf("the store has format %d, and this version of Interlock reads only up to %d: upgrade Interlock", l.Format, Format)
	case l.Key != key.Fingerprint("label"):
		return errors.New("the store was sealed with another key: put its own key at key_file")
	}
	return nil
}

func (l label) write(batch Batch) error {
	tx := &Tx{rows: batch}
	labels.Put(tx, labelKey, l)
	return tx.flush(batch)
}
