//nolint:thelper // these are tests that a table runs, and not helpers
package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
)

// meddler counts an engine's commits, and loses them on demand.
type meddler struct {
	store.Engine
	commits atomic.Int32
	full    atomic.Bool
}

func (m *meddler) Update(write func(store.Batch) error) error {
	m.commits.Add(1)
	full := m.full.Load()
	return m.Engine.Update(func(batch store.Batch) error {
		if err := write(batch); err != nil || !full {
			return err
		}
		return errors.New("no space left on /srv/secret-path")
	})
}

// together makes the jobs queue up behind another, and returns their errors.
func together(t *testing.T, s *store.Store, meanwhile func(), jobs ...func(*store.Tx) error) (errs []error) {
	t.Helper()
	entered, leave := make(chan struct{}), make(chan struct{})
	first := s.Begin(func(*store.Tx) error { close(entered); <-leave; return nil })
	<-entered
	var outcomes []<-chan error
	for _, job := range jobs {
		outcomes = append(outcomes, s.Begin(job))
	}
	meanwhile()
	close(leave)
	check(t, <-first)
	for _, outcome := range outcomes {
		errs = append(errs, <-outcome)
	}
	return errs
}

func note(key string, then func() error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		notes.Put(tx, key, "x")
		tx.Record(audit.Record{Kind: audit.Call, Note: key})
		return then()
	}
}

func succeed() error { return nil }

func waitingUpdatesShareACommit(t *testing.T, d database) {
	engine := &meddler{Engine: d.engine()}
	s := storetest.On(t, engine, d.key)
	var jobs []func(*store.Tx) error
	for i := range 40 {
		jobs = append(jobs, func(tx *store.Tx) error {
			seen := 0
			for range notes.Scan(tx, store.Span{}) {
				seen++
			}
			if _, found := notes.Get(tx, fmt.Sprint(i-1)); seen != i || i > 0 && !found {
				return fmt.Errorf("job %d saw %d rows of earlier jobs", i, seen)
			}
			notes.Put(tx, fmt.Sprint(i), "x")
			return nil
		})
	}
	check(t, errors.Join(together(t, s, func() { engine.commits.Store(0) }, jobs...)...))
	same(t, "commits", engine.commits.Load(), 1)
	same(t, "rows", len(noteKeys(t, s)), 40)
}

func badJobHindersNoOther(t *testing.T, d database) {
	s := d.open()
	errs := together(t, s, func() {},
		note("first", succeed),
		note("refused", func() error { return errRefused }),
		note("panicked", func() error { panic("a bug") }),
		note("", succeed),
		note(strings.Repeat("k", 40_000), succeed),
		func(tx *store.Tx) error {
			for _, key := range []string{"", "\x00\xff", strings.Repeat("k", 40_000)} { // as a stranger may ask for
				notes.Get(tx, key)
				notes.Delete(tx, key)
			}
			return nil
		},
		note("last", succeed),
	)
	check(t, errors.Join(errs[0], errs[5], errs[6]))
	if !errors.Is(errs[1], errRefused) || !fault.Is(errs[2], fault.Internal) || errs[3] == nil || errs[4] == nil {
		t.Errorf("the bad jobs got %v", errs[1:5])
	}
	same(t, "rows", noteKeys(t, s), []string{"first", "last"})
	same(t, "records", chainLength(t, s), 2)
}

func lostCommitFailsEveryJob(t *testing.T, d database) {
	engine := &meddler{Engine: d.engine()}
	s := storetest.On(t, engine, d.key)
	for _, err := range together(t, s, func() { engine.full.Store(true) }, note("lost", succeed), note("refused", func() error { return errRefused })) {
		if told := fault.From(err); told.Code != fault.StoreUnavailable || !told.Retryable || strings.Contains(told.Message, "secret-path") {
			t.Errorf("a job got %+v", told)
		}
	}
	engine.full.Store(false)
	check(t, s.Update(note("later", succeed)))
	same(t, "rows", noteKeys(t, s), []string{"later"})
	same(t, "records", chainLength(t, s), 1)
}

func closeCommitsWhatHasBegun(t *testing.T, d database) {
	s := d.open()
	begun := s.Begin(note("begun", succeed))
	check(t, s.Close())
	check(t, <-begun)
	for _, err := range []error{s.Update(note("late", succeed)), s.View(func(*store.Tx) error { return nil })} {
		if !fault.Is(err, fault.StoreUnavailable) {
			t.Errorf("a closed store answered %v", err)
		}
	}
	same(t, "rows", noteKeys(t, d.open()), []string{"begun"})
}

// chainLength checks every link of the trail, and that it ends at the head.
func chainLength(t *testing.T, s *store.Store) uint64 {
	t.Helper()
	var walker audit.Walker
	view(t, s, func(tx *store.Tx) {
		for _, line := range tx.Trail(0) {
			_, err := walker.Step(line)
			check(t, err)
		}
		same(t, "the head", tx.Head(), walker.Head)
	})
	return walker.Head.Seq
}

func trailIsOneChain(t *testing.T, d database) {
	for range 2 {
		s := d.open()
		var outcomes []<-chan error
		for i := range 200 {
			outcomes = append(outcomes, s.Record(audit.Record{Kind: audit.Call}), s.Begin(note(fmt.Sprint(i), succeed)))
		}
		for _, outcome := range outcomes {
			check(t, <-outcome)
		}
		check(t, s.Close())
	}
	same(t, "records", chainLength(t, d.open()), 800)
}

func watchersHearOfCommits(t *testing.T, d database) {
	s := d.open()
	first, stopFirst := s.Watch("a")
	second, stopSecond := s.Watch("a")
	other, stopOther := s.Watch("b")
	defer stopSecond()
	defer stopOther()
	signal := func(topic string) { update(t, s, func(tx *store.Tx) { tx.Signal(topic) }) }

	_ = s.Update(func(tx *store.Tx) error { tx.Signal("b"); return errRefused })
	signal("a")
	await(t, "the first watcher", first)
	await(t, "the second watcher", second)
	stopFirst()
	signal("a")
	await(t, "the second watcher", second)
	same(t, "stray signals", len(first)+len(other), 0)

	signal(store.AnyTopic)
	await(t, "a watcher of a", second)
	await(t, "a watcher of b", other)
}
