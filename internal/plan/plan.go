// Package plan is Interlock's vocabulary. A plan is a list of steps, as plain
// data: it is what policy judges, what the approver reads, what the record
// keeps and what runs. The package does no I/O.
package plan

import "time"

// Risk says how much harm a step can do.
type Risk string

// The five risks. Whatever nobody has classed is Destructive.
const (
	Read        Risk = "read"        // no effect, and shows no secret
	Write       Risk = "write"       // adds or starts; nothing is lost or interrupted
	Destructive Risk = "destructive" // loses data, interrupts service or alters what exists
	Exec        Risk = "exec"        // runs a command
	Access      Risk = "access"      // reveals a secret or grants entry
)

// Risks is the published list.
var Risks = []Risk{Read, Write, Destructive, Exec, Access}

// Step is one operation with all that was learnt by inspecting it. A tool
// supplies only the operation, so no tool can choose its own action or risk.
type Step struct {
	// Summary says what the step does, in the imperative: "Delete VM 101 (web-1)".
	// It holds no free text of the agent's.
	Summary string `json:"summary"`
	Action  Action `json:"action"`
	Risk    Risk   `json:"risk"`
	// Targets is never empty. Policy judges the step once for each.
	Targets []Target `json:"targets"`
	Operation
	// Preconditions must all still hold when the step is about to run.
	Preconditions []Fact `json:"preconditions,omitempty"`
	// Impact informs the approver, and binds nothing.
	Impact []Fact `json:"impact,omitempty"`
	// Changes is the before and after of each setting that the step alters.
	Changes []Change `json:"changes,omitempty"`
	// NewVMID is the VMID that the step takes for a new guest. It is reserved
	// while the request is open.
	NewVMID int `json:"new_vmid,omitzero"`
	Tolerance
}

// Tolerance is what a step of a change may put up with.
type Tolerance struct {
	// OKExitCodes lists the exit codes besides 0 that let the change go on.
	OKExitCodes []int `json:"ok_exit_codes,omitempty"`
	// RetryForSeconds is how long a harmless step is tried until it succeeds.
	RetryForSeconds int `json:"retry_for,omitzero"`
}

// Fact is one named observation, in words that a person can read.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Change is one setting's old and new value. Empty means unset.
type Change struct {
	Key    string `json:"key"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Scope is what planning must know besides the state of the infrastructure.
// The zero Scope plans against the infrastructure as it is.
type Scope struct {
	// Earlier holds the steps that will have run before the one being planned.
	Earlier []Step
	// Reserved holds the guests that other open requests will create.
	Reserved []GuestID
	// Since is when the planning of a change began. Whatever was read after it
	// is fresh, so all of the plan's look-ups can share one reading.
	Since time.Time
	// Blind plans a file by its name alone, without looking inside the machine.
	// Such a step is for policy to refuse, and never runs.
	Blind bool
}
