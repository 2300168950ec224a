package gate

import (
	"context"
	"fmt"
	"time"

	"interlock/internal/store"
)

// This file holds how daemons that share a store know of each other. Silence
// is counted in the listener's own heartbeats, so no two clocks are compared,
// and time in which it was itself paused or the store was down counts against nobody.

const (
	beatEvery = time.Second
	// silentBeats is how many heartbeats in a row a replica misses before it is taken for dead.
	silentBeats = 10
	// toleratedSkew is well within the margin of the outbox's leases.
	toleratedSkew = 2 * time.Second

	// topicDepartures is signalled when a replica has left or been taken for dead.
	topicDepartures = "departures"
)

// heartbeat is a replica's latest word.
type heartbeat struct {
	Name     string    `json:"name"`
	Revision string    `json:"revision"`
	At       time.Time `json:"at"`
}

// heartbeats has a row for each live process. A lone daemon writes none, so
// there every other process is dead.
const heartbeats store.Table[heartbeat] = "heartbeats"

// signOn makes sure that the step or request that this process is taking has a live runner.
func (g *Gate) signOn(tx *store.Tx) {
	if g.replica != "" {
		heartbeats.Put(tx, g.process, heartbeat{Name: g.replica, Revision: g.policy().Revision(), At: tx.Now})
	}
}

func alive(tx *store.Tx, process string) bool {
	_, found := heartbeats.Get(tx, process)
	return found
}

func signOff(tx *store.Tx, process string) {
	heartbeats.Delete(tx, process)
	tx.Signal(topicDepartures)
}

// Draining reports whether the gate has stopped taking changes.
func (g *Gate) Draining() bool { return g.crew.isDraining() }

// keepCompany beats until ctx ends, and then hands this process's requests to the others.
func (g *Gate) keepCompany(ctx context.Context) {
	for known := (company{}); ; {
		var next company
		if g.store.Update(func(tx *store.Tx) error { next = g.beat(tx, known); return nil }) == nil {
			known = next
			g.tell(known)
		}
		select {
		case <-ctx.Done():
			_ = g.store.Update(func(tx *store.Tx) error { signOff(tx, g.process); return nil }) // else they notice the silence
			return
		case <-time.After(beatEvery):
		}
	}
}

// company is what one heartbeat learned of the other replicas.
type company struct {
	at    time.Time
	peers []peer
	dead  []string
}

type peer struct {
	heartbeat
	process string
	missed  int
	// skew is the least by which its clock is ahead of ours, or behind if negative.
	skew time.Duration
}

// beat writes this process's heartbeat, and strikes off those who have stopped.
func (g *Gate) beat(tx *store.Tx, before company) company {
	g.signOn(tx)
	now := company{at: tx.Now}
	for process, latest := range heartbeats.Scan(tx, store.Span{}) {
		if process == g.process {
			continue
		}
		p := before.hear(process, latest, tx.Now)
		// A process that has just taken over a name has taken over its port too.
		if predecessor := before.at.IsZero() && p.Name == g.replica; predecessor || p.missed >= silentBeats {
			signOff(tx, process)
			now.dead = append(now.dead, p.Name)
		} else {
			now.peers = append(now.peers, p)
		}
	}
	return now
}

// hear compares a peer's latest heartbeat with the one that was known.
func (c company) hear(process string, latest heartbeat, now time.Time) peer {
	heard := peer{heartbeat: latest, process: process}
	for _, known := range c.peers {
		switch {
		case known.process != process:
		case known.At.Equal(latest.At):
			heard.missed, heard.skew = known.missed+1, known.skew
		default:
			// Updates take turns, so it wrote between our last heartbeat and this one.
			heard.skew = max(0, latest.At.Sub(now)) + min(0, latest.At.Sub(c.at))
		}
	}
	return heard
}

func (g *Gate) tell(c company) {
	for _, name := range c.dead {
		g.log.Warn("a replica has stopped, and its requests are taken over", "replica", name)
	}
	g.warn(c.disagreements(g.policy().Revision())...)
}

// disagreements says how the others differ from this replica.
func (c company) disagreements(revision string) (problems []string) {
	for _, p := range c.peers {
		if p.Revision != revision {
			problems = append(problems, fmt.Sprintf("The replica %s runs policy revision %s, and this one %s. Give all replicas the same rules.", p.Name, p.Revision, revision))
		}
		if p.skew.Abs() > toleratedSkew {
			problems = append(problems, fmt.Sprintf("The clock of the replica %s is more than %s from this one's, so they disagree on what has expired.", p.Name, toleratedSkew))
		}
	}
	return problems
}
