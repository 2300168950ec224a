package store

import (
	"fmt"
	"runtime/debug"
	"time"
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
		err := s.engine.Update(func(batch Batch) error { return s.apply(batch, jobs) })
		if err != nil {
			err = s.unavailable(err)
		}
		for _, j := range jobs {
			if err != nil {
				j.err = err // even a refusal may rest on a write that is now lost
			}
			j.done <- j.err
		}
	}
}

// apply runs the jobs in order. One that fails leaves nothing behind, and
// does not hinder the others.
func (s *Store) apply(batch Batch, jobs []*job) error {
	whole := &Tx{store: s, rows: batch}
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

// attempt keeps one caller's panic from taking every other caller down.
func attempt(write func(*Tx) error, tx *Tx) (err error) {
	defer func() {
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	return write(tx)
}
