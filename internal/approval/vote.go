package approval

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/policy"
)

// Channel is the way by which a person acted.
type Channel string

// The channels.
const (
	Slack Channel = "slack"
	Page  Channel = "page"
	API   Channel = "api"
)

// Decision is a person's answer.
type Decision string

// The decisions.
const (
	Approve Decision = "approve"
	Reject  Decision = "reject"
)

// MaxComment is the most characters in a person's comment or reason.
const MaxComment = 2000

// Ballot is what a person hands in.
type Ballot struct {
	Decision Decision `json:"decision"`
	Comment  string   `json:"comment,omitzero"`
	// Grant also gives the grant that the request offers.
	Grant bool `json:"grant,omitzero"`
	// BreakGlass stands in for the quorum. It needs a comment.
	BreakGlass bool `json:"break_glass,omitzero"`
}

// Vote is a ballot that was counted.
type Vote struct {
	Person string `json:"person"`
	Ballot
	Channel Channel   `json:"channel"`
	At      time.Time `json:"at"`
}

// Cast counts a vote, or says why it does not count. One rejection ends the
// request; the approval that satisfies the last review sets it running.
func (r *Request) Cast(vote Vote, people identity.Roster) error {
	if err := r.Check(vote, people); err != nil {
		return err
	}
	r.Votes = append(r.Votes, vote)
	if vote.Decision == Reject {
		message := vote.Person + " rejected the request."
		if vote.Comment != "" {
			message = vote.Person + " rejected the request: " + vote.Comment
		}
		r.End(fault.New(fault.Rejected, "%s", message), vote.At)
		return nil
	}
	r.startIfSatisfied(people, vote.At)
	return nil
}

// Check says why a vote would not count, or returns nil if it would.
func (r *Request) Check(vote Vote, people identity.Roster) error {
	quorum := r.Quorum(people)
	answerable := slices.DeleteFunc(slices.Clone(r.Reviews), func(t policy.Terms) bool { return !quorum.counts(vote, t) })
	switch {
	case vote.Decision != Approve && vote.Decision != Reject:
		return fault.New(fault.InvalidArgument, "The decision must be approve or reject.")
	case utf8.RuneCountInString(vote.Comment) > MaxComment:
		return fault.New(fault.InvalidArgument, "The comment is longer than %d characters.", MaxComment)
	case r.Status != Pending:
		return fault.New(fault.TooLate, "The request is no longer pending: it is %s.", r.Status)
	case !vote.At.Before(r.ExpiresAt):
		return fault.New(fault.TooLate, "The request has expired.")
	case len(answerable) == 0:
		return r.whyNot(vote, quorum)
	case vote.Decision == Reject:
		return nil
	case vote.BreakGlass && !slices.ContainsFunc(answerable, func(t policy.Terms) bool { return quorum.breaksGlass(vote, t) }):
		return fault.New(fault.Forbidden, "No rule lets %s break the glass on this request.", vote.Person)
	case vote.BreakGlass && strings.TrimSpace(vote.Comment) == "":
		return fault.New(fault.InvalidArgument, "Breaking the glass needs a reason.")
	case vote.Grant && r.GrantOffered() == 0:
		return fault.New(fault.InvalidArgument, "This request offers no grant.")
	// Earlier votes may have come to suffice, as their voters joined groups. Any of them may then set it running.
	case quorum.Needed(r.Reviews) > 0 && !slices.ContainsFunc(answerable, func(t policy.Terms) bool { return quorum.adds(vote, t) }):
		return fault.New(fault.TooLate, "%s has already approved this request.", vote.Person).Fix("Someone else must approve.")
	}
	return nil
}

// whyNot explains to a person why their vote counts towards no review.
func (r *Request) whyNot(vote Vote, quorum Quorum) error {
	onPage := vote
	onPage.Channel = Page
	if slices.ContainsFunc(r.Reviews, func(t policy.Terms) bool { return quorum.counts(onPage, t) }) {
		return fault.New(fault.Forbidden, "Policy does not count votes from Slack on this request.").Fix("Vote on the request's page.")
	}
	var reasons []string
	for _, review := range r.Reviews {
		reason := "rule " + review.Rule + " needs a member of " + strings.Join(review.Groups, " or ")
		if quorum.excluded(vote.Person, review) {
			reason = "rule " + review.Rule + " excludes the agent's owner"
		} else if len(review.Groups) == 0 {
			reason = "they are not a configured person"
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	best := r.Quorum(quorum.people.AtBest())
	if slices.ContainsFunc(r.Reviews, func(t policy.Terms) bool { return best.counts(onPage, t) }) {
		reasons = append(reasons, "a new single sign-on on the page brings their groups up to date")
	}
	return fault.New(fault.Forbidden, "%s may not answer this request: %s.", vote.Person, strings.Join(reasons, "; "))
}

// AsksClient reports whether a review lets the agent's client confirm.
func (r *Request) AsksClient() bool {
	return slices.ContainsFunc(r.Reviews, func(t policy.Terms) bool { return t.ConfirmInClient })
}

// Confirm takes the word of the agent's client for the reviews that accept it,
// and reports whether there were any.
func (r *Request) Confirm(people identity.Roster, now time.Time) bool {
	if r.Status != Pending || !now.Before(r.ExpiresAt) || r.ConfirmedInClient || !r.AsksClient() {
		return false
	}
	r.ConfirmedInClient = true
	r.startIfSatisfied(people, now)
	return true
}

func (r *Request) startIfSatisfied(people identity.Roster, now time.Time) {
	if r.Quorum(people).Needed(r.Reviews) == 0 {
		r.Status, r.ApprovedAt = Running, now
	}
}
