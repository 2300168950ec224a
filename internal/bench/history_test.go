package bench

import (
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"interlock/internal/audit"
	"interlock/internal/e2e/rig"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
)

// fill gives a daemon's store 10,000 pending requests, filed as agents file
// them, and copies of a real read's record until its trail has a million.
func fill(b *testing.B, r *rig.Rig) {
	b.Helper()
	c := dial(b, r.URL, stateless)
	check(b, c.call("list_nodes", "{}", done))
	read := r.Records(audit.Call)[0]
	read.Seq, read.Hash = 0, ""
	for range 10_000 {
		check(b, c.call("ssh_exec", restart(), pending))
	}
	r.Stop()

	key, err := seal.Load(filepath.Join(r.Dir, "data", "key"))
	check(b, err)
	engine, err := bolt.Open(filepath.Join(r.Dir, "data", "interlock.db"))
	check(b, err)
	s, err := store.Open(engine, store.Options{Key: key, Log: slog.Default()})
	check(b, err)
	for range 99 {
		check(b, s.Update(func(tx *store.Tx) error {
			for range 10_000 {
				tx.Record(read)
			}
			return nil
		}))
	}
	check(b, s.Close())
}

func BenchmarkFullStore(b *testing.B) {
	full, empty := rig.Start(b, parking(50)), rig.Start(b, parking(50))
	fill(b, full)
	var startUps []float64
	for round := range *rounds {
		if round > 0 {
			full.Stop()
		}
		began := time.Now()
		full.Start()
		startUps = append(startUps, time.Since(began).Seconds())
	}
	row("Start-up with 10,000 pending and a million records", startUps, " s", "< 2 s", "")

	both := func(title, target string, on func(*rig.Rig) side) {
		compare(b, title+", on that store against an empty one: latency", target, on(full), on(empty))
	}
	both("`list_nodes`", "≤ 1.2×", func(r *rig.Rig) side { return callers(b, 1, stateless, "list_nodes", "{}", done, r.URL) })
	both("Parking a call and rejecting it", "≤ 1.2×", func(r *rig.Rig) side {
		c := dial(b, r.URL, stateless)
		return side{func() error {
			id, err := c.park("ssh_exec", restart())
			if err != nil {
				return err
			}
			return vote(r, id, "reject")
		}}
	})

	// A page of requests costs more than a page of none, so both get a page's worth.
	c := dial(b, empty.URL, stateless)
	for range 100 {
		check(b, c.call("ssh_exec", restart(), pending))
	}
	for _, page := range []struct{ title, path, target string }{
		{"The pending page", "/", "≤ 1.2×"}, {"A history search that finds nothing", "/history?q=nowhere", ""},
	} {
		both(page.title, page.target, func(r *rig.Rig) side {
			browser := r.SignIn(rig.Oncall)
			return side{func() error {
				if status, body := browser.Get(page.path); status != http.StatusOK {
					return fmt.Errorf("%s got %d: %.200s", page.path, status, body)
				}
				return nil
			}}
		})
	}
}
