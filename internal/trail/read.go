// Package trail works on the audit trail in the store: it exports and searches
// it, signs checkpoints, prunes it, and keeps the policies that it refers to.
package trail

import (
	"bytes"
	"context"
	"iter"

	"interlock/internal/audit"
	"interlock/internal/store"
)

// A view ends after this much, since an open one holds up the store's growth.
const (
	chunkBytes = 1 << 20
	chunkLines = 1024
)

// entry is a line of the trail, with its line feed, under the number that the store has it by.
type entry struct {
	seq  uint64
	line []byte
}

func (e entry) text() []byte { return e.line[:len(e.line)-1] }

// A cursor goes through the trail a chunk at a time. No view is open while
// its caller works on an entry, so the caller may be as slow as it likes.
type cursor struct {
	store *store.Store
	// scan is [store.Tx.Trail] or [store.Tx.TrailBackward].
	scan func(*store.Tx, uint64) iter.Seq2[uint64, []byte]
	// at is the last line that was looked at.
	at     uint64
	filter Filter
	// last, unless it is zero, ends a forward scan at the line that holds this record.
	last uint64
	err  error
}

func forward(s *store.Store, after uint64) *cursor {
	return &cursor{store: s, scan: (*store.Tx).Trail, at: after}
}

// entries yields the lines that pass the filter, until there are no more or c.err is set.
func (c *cursor) entries(ctx context.Context) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for more := true; more; {
			var chunk []entry
			if c.err = ctx.Err(); c.err == nil {
				c.err = c.store.View(func(tx *store.Tx) error { chunk, more = c.next(tx); return nil })
			}
			if c.err != nil {
				return
			}
			for _, e := range chunk {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (c *cursor) next(tx *store.Tx) (chunk []entry, more bool) {
	matches := c.filter.matcher(tx)
	var size, lines int
	for seq, line := range c.scan(tx, c.at) {
		if c.last != 0 && c.at >= c.last {
			return chunk, false
		}
		if size >= chunkBytes || lines == chunkLines {
			return chunk, true
		}
		c.at, size, lines = seq, size+len(line), lines+1
		if matches(line) {
			chunk = append(chunk, entry{seq, bytes.Join([][]byte{line, nil}, []byte("\n"))})
		}
	}
	return chunk, false
}

func headOf(s *store.Store) (head audit.Head, err error) {
	err = s.View(func(tx *store.Tx) error { head = tx.Head(); return nil })
	return head, err
}
