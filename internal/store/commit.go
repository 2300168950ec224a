package store

import (
	"fmt"
	"runtime/debug"
	"time"

	"interlock/internal/fault"
)

// maxBatch bounds how long one commit keeps the next waiting.
const maxBatch = 256

type job struct {
	write func(*Tx) error
	err   error
	done  chan error
}

// commitLoop shares one sync among all the updates that queued up during the
// last. It never waits for company, so a lone caller pays for one sync only.
func (s *Store) commitLoop() {
	defer close(s.stopped)
	for first := range s.jobs {
		jobs := []*job{first}
		for len(jobs) < maxBatch && len(s.jobs) > 0 {
			jobs = append(jobs, <-s.jobs)
		}
		err := s.commit(jobs)
		for _, j := range jobs {
			if err != nil {
				j.err = err // even a refusal may rest on a write that is now lost
			}
			j.done <- j.err
		}
	}
}

func (s *Store) commit(jobs []*job) error {
	var whole *Tx
	err := s.engine.Update(func(batch Batch) error {
		whole = &Tx{store: s, rows: batch}
		return s.apply(batch, whole, jobs)
	})
	if s.failing.Store(err != nil); err != nil {
		return s.unavailable(err)
	}
	if s.observe != nil {
		for _, committed := range whole.records {
			s.observe(committed.record)
		}
	}
	return nil
}

// apply runs the jobs in order. One that fails leaves nothing behind, and
// does not hinder the others. Their records gather in whole.
func (s *Store) apply(batch Batch, whole *Tx, jobs []*job) error {
	for _, j := range jobs {
		tx := &Tx{Now: time.Now().UTC(), store: s, rows: batch}
		j.err = attempt(j.write, tx)
		if tx.err != nil {
			j.err = s.unavailable(tx.err)
		}
		if j.err != nil {
			continue
		}
		if err := tx.flush(batch); err != nil {
			return err
		}
		whole.records = append(whole.records, tx.records...)
	}
	if err := whole.chain(batch); err != nil {
		return err
	}
	return whole.flush(batch)
}

// attempt keeps one caller's panic from taking every other caller down. It is
// not reported as the store's failure, which callers would retry for ever.
func attempt(write func(*Tx) error, tx *Tx) (err error) {
	defer func() {
		if p := recover(); p != nil {
			tx.store.log.Error("an update panicked", "panic", p, "stack", string(debug.Stack()))
			err = fault.From(fmt.Errorf("panic: %v", p))
		}
	}()
	return write(tx)
}
