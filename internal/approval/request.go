// Package approval holds a request's states, its votes and its quorum. It does
// no I/O and has no clock of its own.
package approval

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/policy"
)

// Status is where a request or one of its steps stands.
type Status string

// The statuses of a request. It starts as Pending, Running or Denied, and
// never leaves any but the first two.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Done      Status = "done"
	Failed    Status = "failed"
	Denied    Status = "denied"
	Rejected  Status = "rejected"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Stale     Status = "stale"
	Unknown   Status = "unknown"
)

// Statuses is the published list.
var Statuses = []Status{Pending, Running, Done, Failed, Denied, Rejected, Expired, Cancelled, Stale, Unknown}

// A step is Waiting, then Running, then Done, Failed or Unknown; or else Skipped.
const (
	Waiting Status = "waiting"
	Skipped Status = "skipped"
)

// Open reports whether a request with this status has yet to end.
func (s Status) Open() bool { return s == Pending || s == Running }

// Request is a call that has been planned and judged.
type Request struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Agent  string `json:"agent"`
	Owner  string `json:"owner,omitzero"`
	// FiledBy is the person who filed it in the agent's name, about the snapshots of the request Remedies.
	FiledBy  string `json:"filed_by,omitzero"`
	Remedies string `json:"remedies,omitzero"`
	Tool     string `json:"tool"`
	// Reason is in the agent's own words.
	Reason string `json:"reason,omitzero"`
	// LateReason is what the agent's client answered when asked for the missing reason.
	LateReason string `json:"late_reason,omitzero"`
	// Change is set for submit_change.
	Change bool   `json:"change,omitzero"`
	Steps  []Step `json:"steps"`

	// Reviews is what policy asked of people. It is empty unless the request was parked.
	Reviews []policy.Terms `json:"reviews,omitempty"`
	// Denials holds the rules that refused it.
	Denials []policy.Rule `json:"denials,omitempty"`
	Votes   []Vote        `json:"votes,omitempty"`
	// ConfirmedInClient is the word of the agent's client, and no person's.
	ConfirmedInClient bool `json:"confirmed_in_client,omitzero"`
	// Grants names the grants that stood in for votes.
	Grants []string `json:"grants,omitempty"`
	// GrantRevokedBy is the person who ended the grant that this request's votes gave.
	GrantRevokedBy string `json:"grant_revoked_by,omitzero"`
	// Error says why it ended, unless it is Done.
	Error *fault.Error `json:"error,omitzero"`

	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	EndedAt    time.Time `json:"ended_at,omitzero"`
	// AttendedUntil is when the agent is taken to have stopped waiting.
	AttendedUntil time.Time `json:"attended_until,omitzero"`
	// DeliveredAt is when the agent was last given the outcome.
	DeliveredAt time.Time `json:"delivered_at,omitzero"`

	// Fingerprint is shared by identical calls of one agent.
	Fingerprint string `json:"fingerprint,omitzero"`
	// RecentChanges is the count that policy saw, which it is shown again at the re-check.
	RecentChanges int `json:"recent_changes,omitzero"`
	// Elicited is set once the agent's client has been asked about it, and Heard once it has answered.
	Elicited bool `json:"elicited,omitzero"`
	Heard    bool `json:"heard,omitzero"`
	// Withdrawn is set if the agent cancelled while a step ran. No other will start.
	Withdrawn bool `json:"withdrawn,omitzero"`
	// Runner is the daemon process that claimed its latest step, or has taken it over since.
	Runner string `json:"runner,omitzero"`
}

// Step is one step of the plan, and what has become of it.
type Step struct {
	plan.Step
	Status Status `json:"status"`
	// Harmless is set for a read, and for a command that policy proved to be one.
	Harmless bool `json:"harmless,omitzero"`
	// Snapshot is the name of the snapshot that the step takes, if a review added the step.
	Snapshot string `json:"snapshot,omitzero"`
	// RanIn names an earlier change in which this same step has already run.
	RanIn string `json:"ran_in,omitzero"`
	// Link is the id of the console link that the step made. It is no secret, and opens nothing by itself.
	Link string `json:"link,omitzero"`

	StartedAt time.Time    `json:"started_at,omitzero"`
	EndedAt   time.Time    `json:"ended_at,omitzero"`
	Handle    plan.Handle  `json:"handle,omitzero"`
	Outcome   Outcome      `json:"outcome,omitzero"`
	Error     *fault.Error `json:"error,omitzero"`
	// Result is stored only encrypted, and is loaded on demand.
	Result plan.Result `json:"-"`
}

// Outcome is the part of a result that may be recorded and posted in chat.
type Outcome struct {
	UPID       string      `json:"upid,omitzero"`
	ExitStatus string      `json:"exit_status,omitzero"`
	ExitCode   *int        `json:"exit_code,omitzero"`
	Signal     string      `json:"signal,omitzero"`
	Stdout     plan.Digest `json:"stdout,omitzero"`
	Stderr     plan.Digest `json:"stderr,omitzero"`
	Data       plan.Digest `json:"data,omitzero"`
}

// OutcomeOf returns the outcome of a result.
func OutcomeOf(result plan.Result) Outcome {
	outcome := Outcome{UPID: result.UPID, ExitStatus: result.ExitStatus}
	if out := result.Output; out != nil {
		outcome.ExitCode, outcome.Signal = out.ExitCode, out.Signal
		outcome.Stdout, outcome.Stderr = plan.DigestOf([]byte(out.Stdout)), plan.DigestOf([]byte(out.Stderr))
	}
	if len(result.Data) > 0 {
		outcome.Data = plan.DigestOf(result.Data)
	}
	return outcome
}

// Title says in one line what the request does. It holds no free text of the agent's.
func (r *Request) Title() string {
	asked := slices.DeleteFunc(slices.Clone(r.Steps), func(s Step) bool { return s.Snapshot != "" })
	if len(asked) == 1 {
		return asked[0].Summary
	}
	var actions []string
	targets, noun := map[string]bool{}, "guests"
	for _, step := range asked {
		if !slices.Contains(actions, string(step.Action)) {
			actions = append(actions, string(step.Action))
		}
		for _, target := range step.Targets {
			if targets[target.Key()] = true; target.VMID == 0 {
				noun = "targets"
			}
		}
	}
	where := fmt.Sprint(len(targets), " ", noun)
	if len(targets) == 1 {
		where = asked[0].Targets[0].String()
	}
	return fmt.Sprintf("%d steps on %s: %s", len(r.Steps), where, strings.Join(actions, ", "))
}

// Parked reports whether people were ever asked about the request.
func (r *Request) Parked() bool { return len(r.Reviews) > 0 }

// Harmless reports whether the request changes nothing.
func (r *Request) Harmless() bool {
	return !slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Harmless })
}

// Routine reports whether it was a mere look, of no interest to people.
func (r *Request) Routine() bool { return r.Harmless() && !r.Parked() && r.Status != Denied }

// Attended reports whether the agent is still waiting for the request.
func (r *Request) Attended(now time.Time) bool { return r.Status.Open() && now.Before(r.AttendedUntil) }

// Current returns the index of the first step that is not done.
func (r *Request) Current() int {
	return slices.IndexFunc(r.Steps, func(s Step) bool { return s.Status != Done })
}

// Plan returns the steps as they were planned.
func (r *Request) Plan() []plan.Step {
	steps := make([]plan.Step, len(r.Steps))
	for i, step := range r.Steps {
		steps[i] = step.Step
	}
	return steps
}

// Rules returns the rules that refused the request, or else those that asked for review.
func (r *Request) Rules() []policy.Rule {
	if len(r.Denials) > 0 {
		return r.Denials
	}
	var rules []policy.Rule
	for _, review := range r.Reviews {
		if rule := (policy.Rule{Rule: review.Rule, Message: review.Message}); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Snapshots returns the safety snapshots that an ended request took.
func (r *Request) Snapshots() []Step {
	var taken []Step
	for _, step := range r.Steps {
		if step.Snapshot != "" && step.Status == Done && !r.Status.Open() {
			taken = append(taken, step)
		}
	}
	return taken
}
