// Package audit defines the records of the audit trail, the hash chain that
// binds each to all before it, and the signatures that prove the chain. It
// knows no store, so that an export is verified with nothing but a public key.
package audit

import (
	"time"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/policy"
)

// Kind says what a record tells of.
type Kind string

// The kinds of record.
const (
	Call        Kind = "call"        // an agent called a tool; with the plan and the decisions
	Repeat      Kind = "repeat"      // a call was answered with an earlier request
	Vote        Kind = "vote"        // a person approved or rejected
	Elicitation Kind = "elicitation" // the agent's client gave a reason, or confirmed
	Cancel      Kind = "cancel"      // the agent withdrew a request
	Start       Kind = "start"       // a step is about to be sent; with the decisions of its re-check
	Recheck     Kind = "recheck"     // the re-check kept a step from being sent
	Finish      Kind = "finish"      // a step ended
	End         Kind = "end"         // a request ended
	Grant       Kind = "grant"       // approvers gave a grant
	Revoke      Kind = "revoke"      // a person revoked one
	Freeze      Kind = "freeze"      // a person stopped changes
	Unfreeze    Kind = "unfreeze"    // an admin let them go on
	SignIn      Kind = "sign_in"     // a person signed in to the page
	Reload      Kind = "reload"      // a policy and a set of agents and people came into force, or failed to
	Signed      Kind = "checkpoint"  // the daemon signed the trail up to the record before
	Backup      Kind = "backup"      // an admin asked for a copy of the store
	Restore     Kind = "restore"     // the daemon started from a copy

	ConsoleClick Kind = "console_click" // a person spent a console's link; with the decisions of its re-check
	ConsoleOpen  Kind = "console_open"  // their browser connected, and Proxmox is about to be asked; likewise
	ConsoleClose Kind = "console_close" // the console closed, or failed to open
)

// Kinds lists the kinds of record.
var Kinds = []Kind{
	Call, Repeat, Vote, Elicitation, Cancel, Start, Recheck, Finish, End, Grant, Revoke, Freeze, Unfreeze, SignIn, Reload, Signed, Backup, Restore,
	ConsoleClick, ConsoleOpen, ConsoleClose,
}

// The kinds of line that are no records. They are signed, and not chained.
const (
	GapLine     Kind = "gap"     // retention removed records here
	TrailerLine Kind = "trailer" // an export ends here
)

// Record is one line of the trail. It holds no secret parameter, stdin, file
// content or output.
type Record struct {
	// Seq and Hash are given by the chain. [Peek] relies on the order of the first three.
	Seq  uint64    `json:"seq,omitzero"`
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`

	Agent  string `json:"agent,omitzero"`
	Person string `json:"person,omitzero"`
	// Groups are the person's at the time. An agent's are in the policy input.
	Groups  []string         `json:"groups,omitempty"`
	Channel approval.Channel `json:"channel,omitzero"`

	Request string `json:"request,omitzero"`
	Tool    string `json:"tool,omitzero"`
	// Status is the request's afterwards, or the step's in a Finish record.
	Status approval.Status `json:"status,omitzero"`
	DryRun bool            `json:"dry_run,omitzero"`
	// Harmless is set if nothing was to be changed.
	Harmless bool `json:"harmless,omitzero"`

	Plan       []plan.Step `json:"plan,omitempty"`
	Revision   string      `json:"revision,omitzero"`
	Judgements []Judgement `json:"judgements,omitempty"`
	Grants     []string    `json:"grants,omitempty"`

	Ballot approval.Ballot `json:"ballot,omitzero"`
	// Confirmed is the word of the agent's client, and no person's.
	Confirmed bool `json:"confirmed,omitzero"`
	// Step counts from 1.
	Step    int              `json:"step,omitzero"`
	Outcome approval.Outcome `json:"outcome,omitzero"`
	Error   *fault.Error     `json:"error,omitzero"`
	Note    string           `json:"note,omitzero"`

	Checkpoint Checkpoint `json:"checkpoint,omitzero"`

	Hash string `json:"hash,omitzero"`
}

// Decides reports whether the record is policy's answer to a call that was
// meant. A dry run's is not, nor that of a call that only asks after a request.
func (r *Record) Decides() bool { return r.Kind == Call && len(r.Judgements) > 0 && !r.DryRun }

// Judgement is one question to policy, and its answer.
type Judgement struct {
	// Step counts from 1.
	Step     int             `json:"step"`
	Input    policy.Input    `json:"input"`
	Decision policy.Decision `json:"decision"`
}
