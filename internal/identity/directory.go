package identity

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"interlock/internal/config"
)

// Directory finds agents and people. It is safe to use while it is replaced.
type Directory struct {
	current atomic.Pointer[listing]
	// providerGroups are those of the first configuration, as the provider is.
	providerGroups []string

	// mu guards what the listing is made from.
	mu          sync.Mutex
	config      *config.Config
	memberships map[Account]Membership
}

// A listing is keyed by tokens' hashes, so the time of a look-up tells nothing
// of any token.
type listing struct {
	agents          map[string]Agent
	agentsByHash    map[string]Agent
	agentsByAccount map[Account]Agent
	people          Roster
	peopleByHash    map[string]Person
	peopleInSlack   map[string]Person
	// peopleByAccount have their entries' groups alone.
	peopleByAccount map[Account]Person
	// until is when the first membership lapses, or zero.
	until time.Time
}

// NewDirectory lists the configuration's agents and people.
func NewDirectory(c *config.Config) *Directory {
	d := new(Directory)
	if c.OIDC != nil {
		d.providerGroups = slices.Sorted(maps.Keys(c.OIDC.Groups))
	}
	d.Replace(c)
	return d
}

// Replace swaps in all of the configuration's agents and people at once.
func (d *Directory) Replace(c *config.Config) { d.relist(func() { d.config = c }) }

// SetMemberships swaps in all the groups that people have from the provider.
func (d *Directory) SetMemberships(all map[Account]Membership) {
	d.relist(func() { d.memberships = all })
}

// listing drops a membership the moment that it lapses, even while the store is down.
func (d *Directory) listing() *listing {
	if l := d.current.Load(); l.until.IsZero() || time.Now().Before(l.until) {
		return l
	}
	return d.relist(func() {})
}

func (d *Directory) relist(change func()) *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	l := &listing{
		agents: map[string]Agent{}, agentsByHash: map[string]Agent{}, agentsByAccount: map[Account]Agent{},
		people: Roster{}, peopleByHash: map[string]Person{}, peopleInSlack: map[string]Person{}, peopleByAccount: map[Account]Person{},
	}
	for name, entry := range d.config.Agents {
		agent := agentFrom(name, entry)
		l.agents[name] = agent
		index(l.agentsByHash, entry.TokenSHA256, agent)
		index(l.agentsByAccount, accountAt(d.config.OIDC, entry.OIDCSubject, ""), agent)
	}
	for name, entry := range d.config.People {
		account := accountAt(d.config.OIDC, entry.OIDCSubject, entry.OIDCEmail)
		person := Person{Name: name, Groups: entry.Groups, SlackID: entry.SlackID, Credential: entry.TokenSHA256 + account.Key(), Account: account}
		if account != (Account{}) {
			person.MayJoin = d.providerGroups
			l.peopleByAccount[account] = person
		}
		if held := d.memberships[account]; time.Now().Before(held.Until) {
			person = person.joining(held.Groups)
			if l.until.IsZero() || held.Until.Before(l.until) {
				l.until = held.Until
			}
		}
		l.people[name] = person
		index(l.peopleByHash, entry.TokenSHA256, person)
		index(l.peopleInSlack, entry.SlackID, person)
	}
	d.current.Store(l)
	return l
}

// index files a value under a key that is set.
func index[K comparable, V any](values map[K]V, key K, value V) {
	if key != *new(K) {
		values[key] = value
	}
}

// Agent finds an agent by name.
func (d *Directory) Agent(name string) (Agent, bool) {
	agent, ok := d.listing().agents[name]
	return agent, ok
}

// AgentNames lists the agents in order.
func (d *Directory) AgentNames() []string { return slices.Sorted(maps.Keys(d.listing().agents)) }

// AgentByToken finds the agent that a bearer token belongs to.
func (d *Directory) AgentByToken(token string) (Agent, bool) {
	agent, ok := d.listing().agentsByHash[HashToken(token)]
	return agent, ok && token != ""
}

// People returns everyone. The caller must not change the map.
func (d *Directory) People() Roster { return d.listing().people }

// PersonByToken finds the person that a bearer token belongs to.
func (d *Directory) PersonByToken(token string) (Person, bool) {
	person, ok := d.listing().peopleByHash[HashToken(token)]
	return person, ok && token != ""
}

// PersonInSlack finds the person with a Slack user id.
func (d *Directory) PersonInSlack(id string) (Person, bool) {
	person, ok := d.listing().peopleInSlack[id]
	return person, ok
}
