package plan

import (
	"context"
	"encoding/json/jsontext"
)

// Call is a tool call whose arguments are decoded and valid, and which is not
// yet planned.
type Call struct {
	Tool   string
	Reason string
	DryRun bool
	// Again asks anew, even if an identical call was just answered.
	Again bool
	// ReadOnly is set for the tools that only look.
	ReadOnly bool
	// Change is set for submit_change, where a non-zero exit is a failure.
	Change bool
	// Arguments is canonical, and leaves out reason, dry_run and again, so that
	// two calls that ask the same have the same bytes. It may hold secrets.
	Arguments jsontext.Value
	// Drafts has one entry for each step.
	Drafts []Draft
}

// Draft is a step as a tool proposes it.
type Draft struct {
	// Build turns the arguments into an operation. It only reads.
	Build func(context.Context, Scope) (Operation, error)
	Tolerance
}
