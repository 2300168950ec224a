package trail

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json/v2"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

const day = 24 * time.Hour

// lab is a store, with the engine beneath it for tests that damage it.
type lab struct {
	*store.Store
	t      *testing.T
	engine store.Engine
	path   string
}

func newLab(t *testing.T) *lab {
	t.Helper()
	l := &lab{t: t, path: filepath.Join(t.TempDir(), "interlock.db")}
	engine, err := bolt.Open(l.path)
	l.check(err)
	l.engine = engine
	l.Store, err = store.Open(engine, store.Options{Key: seal.Ephemeral(), Sinks: []string{"chat"}, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	l.check(err)
	t.Cleanup(func() { l.check(l.Close()) })
	return l
}

func (l *lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) record(records ...audit.Record) {
	l.t.Helper()
	l.check(l.Update(func(tx *store.Tx) error {
		for _, r := range records {
			tx.Record(r)
		}
		return nil
	}))
}

// write adds a read for each r, a change for each C, and a checkpoint for each s.
func (l *lab) write(recipe string) {
	l.t.Helper()
	var records []audit.Record
	for _, letter := range recipe {
		if letter != 's' {
			records = append(records, audit.Record{Kind: audit.Call, Tool: string(letter), Harmless: letter == 'r'})
			continue
		}
		l.record(records...)
		records = nil
		l.sign(false)
	}
	l.record(records...)
}

func (l *lab) sign(announce bool) audit.Checkpoint {
	l.t.Helper()
	checkpoint, err := Checkpoint(l.Store, announce)
	l.check(err)
	return checkpoint
}

func (l *lab) prune(reads, changes time.Duration) error {
	return Prune(context.Background(), l.Store, config.Audit{KeepReads: config.Duration{Duration: reads}, KeepChanges: config.Duration{Duration: changes}})
}

func (l *lab) export(q Query) []byte {
	l.t.Helper()
	var out bytes.Buffer
	l.check(Export(l.t.Context(), l.Store, q, &out, nil))
	return out.Bytes()
}

func (l *lab) verify(export []byte, published ...audit.Checkpoint) error {
	_, err := audit.Verify(bytes.NewReader(export), l.Key().Signer().Public().(ed25519.PublicKey), published)
	return err
}

func (l *lab) decode(export []byte) (records []audit.Record) {
	l.t.Helper()
	for line := range bytes.Lines(export) {
		var r audit.Record
		l.check(json.Unmarshal(line, &r))
		records = append(records, r)
	}
	return records
}

// shape verifies the trail, and returns it as a recipe with _ for a gap.
func (l *lab) shape(published ...audit.Checkpoint) (recipe string) {
	l.t.Helper()
	export := l.export(Query{})
	l.check(l.verify(export, published...))
	for _, r := range l.decode(export) {
		recipe += map[audit.Kind]string{audit.Call: r.Tool, audit.Signed: "s", audit.GapLine: "_"}[r.Kind]
	}
	return recipe
}

func (l *lab) size() int64 {
	l.t.Helper()
	info, err := os.Stat(l.path)
	l.check(err)
	return info.Size()
}
