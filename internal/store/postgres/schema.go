package postgres

import (
	"fmt"

	"github.com/jackc/pgx/v5"
)

// migrations take the schema from each version to the next. Add to the end only.
var migrations = []string{
	// Keys are bytes, so that they sort as bbolt's do in any locale, and none
	// is refused. The trail dwarfs the rows that change, hence the eager vacuum.
	`CREATE TABLE interlock_rows (
		name  text COLLATE "C",
		key   bytea,
		value bytea NOT NULL,
		PRIMARY KEY (name, key)
	) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 2000)`,
}

// migrate runs in an update, so daemons that start at once take turns.
func migrate(t *transaction) error {
	// A statement is prepared before those ahead of it in the queue have run, so each goes alone.
	t.queue.Queue("CREATE TABLE IF NOT EXISTS interlock_schema (version integer PRIMARY KEY)")
	if err := t.exchange(); err != nil {
		return err
	}
	var version int
	t.queue.Queue("SELECT coalesce(max(version), 0) FROM interlock_schema").QueryRow(func(row pgx.Row) error { return row.Scan(&version) })
	if err := t.exchange(); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("the database has schema %d, and this version of Interlock knows only up to %d: upgrade Interlock", version, len(migrations))
	}
	for i, migration := range migrations[version:] {
		t.queue.Queue(migration)
		t.queue.Queue("INSERT INTO interlock_schema VALUES ($1)", version+i+1)
		if err := t.exchange(); err != nil {
			return err
		}
	}
	return nil
}
