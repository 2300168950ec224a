// Package identity knows the agents and the people. They are distinct types
// found by distinct look-ups, so that no agent can be taken for a person.
package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"interlock/internal/config"
)

// Agent is a caller of tools.
type Agent struct {
	Name   string
	Owner  string
	Groups []string
	// Wait is how long one of its calls is held.
	Wait       time.Duration
	MaxPending int
	// CallsPerSecond is zero for no limit.
	CallsPerSecond float64
	Elicitation    bool
}

// Person is someone who may vote.
type Person struct {
	Name    string
	Groups  []string
	SlackID string
	// Credential changes when the person's token or account does, which ends
	// their sign-ins. It is empty for someone who is only in Slack.
	Credential string
	// Account is zero for someone who does not sign in through the provider.
	Account Account
	// MayJoin lists the groups that the provider could put them in at their next sign-in.
	MayJoin []string
}

// AdminGroup holds the people who may lift a freeze and take backups.
const AdminGroup = "admin"

// In reports whether the person is in any of the groups.
func (p Person) In(groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(p.Groups, group) })
}

func (p Person) joining(groups []string) Person {
	for _, group := range groups {
		if !p.In(group) {
			p.Groups = append(slices.Clip(p.Groups), group)
		}
	}
	return p
}

// Roster holds all people, by name.
type Roster map[string]Person

// AtBest returns the roster as it would be if the provider put everyone in all the groups that it may.
func (r Roster) AtBest() Roster {
	best := make(Roster, len(r))
	for name, person := range r {
		best[name] = person.joining(person.MayJoin)
	}
	return best
}

// NewToken returns a bearer token of 130 random bits.
func NewToken() string { return "ilk_" + rand.Text() }

// HashToken returns the form in which the configuration holds a token.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func agentFrom(name string, c config.Agent) Agent {
	return Agent{
		Name: name, Owner: c.Owner, Groups: c.Groups,
		Wait: c.Wait.Duration, MaxPending: c.MaxPending, CallsPerSecond: c.CallsPerSecond,
		Elicitation: c.Elicitation == nil || *c.Elicitation,
	}
}
