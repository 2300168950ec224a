package backup

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

var admin = gate.Actor{Person: identity.Person{Name: "oncall", Groups: []string{identity.AdminGroup}}}

const rows store.Table[string] = "rows"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, key *seal.Key) *Source {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	engine, err := bolt.Open(filepath.Join(dir, "db"))
	check(t, err)
	s, err := store.Open(engine, store.Options{Key: key, Log: log})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return &Source{Store: s, Engine: engine, Dir: dir, Log: log}
}

func TestASlowReaderHoldsUpOnlyTheNextBackup(t *testing.T) {
	key, elsewhere := seal.Ephemeral(), t.TempDir()
	source := open(t, t.TempDir(), key)
	put := func(key, value string) {
		check(t, source.Store.Update(func(tx *store.Tx) error { rows.Put(tx, key, value); return nil }))
	}
	put("before", "")
	check(t, os.WriteFile(filepath.Join(source.Dir, spoolFile), []byte("left by a crash"), 0o600))

	check(t, source.Take(admin, func(file *os.File, size int64) {
		for i := range 4 { // bbolt must enlarge its map, which waits for any open snapshot
			put(strconv.Itoa(i), strings.Repeat("x", 256<<10))
		}
		if err := source.Take(admin, nil); !fault.Is(err, fault.Busy) {
			t.Errorf("a second backup got %v", err)
		}
		content, err := io.ReadAll(file)
		if err != nil || int64(len(content)) != size {
			t.Errorf("read %d of %d bytes: %v", len(content), size, err)
		}
		check(t, os.WriteFile(filepath.Join(elsewhere, "db"), content, 0o600))
	}))
	if _, err := os.Stat(filepath.Join(source.Dir, spoolFile)); err == nil {
		t.Error("the copy was left in the data folder")
	}

	check(t, open(t, elsewhere, key).Store.View(func(tx *store.Tx) error {
		_, before := rows.Get(tx, "before")
		if _, after := rows.Get(tx, "0"); !before || after {
			t.Errorf("the copy has the earlier row: %t, the later one: %t", before, after)
		}
		return nil
	}))
}

func TestAFailedCopyNamesItsCauseAndDoesNotBlockTheNext(t *testing.T) {
	source := open(t, t.TempDir(), seal.Ephemeral())
	source.Dir = filepath.Join(source.Dir, "absent")
	if err := source.Take(admin, nil); !fault.Is(err, fault.StoreUnavailable) || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %v", err)
	}
	check(t, os.Mkdir(source.Dir, 0o700))
	check(t, source.Take(admin, func(*os.File, int64) {}))
}
