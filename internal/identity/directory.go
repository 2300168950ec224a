package identity

import (
	"maps"
	"slices"
	"sync/atomic"

	"interlock/internal/config"
)

// Directory finds agents and people. It is safe to use while it is replaced.
type Directory struct{ current atomic.Pointer[listing] }

// A listing is keyed by tokens' hashes, so the time of a look-up tells nothing
// of any token.
type listing struct {
	agents        map[string]Agent
	agentsByHash  map[string]Agent
	people        Roster
	peopleByHash  map[string]Person
	peopleInSlack map[string]Person
}

// NewDirectory lists the configuration's agents and people.
func NewDirectory(c *config.Config) *Directory {
	d := new(Directory)
	d.Replace(c)
	return d
}

// Replace swaps in all of the configuration's agents and people at once.
func (d *Directory) Replace(c *config.Config) {
	l := &listing{
		agents: map[string]Agent{}, agentsByHash: map[string]Agent{},
		people: Roster{}, peopleByHash: map[string]Person{}, peopleInSlack: map[string]Person{},
	}
	for name, entry := range c.Agents {
		agent := agentFrom(name, entry)
		l.agents[name], l.agentsByHash[entry.TokenSHA256] = agent, agent
	}
	for name, entry := range c.People {
		person := Person{Name: name, Groups: entry.Groups, SlackID: entry.SlackID, Credential: entry.TokenSHA256}
		l.people[name] = person
		if entry.TokenSHA256 != "" {
			l.peopleByHash[entry.TokenSHA256] = person
		}
		if entry.SlackID != "" {
			l.peopleInSlack[entry.SlackID] = person
		}
	}
	d.current.Store(l)
}

// Agent finds an agent by name.
func (d *Directory) Agent(name string) (Agent, bool) {
	agent, ok := d.current.Load().agents[name]
	return agent, ok
}

// AgentNames lists the agents in order.
func (d *Directory) AgentNames() []string { return slices.Sorted(maps.Keys(d.current.Load().agents)) }

// AgentByToken finds the agent that a bearer token belongs to.
func (d *Directory) AgentByToken(token string) (Agent, bool) {
	agent, ok := d.current.Load().agentsByHash[HashToken(token)]
	return agent, ok && token != ""
}

// People returns everyone. The caller must not change the map.
func (d *Directory) People() Roster { return d.current.Load().people }

// PersonByToken finds the person that a bearer token belongs to.
func (d *Directory) PersonByToken(token string) (Person, bool) {
	person, ok := d.current.Load().peopleByHash[HashToken(token)]
	return person, ok && token != ""
}

// PersonInSlack finds the person with a Slack user id.
func (d *Directory) PersonInSlack(id string) (Person, bool) {
	person, ok := d.current.Load().peopleInSlack[id]
	return person, ok
}
