// Package postgres keeps a store in a PostgreSQL database, which several
// daemons may share.
package postgres

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"interlock/internal/store"
)

// patience is how long a connection, the turn to write or one exchange with the server is waited for.
const patience = 10 * time.Second

// Engine is a [store.Engine]. It connects again by itself.
type Engine struct {
	// The writer has a pool of its own, so that readers cannot starve it.
	readers, writer *pgxpool.Pool
	// writing gives a daemon that stalls only one place in the queue for the lock.
	writing sync.Mutex
	signal  atomic.Pointer[func(topic string)]

	stop      context.CancelFunc
	listening sync.WaitGroup
}

// Open connects, and brings the schema up to date. None of its errors, or the
// engine's, holds the URL's password.
func Open(url string) (*Engine, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	e := &Engine{stop: stop}
	e.OnSignal(func(string) {})
	if err := e.start(ctx, config); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) start(ctx context.Context, config *pgxpool.Config) (err error) {
	// The writer uses one connection at a time, but one that has gone silent keeps its place while it is closed.
	spares := config.Copy()
	spares.MinConns, spares.MinIdleConns, spares.MaxConns = 0, 0, 4
	if e.writer, err = pgxpool.NewWithConfig(ctx, spares); err != nil {
		return err
	}
	if e.readers, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	if err := e.update(migrate); err != nil {
		return err
	}
	listener, err := subscribe(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	e.listening.Go(func() { e.listen(ctx, listener, config.ConnConfig) })
	return nil
}

// View implements [store.Engine].
func (e *Engine) View(read func(store.Rows) error) error {
	t, err := acquire(e.readers)
	if err != nil {
		return err
	}
	defer t.release()
	t.queue.Queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	return read(t)
}

// Update implements [store.Engine].
func (e *Engine) Update(write func(store.Batch) error) error {
	return e.update(func(t *transaction) error { return write(t) })
}

func (e *Engine) update(write func(*transaction) error) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	t, err := acquire(e.writer)
	if err != nil {
		return err
	}
	defer t.release()
	if err := t.takeTurn(); err != nil {
		return err
	}
	if err := write(t); err != nil {
		return err
	}
	return t.commit()
}

// OnSignal implements [store.Engine].
func (e *Engine) OnSignal(signal func(topic string)) { e.signal.Store(&signal) }

// Close implements [store.Engine].
func (e *Engine) Close() error {
	e.stop()
	e.listening.Wait()
	for _, pool := range []*pgxpool.Pool{e.readers, e.writer} {
		if pool != nil {
			pool.Close()
		}
	}
	return nil
}
