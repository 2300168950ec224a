//nolint:thelper // these are tests that a table runs, and not helpers
package postgres_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/internal/store"
	"interlock/internal/store/postgres"
	"interlock/internal/store/storetest"
	"interlock/internal/testenv"
)

// The store's own tests hold this engine to the contract. These are of what
// only a shared server brings.

// tally adds a mark to a row.
func tally(mark string) func(store.Batch) error {
	return func(batch store.Batch) error {
		marks, err := batch.Get("t", "tally")
		return errors.Join(err, batch.Put("t", "tally", append(slices.Clone(marks), mark...)), batch.Signal(mark))
	}
}

func wantTally(t *testing.T, engine store.Engine, want string) {
	t.Helper()
	check(t, engine.View(func(rows store.Rows) error {
		marks, err := rows.Get("t", "tally")
		if string(marks) != want {
			t.Errorf("the tally is %q, want %q", marks, want)
		}
		return err
	}))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "marker") {
		t.Errorf("got %v, want an error with %q and no password", err, words)
	}
}

func TestSharedDatabase(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	for name, test := range map[string]func(*testing.T, string){
		"daemons start at once and take turns": daemonsStartAtOnceAndTakeTurns,
		"newer schema is refused":              newerSchemaIsRefused,
		"read-only server is refused":          readOnlyServerIsRefused,
		"paused writer is evicted":             pausedWriterIsEvicted,
		"half-sent commit is evicted":          halfSentCommitIsEvicted,
		"silent server is given up":            silentServerIsGivenUp,
		"unanswered commit is not repeated":    unansweredCommitIsNotRepeated,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewDatabase(t))
		})
	}
}

func daemonsStartAtOnceAndTakeTurns(t *testing.T, url string) {
	testenv.SQL(t, url, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database()); END $$`)
	var daemons sync.WaitGroup
	for range 4 {
		daemons.Go(func() {
			engine, err := postgres.Open(url)
			if err != nil {
				t.Error(err)
				return
			}
			defer engine.Close()
			for range 25 {
				if err := engine.Update(tally("|")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	daemons.Wait()
	wantTally(t, storetest.Postgres(t, url), strings.Repeat("|", 100))
}

func newerSchemaIsRefused(t *testing.T, url string) {
	storetest.Postgres(t, url)
	testenv.SQL(t, url, "INSERT INTO interlock_schema VALUES (1000)")
	_, err := postgres.Open(url)
	wantError(t, err, "upgrade Interlock")
}

func readOnlyServerIsRefused(t *testing.T, url string) {
	_, err := postgres.Open(url + "&default_transaction_read_only=on")
	wantError(t, err, "read only")
}

func pausedWriterIsEvicted(t *testing.T, url string) {
	paused, other := storetest.Postgres(t, url), storetest.Postgres(t, url)
	err := paused.Update(func(batch store.Batch) error {
		check(t, tally("lost")(batch))
		check(t, other.Update(tally("a")))
		return nil
	})
	wantError(t, err, "")
	check(t, paused.Update(tally("b")))
	wantTally(t, other, "ab")
}

func halfSentCommitIsEvicted(t *testing.T, url string) {
	link := testenv.NewLink(t, url)
	paused, other := storetest.Postgres(t, link.URL), storetest.Postgres(t, url)
	check(t, paused.Update(tally("a")))
	stalled, outcome := link.Stall("the last statement but one"), make(chan error)
	go func() {
		outcome <- paused.Update(func(batch store.Batch) error {
			return errors.Join(tally("lost")(batch), batch.Signal("the last statement but one"))
		})
	}()
	<-stalled
	check(t, other.Update(tally("b")))
	wantError(t, <-outcome, "")
	wantTally(t, other, "ab")
}

func silentServerIsGivenUp(t *testing.T, url string) {
	link := testenv.NewLink(t, url)
	engine := storetest.Postgres(t, link.URL)
	link.Stall("[lost]")
	wantError(t, engine.Update(tally("[lost]")), "timeout")
	check(t, engine.Update(tally("a")))
	wantTally(t, engine, "a")
}

func unansweredCommitIsNotRepeated(t *testing.T, url string) {
	link := testenv.NewLink(t, url)
	engine := storetest.Postgres(t, link.URL)
	lost := link.LoseAnswer("[once]")
	wantError(t, engine.Update(tally("[once]")), "")
	<-lost
	check(t, engine.Update(tally("b")))
	wantTally(t, engine, "[once]b")
}

func TestSignalsSurviveARestart(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	url := server.NewDatabase(t)
	// An operator's setting must not make an acknowledged commit one that a crash loses.
	url += "&synchronous_commit=off"
	listener, heard := storetest.Postgres(t, url), make(chan string, 10)
	listener.OnSignal(func(topic string) { heard <- topic })
	hear := func(want string) {
		t.Helper()
		select {
		case topic := <-heard:
			if topic != want {
				t.Fatalf("heard %q, want %q", topic, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("never heard %q", want)
		}
	}
	check(t, storetest.Postgres(t, url).Update(tally("a")))
	hear("a")

	server.Crash()
	wantError(t, listener.Update(tally("lost")), "")
	wantError(t, listener.View(func(rows store.Rows) error { _, err := rows.Get("t", "tally"); return err }), "")
	server.Start()
	hear(store.AnyTopic)

	check(t, storetest.Postgres(t, url).Update(tally("b")))
	hear("b")
	check(t, listener.Update(tally("c")))
	wantTally(t, listener, "abc")
}

func TestErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	nowhere := t.TempDir()
	for url, words := range map[string]string{
		"postgres://u:marker@/db?":                    "failed to connect",
		"postgres:///db?password=marker&":             "failed to connect",
		"postgres://u:1/marker@/db?":                  "ambiguous",
		"postgres://u:a@marker@/db?":                  "ambiguous",
		"postgres://u:a?marker@/db?":                  "ambiguous",
		"postgres://u:a#marker@/db?":                  "ambiguous",
		"postgres://u:%zzmarker@/db?":                 "not valid",
		"postgres:///db?password=marker&port=eighty&": "not valid",
	} {
		_, err := postgres.Open(url + "host=" + nowhere)
		wantError(t, err, words)
	}
}
