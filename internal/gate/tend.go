package gate

import (
	"context"
	"sync"
	"time"

	"interlock/internal/approval"
	"interlock/internal/store"
)

const (
	// adoptEvery is how often running requests that have no runner are looked for.
	adoptEvery = 5 * time.Second
	sweepEvery = 10 * time.Minute
	// expiryBatch bounds the transaction that ends requests after a long downtime.
	expiryBatch = 200
)

// Run expires requests as their deadlines pass, and resumes those whose runner
// has stopped, until ctx ends. The store logs its own failures, and each chore
// is simply done again later.
func (g *Gate) Run(ctx context.Context) {
	parked, stop := g.store.Watch(store.TopicDeadlines)
	defer stop()
	departed, stop := g.store.Watch(topicDepartures)
	defer stop()
	if g.replica != "" {
		var beating sync.WaitGroup
		beating.Go(func() { g.keepCompany(ctx) })
		defer beating.Wait()
	}
	adopt, sweep := time.Tick(adoptEvery), time.Tick(sweepEvery)
	g.adopt()
	for {
		select {
		case <-ctx.Done():
			return
		case <-parked:
		case <-time.After(g.expire()):
		case <-departed:
			g.adopt()
		case <-adopt:
			g.adopt()
		case <-sweep:
			_ = g.store.Sweep()
		}
	}
}

// adopt gives a runner to each running request that lacks one.
func (g *Gate) adopt() {
	var orphans []string
	_ = g.store.View(func(tx *store.Tx) error {
		for id := range tx.Find(store.Filter{Status: approval.Running}) {
			if !g.crew.has(id) && g.orphaned(tx, tx.Request(id)) {
				orphans = append(orphans, id)
			}
		}
		return nil
	})
	for _, id := range orphans {
		if !g.crew.isDraining() && g.takeOver(id) == nil {
			g.launch(id)
		}
	}
}

// orphaned reports whether a request is running, and no other live process answers for it.
func (g *Gate) orphaned(tx *store.Tx, r *approval.Request) bool {
	return r != nil && r.Status == approval.Running && (r.Runner == g.process || !alive(tx, r.Runner))
}

// takeOver makes this process a request's runner. A step that was claimed
// stays claimed: the new runner may follow it or close it, but never sends it.
func (g *Gate) takeOver(id string) error {
	return g.store.Update(func(tx *store.Tx) error {
		r := tx.Request(id)
		if !g.orphaned(tx, r) {
			return errClaimed
		}
		g.signOn(tx)
		r.Runner = g.process
		tx.SaveQuietly(r)
		return nil
	})
}

// expire ends overdue requests, and returns the time until more will be.
func (g *Gate) expire() time.Duration {
	next := adoptEvery
	var overdue []string
	err := g.store.View(func(tx *store.Tx) error {
		for id, deadline := range tx.Deadlines() {
			if next = deadline.Sub(tx.Now); next > 0 || len(overdue) == expiryBatch {
				break
			}
			overdue = append(overdue, id)
		}
		return nil
	})
	if err == nil && len(overdue) > 0 {
		err = g.store.Update(func(tx *store.Tx) error {
			for _, id := range overdue {
				if r := tx.Request(id); r != nil && r.Status == approval.Pending && r.Expire(tx.Now) {
					save(tx, r, approval.Pending)
				}
			}
			return nil
		})
	}
	if err != nil {
		return retryEvery
	}
	return next
}
