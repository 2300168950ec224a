package store_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/storetest"
	"interlock/internal/testenv"
)

// contract is what a store promises, whatever its engine.
var contract = map[string]func(*testing.T, database){
	"engine agrees with a map":           engineAgreesWithAMap,
	"engine keeps large batches":         engineKeepsLargeBatches,
	"engine undoes a failed update":      engineUndoesAFailedUpdate,
	"engine runs one update at a time":   engineRunsOneUpdateAtATime,
	"view is a snapshot":                 viewIsASnapshot,
	"waiting updates share a commit":     waitingUpdatesShareACommit,
	"bad job hinders no other":           badJobHindersNoOther,
	"lost commit fails every job":        lostCommitFailsEveryJob,
	"close commits what has begun":       closeCommitsWhatHasBegun,
	"trail is one chain":                 trailIsOneChain,
	"watchers hear of commits":           watchersHearOfCommits,
	"rows lapse and are swept":           rowsLapseAndAreSwept,
	"damaged row fails the transaction":  damagedRowFailsTheTransaction,
	"wrong key or format is refused":     wrongKeyOrFormatIsRefused,
	"indexes follow a request":           indexesFollowARequest,
	"find filters and pages":             findFiltersAndPages,
	"secrets and results are sealed":     secretsAndResultsAreSealed,
	"announcements fold into one notice": announcementsFoldIntoOneNotice,
}

func TestBolt(t *testing.T) {
	t.Parallel()
	honours(t, func(t *testing.T) func() store.Engine {
		t.Helper()
		path := filepath.Join(t.TempDir(), "interlock.db")
		return func() store.Engine { return storetest.Bolt(t, path) }
	})
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	honours(t, func(t *testing.T) func() store.Engine {
		t.Helper()
		url := server.NewDatabase(t)
		return func() store.Engine { return storetest.Postgres(t, url) }
	})
}

func honours(t *testing.T, create func(*testing.T) func() store.Engine) {
	t.Helper()
	for name, test := range contract {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database{t: t, engine: create(t), key: seal.Ephemeral()})
		})
	}
}

// database begins empty. It can be opened again once it has been closed.
type database struct {
	t      *testing.T
	engine func() store.Engine
	key    *seal.Key
}

func (d database) open(sinks ...string) *store.Store {
	d.t.Helper()
	return storetest.On(d.t, d.engine(), d.key, sinks...)
}

const notes store.Table[string] = "notes"

func update(t *testing.T, s *store.Store, write func(*store.Tx)) {
	t.Helper()
	check(t, s.Update(func(tx *store.Tx) error { write(tx); return nil }))
}

func view(t *testing.T, s *store.Store, read func(*store.Tx)) {
	t.Helper()
	check(t, s.View(func(tx *store.Tx) error { read(tx); return nil }))
}

func noteKeys(t *testing.T, s *store.Store) (keys []string) {
	t.Helper()
	view(t, s, func(tx *store.Tx) {
		for key := range notes.Scan(tx, store.Span{}) {
			keys = append(keys, key)
		}
	})
	return keys
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func await(t *testing.T, what string, ready <-chan struct{}) {
	t.Helper()
	select {
	case <-ready:
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
}
