// Package store keeps requests, the outbox and the audit trail, and changes
// them together or not at all. It knows no rule of approval.
package store

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/seal"
)

// Format is the version of the layout that this program reads and writes.
const Format = 1

// Store is safe for concurrent use.
type Store struct {
	engine   Engine
	key      *seal.Key
	sinks    []string
	log      *slog.Logger
	observe  func(*audit.Record)
	watchers watchers
	failing  atomic.Bool

	closing sync.RWMutex
	closed  bool
	jobs    chan *job
	stopped chan struct{}
}

// Options are what a store needs besides its engine.
type Options struct {
	Key *seal.Key
	// Sinks names those who are told of whatever is announced.
	Sinks []string
	// Observe, if set, hears of each record that this process has committed,
	// before its writer does. It must be quick, and must not use the store.
	Observe func(*audit.Record)
	Log     *slog.Logger
}

// Open takes the engine over, and closes it if it holds a store that this
// program or this key cannot read.
func Open(engine Engine, o Options) (*Store, error) {
	s := &Store{
		engine: engine, key: o.Key, sinks: o.Sinks, log: o.Log, observe: o.Observe,
		jobs: make(chan *job, maxBatch), stopped: make(chan struct{}),
	}
	engine.OnSignal(s.watchers.wake)
	go s.commitLoop()
	if err := s.Update(checkLabel); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Key returns the key that seals the store.
func (s *Store) Key() *seal.Key { return s.key }

// Failing reports whether the latest commit failed.
func (s *Store) Failing() bool { return s.failing.Load() }

// View runs read on a consistent snapshot.
func (s *Store) View(read func(*Tx) error) error {
	var refusal error
	err := s.engine.View(func(rows Rows) error {
		tx := &Tx{Now: time.Now().UTC(), store: s, rows: rows}
		refusal = read(tx)
		return tx.err
	})
	if err != nil {
		return s.unavailable(err)
	}
	return refusal
}

// Update runs write once, with no other update between its reads and its
// writes. If it returns nil, the writes are durable; if write returns an
// error, none are made. If the store fails, they may have been made all the
// same. Every other update waits for write, so it does no I/O.
func (s *Store) Update(write func(*Tx) error) error { return <-s.Begin(write) }

// Begin is Update without the wait.
func (s *Store) Begin(write func(*Tx) error) <-chan error {
	j := &job{write: write, done: make(chan error, 1)}
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed {
		j.done <- fault.New(fault.StoreUnavailable, "Interlock is shutting down.")
	} else {
		s.jobs <- j
	}
	return j.done
}

// Close commits what has begun, and closes the engine.
func (s *Store) Close() error {
	s.closing.Lock()
	if !s.closed {
		s.closed = true
		close(s.jobs)
	}
	s.closing.Unlock()
	<-s.stopped
	return s.engine.Close()
}

// unavailable logs a cause that is for the operator alone.
func (s *Store) unavailable(cause error) error {
	s.log.Error("the store failed", "error", cause)
	return fault.New(fault.StoreUnavailable, "Interlock's store cannot be read or written.")
}
