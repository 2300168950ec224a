package oidc

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"interlock/internal/config"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// sighting is what the provider said of an account at its last sign-in. It has
// the provider's names and no deadline, so that a stricter configuration applies to it at once.
type sighting struct {
	Account identity.Account `json:"account"`
	Claimed []string         `json:"claimed"`
	At      time.Time        `json:"at"`
}

const sightings store.Table[sighting] = "oidc_groups"

// topicGroups is signalled when the sightings change.
const topicGroups = "oidc_groups"

// Groups keeps the groups that people have from the provider in the store, and
// from there in the directory, so that every channel and replica sees the same.
type Groups struct {
	Config    config.OIDC
	Store     *store.Store
	Directory *identity.Directory

	// loading keeps an older reading from replacing a newer one.
	loading sync.Mutex
}

// Of returns the groups that the values of a claim put a person in.
func (g *Groups) Of(claimed []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Config.Groups)), func(group string) bool {
		return !slices.Contains(claimed, g.Config.Groups[group])
	})
}

// Remember replaces what the provider last said of a person. It keeps no group that means nothing here.
func (g *Groups) Remember(tx *store.Tx, person identity.Person, claimed []string) {
	seen := sighting{Account: person.Account, At: tx.Now}
	for _, group := range g.Of(claimed) {
		seen.Claimed = append(seen.Claimed, g.Config.Groups[group])
	}
	sightings.PutUntil(tx, person.Account.Key(), seen, tx.Now.Add(g.Config.KeepGroups.Duration))
	tx.Signal(topicGroups)
}

// DropGroups takes the provider's groups from everyone, until they sign in again.
func DropGroups(tx *store.Tx) {
	sightings.Clear(tx)
	tx.Signal(topicGroups)
}

// Load brings the directory up to date.
func (g *Groups) Load() error {
	g.loading.Lock()
	defer g.loading.Unlock()
	all := map[identity.Account]identity.Membership{}
	err := g.Store.View(func(tx *store.Tx) error {
		for _, seen := range sightings.Scan(tx, store.Span{}) {
			all[seen.Account] = identity.Membership{Groups: g.Of(seen.Claimed), Until: seen.At.Add(g.Config.KeepGroups.Duration)}
		}
		return nil
	})
	if err == nil {
		g.Directory.SetMemberships(all)
	}
	return err
}

// Follow loads whenever someone signs in at any replica, until ctx ends. The store logs its own failures.
func (g *Groups) Follow(ctx context.Context) {
	changed, stop := g.Store.Watch(topicGroups)
	defer stop()
	for {
		var again <-chan time.Time
		if g.Load() != nil {
			again = time.After(askAgainAfter)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}
