package describe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

// Review is one rule that asked for people.
type Review struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Needs says what satisfies it: "2 approvals from dba, not the agent's owner".
	Needs string `json:"needs"`
	// Missing is how many approvals it still lacks.
	Missing int `json:"missing"`
	// Groups is empty if any person may approve.
	Groups []string `json:"groups,omitempty"`
	// Eligible names who can approve, and Approvers who has.
	Eligible  []string `json:"eligible,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
	// BreakGlass lists the groups whose one member may stand in for the quorum.
	BreakGlass []string `json:"break_glass,omitempty"`
}

// Vote is one person's answer.
type Vote struct {
	Person   string            `json:"person"`
	Decision approval.Decision `json:"decision"`
	// Summary is such as "oncall approved in Slack, breaking the glass".
	Summary string `json:"summary"`
	// Comment may have several lines.
	Comment string    `json:"comment,omitzero"`
	At      time.Time `json:"at"`
}

func reviews(r *approval.Request, people identity.Roster) (all []Review) {
	quorum := r.Quorum(people)
	for _, terms := range r.Reviews {
		all = append(all, Review{
			Rule: Escape(terms.Rule), Message: Escape(terms.Message), Needs: Escape(needs(terms)), Missing: quorum.Missing(terms),
			Groups: escapeAll(terms.Groups), BreakGlass: escapeAll(terms.BreakGlass),
			Eligible: escapeAll(quorum.Eligible(terms)), Approvers: escapeAll(quorum.Approvers(terms)),
		})
	}
	return all
}

func needs(terms policy.Terms) string {
	text := count(terms.Approvals, "approval")
	if len(terms.Groups) > 0 {
		text += " from " + strings.Join(terms.Groups, " or ")
	}
	if terms.ExcludeOwner {
		text += ", not the agent's owner"
	}
	if !terms.Slack {
		text += ", not in Slack"
	}
	if len(terms.BreakGlass) > 0 {
		text += "; or one of " + strings.Join(terms.BreakGlass, " or ") + " breaks the glass"
	}
	if terms.ConfirmInClient {
		text += "; or the agent's client confirms"
	}
	return text
}

var (
	decided  = map[approval.Decision]string{approval.Approve: "approved", approval.Reject: "rejected"}
	channels = map[approval.Channel]string{approval.Slack: "in Slack", approval.Page: "on the page", approval.API: "through the API"}
)

func votes(r *approval.Request) (all []Vote) {
	for _, vote := range r.Votes {
		summary := vote.Person + " " + decided[vote.Decision] + " " + channels[vote.Channel]
		if brokeGlass(vote) {
			summary += ", breaking the glass"
		} else if vote.Grant && vote.Decision == approval.Approve {
			summary += ", with the grant"
		}
		all = append(all, Vote{Escape(vote.Person), vote.Decision, Escape(summary), EscapeLines(vote.Comment), vote.At})
	}
	return all
}

func brokeGlass(vote approval.Vote) bool { return vote.BreakGlass && vote.Decision == approval.Approve }

func grantOffer(r *approval.Request) string {
	if r.GrantOffered() == 0 {
		return ""
	}
	step, _ := r.Subject()
	return fmt.Sprintf("Approve, and allow this agent %s for %s", Escape(allowance(step.Action, step.Targets[0])), Span(r.GrantOffered()))
}

// Grant says what a grant gives: "assistant is allowed any command on host web-3".
func Grant(g approval.Grant) string { return Escape(granted(g)) }

func granted(g approval.Grant) string {
	return g.Agent + " is allowed " + allowance(g.Action, g.Target)
}

func allowance(action plan.Action, target plan.Target) string {
	switch action {
	case plan.SSHExec, plan.GuestExec:
		return "any command on " + target.String()
	case plan.FileRead:
		return "to read any file on " + target.String()
	case plan.FileWrite:
		return "to write any file on " + target.String()
	default:
		return fmt.Sprintf("any %s on %s", action, target)
	}
}

// Freeze says what a freeze stops, by whom, and why.
func Freeze(f approval.Freeze) string {
	text := f.By + " has frozen the changes of all agents"
	if f.Agent != "" {
		text = f.By + " has frozen the changes of agent " + f.Agent
	}
	if f.Reason == "" {
		return Escape(text + ".")
	}
	return Escape(text + ": " + f.Reason)
}

func notes(r *approval.Request, people identity.Roster) (all []string) {
	for _, vote := range r.Votes {
		if brokeGlass(vote) {
			all = append(all, vote.Person+" broke the glass, and stood in for the quorum.")
		}
	}
	if r.ConfirmedInClient {
		all = append(all, "The agent's client confirmed. That is the client's word, and no person's.")
	}
	if r.GrantRevokedBy != "" {
		all = append(all, r.GrantRevokedBy+" revoked the grant.")
	} else if grant, given := r.Grant(people); given {
		all = append(all, fmt.Sprintf("Grant: %s until %s.", granted(grant), Moment(grant.ExpiresAt)))
	}
	if r.Withdrawn && r.Status.Open() {
		all = append(all, "The agent has withdrawn the request. No further step will start.")
	}
	return all
}

// Moment writes a time for a reader whose time zone is not known.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

var endings = map[approval.Status]string{
	approval.Running:   "Running.",
	approval.Denied:    "Denied.",
	approval.Expired:   "Expired; nothing ran.",
	approval.Cancelled: "Withdrawn by the agent.",
	approval.Stale:     "Stopped, since it is no longer what was shown.",
	approval.Unknown:   "The outcome is unknown; look at the target.",
}

func outcome(r *approval.Request) string {
	switch r.Status {
	case approval.Pending:
		return ""
	case approval.Rejected:
		return "Rejected by " + r.Votes[len(r.Votes)-1].Person + "; nothing ran."
	}
	sentences := []string{admission(r), endings[r.Status]}
	switch started := r.Steps[0].StartedAt; {
	case r.Status == approval.Done:
		sentences = append(sentences, "Done in "+Span(r.EndedAt.Sub(started))+".")
	case r.Status == approval.Failed && started.IsZero():
		sentences = append(sentences, "Failed before anything ran.")
	case r.Status == approval.Failed:
		sentences = append(sentences, "Failed after "+Span(r.EndedAt.Sub(started))+".")
	}
	if done := r.Current(); done > 0 {
		sentences = append(sentences, fmt.Sprintf("%d of %d steps done.", done, len(r.Steps)))
	} else if last, alone := r.Subject(); alone && ending(last.Outcome) != "" {
		sentences = append(sentences, ending(last.Outcome)+".")
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// admission says on whose word a request was let through.
func admission(r *approval.Request) string {
	var approvers []string
	for _, vote := range r.Votes {
		if !slices.Contains(approvers, vote.Person) {
			approvers = append(approvers, vote.Person)
		}
	}
	switch {
	case len(r.Grants) > 0:
		return "Allowed by a grant."
	case !r.Parked() && r.Status != approval.Denied:
		return "Allowed by policy."
	case r.ApprovedAt.IsZero():
		return ""
	case len(approvers) == 0:
		return "Confirmed by the agent's client."
	default:
		return "Approved by " + strings.Join(approvers, " and ") + "."
	}
}
