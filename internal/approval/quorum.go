package approval

import (
	"maps"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/policy"
)

// Quorum weighs votes against reviews. It goes by who is in which group now,
// so the vote of a person who has been removed counts no longer.
type Quorum struct {
	people    identity.Roster
	owner     string
	votes     []Vote
	confirmed bool
}

// Quorum returns the request's votes, ready to be weighed.
func (r *Request) Quorum(people identity.Roster) Quorum {
	return Quorum{people: people, owner: r.Owner, votes: r.Votes, confirmed: r.ConfirmedInClient}
}

// Needed returns the most approvals that any of the reviews still lacks.
func (q Quorum) Needed(reviews []policy.Terms) int {
	needed := 0
	for _, review := range reviews {
		needed = max(needed, q.Missing(review))
	}
	return needed
}

// Missing returns how many approvals a review still lacks.
func (q Quorum) Missing(review policy.Terms) int {
	if review.ConfirmInClient && q.confirmed {
		return 0
	}
	if slices.ContainsFunc(q.votes, func(v Vote) bool { return v.Decision == Approve && q.breaksGlass(v, review) }) {
		return 0
	}
	return max(0, review.Approvals-len(q.Approvers(review)))
}

// Approvers names the people whose approval counts towards a review.
func (q Quorum) Approvers(review policy.Terms) []string {
	var names []string
	for _, vote := range q.votes {
		if vote.Decision == Approve && q.counts(vote, review) && !slices.Contains(names, vote.Person) {
			names = append(names, vote.Person)
		}
	}
	return names
}

// Eligible names the people who may approve a review in the ordinary way.
func (q Quorum) Eligible(review policy.Terms) []string {
	return q.able(Ballot{Decision: Approve}, review, q.counts)
}

// Awaited names the people whose approval would bring the reviews nearer.
func (q Quorum) Awaited(reviews []policy.Terms) []string {
	awaited := map[string]bool{}
	for _, review := range reviews {
		if q.Missing(review) == 0 {
			continue
		}
		for _, name := range q.able(Ballot{Decision: Approve}, review, q.adds) {
			awaited[name] = true
		}
	}
	return slices.Sorted(maps.Keys(awaited))
}

// Unsatisfiable says which review the people could never satisfy, or returns nil.
// Groups that a sign-in could bring count, or the answer would depend on who signed in lately.
func (q Quorum) Unsatisfiable(reviews []policy.Terms) *fault.Error {
	q.people = q.people.AtBest()
	for _, review := range reviews {
		eligible := len(q.Eligible(review))
		breakers := q.able(Ballot{Decision: Approve, BreakGlass: true}, review, q.breaksGlass)
		if eligible >= review.Approvals || len(breakers) > 0 || review.ConfirmInClient {
			continue
		}
		who := ""
		if len(review.Groups) > 0 {
			who = " from " + strings.Join(review.Groups, " or ")
		}
		if review.ExcludeOwner {
			who += ", the agent's owner aside"
		}
		return fault.New(fault.Unsatisfiable, "Rule %s needs %d approval(s)%s, and only %d configured person(s) could give one.",
			review.Rule, review.Approvals, who, eligible)
	}
	return nil
}

// able names the people whose ballot would pass a test, by their best channel.
func (q Quorum) able(ballot Ballot, review policy.Terms, test func(Vote, policy.Terms) bool) []string {
	var names []string
	for name, person := range q.people {
		vote := Vote{Person: name, Ballot: ballot, Channel: Page}
		if person.Credential == "" {
			vote.Channel = Slack
		}
		if test(vote, review) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// counts reports whether the voter may answer the review by that channel.
func (q Quorum) counts(vote Vote, review policy.Terms) bool {
	person, known := q.people[vote.Person]
	if !known || q.excluded(vote.Person, review) || vote.Channel == Slack && !review.Slack {
		return false
	}
	// Whoever could approve by breaking the glass may also reject.
	breaker := (vote.BreakGlass || vote.Decision == Reject) && person.In(review.BreakGlass...)
	return len(review.Groups) == 0 || person.In(review.Groups...) || breaker
}

// adds reports whether an approval gives a review something that it lacks.
func (q Quorum) adds(vote Vote, review policy.Terms) bool {
	return q.breaksGlass(vote, review) && q.Missing(review) > 0 ||
		q.counts(vote, review) && !slices.Contains(q.Approvers(review), vote.Person)
}

func (q Quorum) breaksGlass(vote Vote, review policy.Terms) bool {
	return vote.BreakGlass && q.counts(vote, review) && q.people[vote.Person].In(review.BreakGlass...)
}

func (q Quorum) excluded(person string, review policy.Terms) bool {
	return review.ExcludeOwner && person == q.owner
}
