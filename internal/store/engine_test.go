//nolint:thelper // these are tests that a table runs, and not helpers
package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"interlock/internal/store"
)

// model is a table as a map.
type model map[string]string

func (m model) scan(span store.Span) (rows []string) {
	keys := slices.Sorted(maps.Keys(m))
	if span.Reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		past := span.After == "" || key != span.After && (key < span.After) == span.Reverse
		if past && strings.HasPrefix(key, span.Prefix) {
			rows = append(rows, key+"="+m[key])
		}
	}
	return rows
}

// word is of letters that a locale, LIKE or a text column would get wrong.
func word(random *rand.Rand, least, most int) (text string) {
	letters := []string{"a", "B", "/", "%", "\x00", "é", "\U0010FFFF"}
	for range least + random.IntN(most-least+1) {
		text += letters[random.IntN(len(letters))]
	}
	return text
}

func (m model) compare(t *testing.T, random *rand.Rand, rows store.Rows, table string) {
	t.Helper()
	span := store.Span{Prefix: word(random, 0, 1), Reverse: random.IntN(2) == 0}
	if random.IntN(2) == 0 {
		span.After = span.Prefix + word(random, 1, 2)
	}
	want := m.scan(span)
	limit := 1 + random.IntN(2*len(want)+1)
	var got []string
	check(t, rows.Scan(table, span, func(key string, value []byte) bool {
		got = append(got, key+"="+string(value))
		if len(got)%10 == 0 {
			again, err := rows.Get(table, key)
			check(t, err)
			same(t, "a row read during a scan", again, value)
		}
		return len(got) < limit
	}))
	same(t, fmt.Sprintf("the scan of %#v", span), got, want[:min(limit, len(want))])

	key := word(random, 0, 3)
	value, err := rows.Get(table, key)
	check(t, err)
	if want, exists := m[key]; exists != (value != nil) || string(value) != want {
		t.Errorf("%q has %#v, want %q", key, value, want)
	}
}

func engineAgreesWithAMap(t *testing.T, d database) {
	engine, random := d.engine(), rand.New(rand.NewPCG(1, 2))
	tables := map[string]model{"t": {}, "ta": {}, "never written": {}}
	compare := func(rows store.Rows) error {
		for _, table := range slices.Sorted(maps.Keys(tables)) {
			tables[table].compare(t, random, rows, table)
		}
		return nil
	}
	for round := range 30 {
		check(t, engine.Update(func(batch store.Batch) error {
			for range 100 {
				table, key, value := []string{"t", "ta"}[random.IntN(2)], word(random, 1, 3), word(random, 0, 40)
				if shrinking := round >= 20; shrinking == (random.IntN(5) > 0) {
					delete(tables[table], key)
					check(t, batch.Put(table, key, nil))
				} else {
					tables[table][key] = value
					check(t, batch.Put(table, key, []byte(value)))
				}
			}
			return compare(batch)
		}))
		check(t, engine.View(compare))
	}
	check(t, engine.Close())
	check(t, d.engine().View(compare))
}

func engineKeepsLargeBatches(t *testing.T, d database) {
	engine, noise := d.engine(), rand.NewChaCha8([32]byte{})
	large, long := make([]byte, 3<<20), make([]byte, store.MaxKey/2)
	_, _ = noise.Read(large)
	_, _ = noise.Read(long)
	keys := []string{"a", "b", "c", fmt.Sprintf("%x", long)}
	check(t, engine.Update(func(batch store.Batch) error {
		for _, key := range keys {
			check(t, batch.Put("t", key, large))
		}
		return nil
	}))
	check(t, engine.View(func(rows store.Rows) error {
		for i, key := range keys {
			if value, err := rows.Get("t", key); err != nil || !bytes.Equal(value, large) {
				t.Errorf("row %d has %d other bytes: %v", i, len(value), err)
			}
		}
		return nil
	}))
}

var errRefused = errors.New("refused")

func engineUndoesAFailedUpdate(t *testing.T, d database) {
	engine, heard := d.engine(), make(chan string, 2)
	engine.OnSignal(func(topic string) { heard <- topic })
	err := engine.Update(func(batch store.Batch) error {
		check(t, errors.Join(batch.Put("t", "undone", []byte("x")), batch.Signal("undone")))
		check(t, batch.Scan("t", store.Span{}, func(string, []byte) bool { return true })) // so that the write has left
		return errRefused
	})
	if !errors.Is(err, errRefused) {
		t.Errorf("the update returned %v", err)
	}
	check(t, engine.Update(func(batch store.Batch) error {
		value, err := batch.Get("t", "undone")
		same(t, "the row", string(value), "")
		return errors.Join(err, batch.Signal("kept"))
	}))
	same(t, "the first signal", <-heard, "kept")
}

func engineRunsOneUpdateAtATime(t *testing.T, d database) {
	engine := d.engine()
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			err := engine.Update(func(batch store.Batch) error {
				tally, err := batch.Get("t", "tally")
				return errors.Join(err, batch.Put("t", "tally", append(slices.Clone(tally), '|')))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	check(t, engine.View(func(rows store.Rows) error {
		tally, err := rows.Get("t", "tally")
		same(t, "the tally", len(tally), 20)
		return err
	}))
}

func viewIsASnapshot(t *testing.T, d database) {
	s := d.open()
	// bbolt cannot grow its file while a view is open, so make room first.
	update(t, s, func(tx *store.Tx) { notes.Put(tx, "room", strings.Repeat("x", 1<<20)) })
	update(t, s, func(tx *store.Tx) { notes.Delete(tx, "room"); notes.Put(tx, "a", "before") })
	view(t, s, func(tx *store.Tx) {
		first, _ := notes.Get(tx, "a")
		update(t, s, func(tx *store.Tx) { notes.Put(tx, "a", "after") })
		second, _ := notes.Get(tx, "a")
		same(t, "the two reads", []string{first, second}, []string{"before", "before"})
	})
}
