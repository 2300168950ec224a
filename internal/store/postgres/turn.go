package postgres

import (
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// writeLock is the advisory lock that every update holds. Unlike a table's lock, it lets vacuuming go on.
	writeLock = 0x696c6b // "ilk"
	// stallLimit is how long the lock's holder may keep the server waiting, while another wants the lock.
	stallLimit = 3 * time.Second

	lockNotAvailable = "55P03"
)

// evict ends the session of a daemon that was paused or cut off with the lock
// in hand, which undoes its transaction. The server's own time limits cannot:
// none of them runs while it waits for the rest of a pipeline.
const evict = `
	SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (0, $1, 1)
		AND datname = current_database()
		AND wait_event_type = 'Client' AND state_change < clock_timestamp() - $2::interval`

// takeTurn begins an update, once no other runs on the database.
func (t *transaction) takeTurn() error {
	for deadline := time.Now().Add(patience); ; {
		// Each statement must see what was committed while the lock was waited for.
		t.queue.Queue("BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE")
		t.queue.Queue("SELECT pg_advisory_xact_lock($1)", writeLock)
		err := t.exchange()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != lockNotAvailable {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another session has been writing for %s: %w", patience, err)
		}
		t.err = t.rollBack()
		t.queue.Queue(evict, writeLock, stallLimit)
		if err := t.exchange(); err != nil {
			return err
		}
	}
}
