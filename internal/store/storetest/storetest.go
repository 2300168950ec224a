// Package storetest opens stores for tests.
package storetest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

// Open returns an empty store that lasts as long as the test.
func Open(t testing.TB, sinks ...string) *store.Store {
	t.Helper()
	engine, err := bolt.Open(filepath.Join(t.TempDir(), "interlock.db"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := store.Open(engine, store.Options{Key: seal.Ephemeral(), Sinks: sinks, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
