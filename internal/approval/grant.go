package approval

import (
	"slices"
	"time"

	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

// Grant lets one agent do one action to one target for a while, with any
// arguments, on the votes that were given for one request.
type Grant struct {
	// ID is that request's.
	ID     string      `json:"id"`
	Agent  string      `json:"agent"`
	Action plan.Action `json:"action"`
	Target plan.Target `json:"target"`
	// Rules names the reviews that the approvers were shown.
	Rules     []string  `json:"rules"`
	Votes     []Vote    `json:"votes"`
	IssuedAt  time.Time `json:"issued_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Subject returns the one step that the agent asked for, if there is only one
// and it has only one target. Only such a request can offer a grant.
func (r *Request) Subject() (Step, bool) {
	last := r.Steps[len(r.Steps)-1]
	alone := len(r.Steps) == 1 || r.Steps[len(r.Steps)-2].Snapshot != ""
	return last, alone && len(last.Targets) == 1
}

// GrantOffered returns for how long approvers may grant, or zero if they may not.
func (r *Request) GrantOffered() time.Duration {
	if _, ok := r.Subject(); !ok || !r.Parked() || r.FiledBy != "" {
		return 0
	}
	shortest := r.Reviews[0].Grant
	for _, review := range r.Reviews {
		shortest = min(shortest, review.Grant)
	}
	return time.Duration(shortest)
}

// Grant returns the grant that an approved request's votes give. They give one
// only if those who chose to grant make up the quorum by themselves.
func (r *Request) Grant(people identity.Roster) (Grant, bool) {
	votes := slices.DeleteFunc(slices.Clone(r.Votes), func(v Vote) bool { return !v.Grant || v.BreakGlass })
	granting := Quorum{people: people, owner: r.Owner, votes: votes}
	if r.ApprovedAt.IsZero() || r.GrantOffered() == 0 || granting.Needed(r.Reviews) > 0 {
		return Grant{}, false
	}
	step, _ := r.Subject()
	grant := Grant{
		ID: r.ID, Agent: r.Agent, Action: step.Action, Target: step.Targets[0], Votes: votes,
		IssuedAt: r.ApprovedAt, ExpiresAt: r.ApprovedAt.Add(r.GrantOffered()),
	}
	for _, review := range r.Reviews {
		grant.Rules = append(grant.Rules, review.Rule)
	}
	return grant, true
}

// Use is an occasion on which a grant might stand in for votes.
type Use struct {
	Agent   identity.Agent
	Action  plan.Action
	Target  plan.Target
	Reviews []policy.Terms
	At      time.Time
}

// Covers reports whether the grant satisfies every review of a use.
func (g Grant) Covers(use Use, people identity.Roster) bool {
	sameTarget := g.Target.Key() == use.Target.Key() && g.Target.Host == use.Target.Host && g.Target.Identity == use.Target.Identity
	if g.Agent != use.Agent.Name || g.Action != use.Action || !sameTarget || !use.At.Before(g.ExpiresAt) {
		return false
	}
	quorum := Quorum{people: people, owner: use.Agent.Owner, votes: g.Votes}
	return !slices.ContainsFunc(use.Reviews, func(review policy.Terms) bool {
		lapsed := use.At.Sub(g.IssuedAt) >= time.Duration(review.Grant)
		return lapsed || !slices.Contains(g.Rules, review.Rule) || quorum.Missing(review) > 0
	})
}

// Freeze stops the changes of one agent, or of all.
type Freeze struct {
	// Agent is empty for all.
	Agent  string    `json:"agent,omitzero"`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitzero"`
	At     time.Time `json:"at"`
}
