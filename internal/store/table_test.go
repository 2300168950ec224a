//nolint:thelper // these are tests that a table runs, and not helpers
package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/internal/fault"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
)

// stored returns a table's rows as the engine has them.
func stored(t *testing.T, engine store.Engine, table string) map[string]string {
	t.Helper()
	all := map[string]string{}
	check(t, engine.View(func(rows store.Rows) error {
		return rows.Scan(table, store.Span{}, func(key string, value []byte) bool { all[key] = string(value); return true })
	}))
	return all
}

func plant(t *testing.T, engine store.Engine, table, key, value string) {
	t.Helper()
	check(t, engine.Update(func(batch store.Batch) error { return batch.Put(table, key, []byte(value)) }))
}

func rowsLapseAndAreSwept(t *testing.T, d database) {
	engine := d.engine()
	s := storetest.On(t, engine, d.key)
	update(t, s, func(tx *store.Tx) {
		past, future := tx.Now.Add(-time.Second), tx.Now.Add(time.Hour)
		for i := range 600 { // more than one sweep's batch
			notes.PutUntil(tx, fmt.Sprint("lapsed/", i), "x", past)
		}
		notes.PutUntil(tx, "kept", "x", past)
		notes.Put(tx, "kept", "bad \xff byte")
		notes.PutUntil(tx, "renewed", "x", past)
		notes.PutUntil(tx, "renewed", "x", future)
		notes.PutUntil(tx, "deleted", "x", past)
		notes.Delete(tx, "deleted")
	})
	view(t, s, func(tx *store.Tx) {
		_, found := notes.Get(tx, "lapsed/0")
		same(t, "a lapsed row is found", found, false)
		mended, _ := notes.Get(tx, "kept")
		same(t, "text that was not UTF-8", mended, "bad \uFFFD byte")
	})
	same(t, "rows before the sweep", noteKeys(t, s), []string{"kept", "renewed"})
	check(t, s.Sweep())
	same(t, "rows after it", noteKeys(t, s), []string{"kept", "renewed"})
	same(t, "rows that take space", len(stored(t, engine, "notes")), 2)
	same(t, "deadlines that take space", len(stored(t, engine, "lapses")), 1)
}

func damagedRowFailsTheTransaction(t *testing.T, d database) {
	engine := d.engine()
	s := storetest.On(t, engine, d.key)
	plant(t, engine, "notes", "freeze", `{"value": `)
	careless := func(tx *store.Tx) error {
		notes.Get(tx, "freeze")
		notes.Put(tx, "went ahead", "x")
		return nil
	}
	for _, err := range []error{s.View(careless), s.Update(careless)} {
		if !fault.Is(err, fault.StoreUnavailable) {
			t.Errorf("got %v", err)
		}
	}
	same(t, "rows", len(stored(t, engine, "notes")), 1)
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func tryOpen(t *testing.T, engine store.Engine, key *seal.Key) error {
	t.Helper()
	s, err := store.Open(engine, storetest.Options(t, key))
	if err != nil {
		return err
	}
	return s.Close()
}

func wrongKeyOrFormatIsRefused(t *testing.T, d database) {
	check(t, tryOpen(t, d.engine(), d.key))
	wantRefusal(t, tryOpen(t, d.engine(), seal.Ephemeral()), "another key")
	check(t, tryOpen(t, d.engine(), d.key))

	engine := d.engine()
	plant(t, engine, "label", "store", fmt.Sprintf(`{"value": {"format": %d, "novelty": true}}`, store.Format+1))
	wantRefusal(t, tryOpen(t, engine, d.key), "upgrade Interlock")
}

func announcementsFoldIntoOneNotice(t *testing.T, d database) {
	s := d.open("chat", "chat2")
	first, second := store.Subject{Kind: store.SubjectRequest, ID: "z"}, store.Subject{Kind: store.SubjectFreeze}
	announce := func(subject store.Subject) { update(t, s, func(tx *store.Tx) { tx.Announce(subject) }) }
	next := func(sink string) (notice store.Notice) {
		view(t, s, func(tx *store.Tx) { notice, _ = tx.NextNotice(sink) })
		return notice
	}
	announced, stop := s.Watch(store.TopicOutbox)
	defer stop()
	announce(first)
	await(t, "the outbox's signal", announced)
	announce(second)
	announce(first)
	notice := next("chat")
	same(t, "the first due", notice.Subject, first)

	notice.Due = time.Now().Add(time.Hour)
	update(t, s, func(tx *store.Tx) { tx.SaveNotice(notice) })
	same(t, "the first due once that is put off", next("chat").Subject, second)
	update(t, s, func(tx *store.Tx) { tx.DeleteNotice(store.Notice{Sink: "chat", Subject: second}) })
	announce(first)
	same(t, "news brings it forward", next("chat").Due.Before(notice.Due), true)

	notice.Leased = true
	update(t, s, func(tx *store.Tx) { tx.SaveNotice(notice) })
	announce(first)
	notice.Dirty = true
	same(t, "news during a delivery", next("chat"), notice)

	update(t, s, func(tx *store.Tx) { tx.DeleteNotice(notice) })
	same(t, "what is left", next("chat"), store.Notice{})
	same(t, "the other sink's", next("chat2").Subject, first)
}
