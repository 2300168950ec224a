// Package backup takes copies of a store that is in use.
package backup

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

// spoolFile holds a copy while it is being read.
const spoolFile = "backup.partial"

// Source is a store that can be copied.
type Source struct {
	Store *store.Store
	// Engine is beneath Store. It is nil for PostgreSQL, which has tools of its own.
	Engine *bolt.Engine
	// Dir has room for one copy.
	Dir string
	Log *slog.Logger

	taking sync.Mutex
}

// Take gives read a consistent copy, marked as one. The copy is made on disk
// first, so however slow read is, it holds nothing of the store.
func (s *Source) Take(by gate.Actor, read func(file *os.File, size int64)) error {
	if !by.Person.In(identity.AdminGroup) {
		return fault.New(fault.Forbidden, "Only a member of the group %s may take a backup.", identity.AdminGroup)
	}
	if s.Engine == nil {
		return fault.New(fault.Unsupported, "This Interlock keeps its store in PostgreSQL.").
			Fix("Back the database up with pg_dump, and keep a copy of key_file. After pg_restore, start once with `interlock serve --restored`.")
	}
	if !s.taking.TryLock() {
		return fault.New(fault.Busy, "Another backup is being taken.").Fix("Try again when it has ended.")
	}
	defer s.taking.Unlock()
	if err := <-s.Store.Record(by.Record(audit.Backup)); err != nil {
		return err
	}

	path := filepath.Join(s.Dir, spoolFile)
	defer os.Remove(path)
	file, size, err := s.spool(path)
	if err != nil {
		s.Log.Error("a backup failed", "error", err)
		return fault.New(fault.StoreUnavailable, "The copy could not be made: %v.", err).Fix("Check that data_dir has room for a second copy of the store.")
	}
	defer file.Close()
	read(file, size)
	return nil
}

func (s *Source) spool(path string) (*os.File, int64, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	taken := time.Now()
	if err := s.Engine.Copy(path); err != nil {
		return nil, 0, err
	}
	if err := s.mark(path, taken); err != nil {
		return nil, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func (s *Source) mark(path string, taken time.Time) error {
	engine, err := bolt.Open(path)
	if err != nil {
		return err
	}
	copied, err := store.Open(engine, store.Options{Key: s.Store.Key(), Log: s.Log})
	if err != nil {
		return err
	}
	err = copied.Update(func(tx *store.Tx) error { gate.MarkAsCopy(tx, taken); return nil })
	return errors.Join(err, copied.Close())
}
