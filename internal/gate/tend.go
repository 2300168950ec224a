package gate

import (
	"context"
	"slices"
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

// Run expires requests as their deadlines pass, and resumes those that were
// running when the daemon last stopped, until ctx ends. The store logs its own
// failures, and each chore is simply done again later.
func (g *Gate) Run(ctx context.Context) {
	parked, stop := g.store.Watch(store.TopicDeadlines)
	defer stop()
	adopt, sweep := time.Tick(adoptEvery), time.Tick(sweepEvery)
	g.adopt()
	for {
		select {
		case <-ctx.Done():
			return
		case <-parked:
		case <-time.After(g.expire()):
		case <-adopt:
			g.adopt()
		case <-sweep:
			_ = g.store.Sweep()
		}
	}
}

// adopt gives a runner to each running request that lacks one.
func (g *Gate) adopt() {
	var running []string
	_ = g.store.View(func(tx *store.Tx) error {
		running = slices.Collect(tx.Find(store.Filter{Status: approval.Running}))
		return nil
	})
	for _, id := range running {
		g.launch(id)
	}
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
