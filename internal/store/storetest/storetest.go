// Package storetest opens stores for tests.
package storetest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
	"interlock/internal/store/postgres"
)

// Open returns an empty store that lasts as long as the test.
func Open(tb testing.TB, sinks ...string) *store.Store {
	tb.Helper()
	return On(tb, Bolt(tb, filepath.Join(tb.TempDir(), "interlock.db")), seal.Ephemeral(), sinks...)
}

// On opens the store that an engine holds, for as long as the test lasts.
func On(tb testing.TB, engine store.Engine, key *seal.Key, sinks ...string) *store.Store {
	tb.Helper()
	s, err := store.Open(engine, Options(tb, key, sinks...))
	return keep(tb, s, err)
}

// Options returns those of a store that logs to the test.
func Options(tb testing.TB, key *seal.Key, sinks ...string) store.Options {
	tb.Helper()
	return store.Options{Key: key, Sinks: sinks, Log: slog.New(slog.NewTextHandler(tb.Output(), nil))}
}

// Bolt opens a file's engine, for as long as the test lasts.
func Bolt(tb testing.TB, path string) *bolt.Engine {
	tb.Helper()
	engine, err := bolt.Open(path)
	return keep(tb, engine, err)
}

// Postgres opens a database's engine, for as long as the test lasts.
func Postgres(tb testing.TB, url string) *postgres.Engine {
	tb.Helper()
	engine, err := postgres.Open(url)
	return keep(tb, engine, err)
}

func keep[T interface{ Close() error }](tb testing.TB, opened T, err error) T {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := opened.Close(); err != nil {
			tb.Error(err)
		}
	})
	return opened
}
