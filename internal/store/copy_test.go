package store_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
	"interlock/internal/testenv"
)

// mortal is an engine whose updates fail from a point on.
type mortal struct {
	store.Engine
	// lives is shared by the two sides of a move.
	lives *int
}

var errInterrupted = errors.New("interrupted")

func (m mortal) Update(write func(store.Batch) error) error {
	if *m.lives--; *m.lives < 0 {
		return errInterrupted
	}
	return m.Engine.Update(write)
}

type mortalSource struct {
	mortal
	tables func() ([]string, error)
}

func (m mortalSource) Tables() ([]string, error) { return m.tables() }

// removal is a file with a store in it, and an empty database.
type removal struct {
	t         *testing.T
	path, url string
	key       *seal.Key
}

func newRemoval(t *testing.T, server *testenv.Postgres) removal {
	t.Helper()
	m := removal{t: t, path: filepath.Join(t.TempDir(), "interlock.db"), url: server.NewDatabase(t), key: seal.Ephemeral()}
	m.write(func(tx *store.Tx) {
		tx.AddRequest(parked("1", "a", tx.Now.Add(time.Hour)))
		for i := range 50 {
			_ = note(fmt.Sprint(i), succeed)(tx)
		}
	})
	return m
}

func (m removal) write(write func(*store.Tx)) {
	m.t.Helper()
	s := storetest.On(m.t, storetest.Bolt(m.t, m.path), m.key, "chat")
	update(m.t, s, write)
	check(m.t, s.Close())
}

// move gets through that many commits.
func (m removal) move(commits int) error {
	file, database := storetest.Bolt(m.t, m.path), storetest.Postgres(m.t, m.url)
	defer file.Close()
	defer database.Close()
	_, err := store.Move(mortalSource{mortal{file, &commits}, file.Tables}, mortal{database, &commits}, m.key)
	return err
}

func (m removal) openFile() error     { return tryOpen(m.t, storetest.Bolt(m.t, m.path), m.key) }
func (m removal) openDatabase() error { return tryOpen(m.t, storetest.Postgres(m.t, m.url), m.key) }

func TestMove(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	const all = 3

	t.Run("copies every row, once", func(t *testing.T) {
		m := newRemoval(t, server)
		check(t, m.move(all))
		file, database := storetest.Bolt(t, m.path), storetest.Postgres(t, m.url)
		tables, err := file.Tables()
		check(t, err)
		for _, table := range tables {
			if table != "label" {
				same(t, table, stored(t, database, table), stored(t, file, table))
			}
		}
		check(t, file.Close())
		s := storetest.On(t, database, m.key)
		check(t, s.Update(note("after", succeed)))
		same(t, "records", chainLength(t, s), 51)

		wantRefusal(t, m.openFile(), "moved to PostgreSQL")
		m.url = server.NewDatabase(t)
		wantRefusal(t, m.move(all), "already been moved")
	})

	t.Run("never leaves two that can run", func(t *testing.T) {
		m := newRemoval(t, server)
		wantRefusal(t, m.move(1), "interrupted")
		check(t, m.openFile())
		wantRefusal(t, m.openDatabase(), "migrate again")
		wantRefusal(t, m.move(1), "interrupted")
		wantRefusal(t, m.openFile(), "moved to PostgreSQL")
		wantRefusal(t, m.openDatabase(), "migrate again")
		check(t, m.move(all))
		check(t, m.openDatabase())
	})

	t.Run("does not finish a copy that is out of date", func(t *testing.T) {
		m := newRemoval(t, server)
		wantRefusal(t, m.move(1), "interrupted")
		m.write(func(tx *store.Tx) { _ = note("since", succeed)(tx) })
		wantRefusal(t, m.move(all), "before it changed")
		check(t, m.openFile())
	})

	t.Run("refuses a wrong key and a database in use", func(t *testing.T) {
		m := newRemoval(t, server)
		stranger := m
		stranger.key = seal.Ephemeral()
		wantRefusal(t, stranger.move(all), "another key")
		check(t, m.openDatabase())
		wantRefusal(t, m.move(all), "already holds a store")
		check(t, m.openFile())
	})
}
