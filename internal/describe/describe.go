// Package describe makes the one description of a request that Slack, the page,
// the command line and an agent's client all show.
//
// Every string in a [Description] has been through [Escape], and is one line
// unless its comment says otherwise. It is still plain text: whoever shows it
// must keep it from becoming markup.
package describe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/identity"
	"interlock/internal/plan"
)

// Description is all that an approver is told of a request.
type Description struct {
	ID     string          `json:"id"`
	Status approval.Status `json:"status"`
	// Title says what will happen, in a sentence.
	Title string `json:"title"`
	// Risks holds the steps' risks, in the order of [plan.Risks].
	Risks []plan.Risk `json:"risks"`
	// Asker says who asks: "Agent assistant, owned by oncall".
	Asker string `json:"asker"`
	// Quotes holds the reasons that were given.
	Quotes []Quote `json:"quotes,omitempty"`
	// Targets lists all that the steps touch, once each.
	Targets []Target `json:"targets"`
	// Blocks holds every step, in the order in which they run.
	Blocks []Block `json:"blocks"`
	// HasInput is set if a step has stdin or file content, which chat must not
	// show, and therefore must not approve.
	HasInput bool `json:"has_input,omitzero"`

	Reviews []Review `json:"reviews,omitempty"`
	// Denials holds each rule that refused the request, with its message.
	Denials []plan.Fact `json:"denials,omitempty"`
	Votes   []Vote      `json:"votes,omitempty"`
	// Needed is how many approvals a pending request lacks, and Awaited who could give one.
	Needed  int      `json:"needed,omitzero"`
	Awaited []string `json:"awaited,omitempty"`
	// Grant labels the second button of a pending request: "Approve, and allow
	// this agent any command on host web-3 for 30 minutes".
	Grant string `json:"grant,omitzero"`
	// Notes holds sentences about all that was out of the ordinary: broken
	// glass, a grant, the word of the agent's client.
	Notes []string `json:"notes,omitempty"`

	// Waiting says whether the agent still waits for a request that has not ended.
	Waiting string `json:"waiting,omitzero"`
	// Outcome says who decided, how the request ended and how long it took. It is empty while it is pending.
	Outcome string `json:"outcome,omitzero"`
	// Error is why it ended, unless it is done.
	Error string `json:"error,omitzero"`
	// Undoable is set if it has ended and took snapshots, so that Undo and Remove snapshot apply.
	Undoable bool `json:"undoable,omitzero"`

	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// ExpiresIn is what is left of a pending request's time: "59 minutes".
	ExpiresIn string `json:"expires_in,omitzero"`
}

// Quote is text that nobody has checked.
type Quote struct {
	// Source says whose words they are, and must be shown with them.
	Source string `json:"source"`
	// Text may have several lines.
	Text string `json:"text"`
}

// Target is something that a request touches.
type Target struct {
	// Name is such as "VM 101 (web-1)".
	Name string `json:"name"`
	// Traits holds its place and state: "cluster lab", "node pve1", "running".
	Traits []string `json:"traits,omitempty"`
	Tags   []string `json:"tags,omitempty"`
}

// String puts the target on one line.
func (t Target) String() string {
	traits := t.Traits
	if len(t.Tags) > 0 {
		traits = append(slices.Clip(traits), "tags "+strings.Join(t.Tags, " "))
	}
	if len(traits) == 0 {
		return t.Name
	}
	return t.Name + ": " + strings.Join(traits, ", ")
}

// Of describes a request. It has stdin, file content and output only if the
// request has been revealed.
func Of(r *approval.Request, people identity.Roster, now time.Time) Description {
	d := Description{
		ID: r.ID, Status: r.Status, Title: Escape(r.Title()), Asker: Escape(asker(r)), Quotes: quotes(r),
		Targets: targets(r), Blocks: fold(r), HasInput: slices.ContainsFunc(r.Steps, hasInput),
		Reviews: reviews(r, people), Votes: votes(r), Notes: escapeAll(notes(r, people)),
		Outcome: Escape(outcome(r)), Undoable: len(r.Snapshots()) > 0,
		CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt, EndedAt: r.EndedAt,
	}
	for _, risk := range plan.Risks {
		if slices.ContainsFunc(r.Steps, func(s approval.Step) bool { return s.Risk == risk }) {
			d.Risks = append(d.Risks, risk)
		}
	}
	for _, rule := range r.Denials {
		d.Denials = append(d.Denials, fact(rule.Rule, rule.Message))
	}
	if r.Error != nil {
		d.Error = Escape(r.Error.Message)
	}
	if r.Status == approval.Pending {
		quorum := r.Quorum(people)
		d.Needed, d.Awaited = quorum.Needed(r.Reviews), escapeAll(quorum.Awaited(r.Reviews))
		d.Grant, d.ExpiresIn = grantOffer(r), Span(r.ExpiresAt.Sub(now))
	}
	switch {
	case r.FiledBy != "":
	case r.Attended(now):
		d.Waiting = "The agent is waiting."
	case r.Status == approval.Pending:
		d.Waiting = "The agent is no longer waiting. If approved, it runs all the same."
	}
	return d
}

// WaitsFor says whom a pending request lacks.
func (d Description) WaitsFor() string {
	switch {
	case d.Needed == 0:
		return "an approver to approve once more, since groups have changed and the votes now suffice"
	case len(d.Awaited) == 0:
		return "someone to sign in with the group or to break the glass, or the agent's client"
	default:
		return fmt.Sprintf("%d of: %s", d.Needed, strings.Join(d.Awaited, ", "))
	}
}

// Steps returns every step, unfolded.
func (d Description) Steps() []Step {
	var steps []Step
	for _, block := range d.Blocks {
		for _, round := range block.Rounds {
			steps = append(steps, round.Steps...)
		}
	}
	return steps
}

func asker(r *approval.Request) string {
	who := r.Agent
	if r.Owner != "" {
		who += ", owned by " + r.Owner
	}
	if r.FiledBy != "" {
		return fmt.Sprintf("Filed by %s in the name of agent %s, after request %s", r.FiledBy, who, r.Remedies)
	}
	return "Agent " + who
}

func quotes(r *approval.Request) (all []Quote) {
	if r.Reason != "" {
		all = append(all, Quote{"Reason, in the agent's own words", EscapeLines(r.Reason)})
	}
	if r.LateReason != "" {
		all = append(all, Quote{"Reason, in the words of the agent's client", EscapeLines(r.LateReason)})
	}
	return all
}

func targets(r *approval.Request) (all []Target) {
	seen := map[string]bool{}
	for _, step := range r.Steps {
		for _, t := range step.Targets {
			// A step may change a target's traits for the next, and then both are told.
			if target := targetOf(t); !seen[target.String()] {
				seen[target.String()] = true
				all = append(all, target)
			}
		}
	}
	return all
}

func targetOf(t plan.Target) Target {
	var traits []string
	add := func(applies bool, trait string) {
		if applies {
			traits = append(traits, trait)
		}
	}
	add(t.Kind == plan.KindHost && t.VMID != 0, plan.Target{Kind: plan.KindGuest, Type: t.Type, VMID: t.VMID, Name: t.Name}.String())
	add(t.Status != "", t.Status)
	add(t.Cluster != "" && t.Kind != plan.KindCluster, "cluster "+t.Cluster)
	add(t.Node != "" && t.Kind != plan.KindNode, "node "+t.Node)
	add(t.Pool != "", "pool "+t.Pool)
	add(t.HA, "HA")
	add(t.Protection, "protection on")
	add(len(t.GuestTags) > 0, "guests tagged "+strings.Join(t.GuestTags, " "))
	add(t.CreatedBy != "", "created by agent "+t.CreatedBy)
	return Target{Name: Escape(t.String()), Traits: escapeAll(traits), Tags: escapeAll(t.Tags)}
}

func fact(name, value string) plan.Fact { return plan.Fact{Name: Escape(name), Value: Escape(value)} }

// Span says a length of time in words. Past two minutes it drops the seconds.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch minutes := int(d/time.Minute) % 60; {
	case d < time.Second:
		return "under a second"
	case d < 2*time.Minute && d != time.Minute:
		return count(int(d/time.Second), "second")
	case d < time.Hour:
		return count(minutes, "minute")
	case d >= 2*day && d%day < time.Hour:
		return count(int(d/day), "day")
	case minutes == 0:
		return count(int(d/time.Hour), "hour")
	default:
		return count(int(d/time.Hour), "hour") + " " + count(minutes, "minute")
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
