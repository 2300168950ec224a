package tools

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"interlock/internal/arguments"
	"interlock/internal/fault"
	"interlock/internal/plan"
)

var changeTools = []*tool{
	propose(Definition{
		Name: "submit_change", Title: "Submit several steps as one request", Destructive: true, Result: changeSchema,
		Description: "Ask once for a job of several calls, instead of one approval each. Steps run in order and stop at the " +
			"first failure or non-zero exit. A step may name a guest that an earlier one creates with new_vmid. " +
			"Returns each step's status and result.",
	}, func(args *submitChange, call *plan.Call) {
		call.Change, call.Drafts = true, args.drafts
	}),
}

var changeSchema = arguments.Outline[struct {
	Steps []jsontext.Value `json:"steps"`
}]()

// alone lists the tools that make no sense as a step.
var alone = []string{"submit_change", "open_console"}

type submitChange struct {
	Steps  []changeStep `json:"steps" about:"In order." min:"1" max:"100"`
	drafts []plan.Draft
}

type changeStep struct {
	Tool        string         `json:"tool" about:"A tool's name."`
	Arguments   jsontext.Value `json:"arguments,omitzero" about:"Its arguments."`
	OKExitCodes []int          `json:"ok_exit_codes,omitempty" about:"Accepted besides 0." max:"32"`
	RetryFor    int            `json:"retry_for,omitzero" about:"Seconds to retry a harmless step." min:"0" max:"3600"`
}

func (a *submitChange) prepare(c *Catalog) error {
	for i := range a.Steps {
		step := &a.Steps[i]
		call, err := step.decode(c)
		if err != nil {
			return step.blame(i, err)
		}
		slices.Sort(step.OKExitCodes)
		step.Arguments, step.OKExitCodes = call.Arguments, slices.Compact(step.OKExitCodes)
		a.drafts = append(a.drafts, plan.Draft{Build: call.Drafts[0].Build, OKExitCodes: step.OKExitCodes, RetryForSeconds: step.RetryFor})
	}
	return nil
}

func (s *changeStep) decode(c *Catalog) (plan.Call, error) {
	if slices.Contains(alone, s.Tool) {
		return plan.Call{}, invalid("This tool cannot be a step. Call it by itself.")
	}
	call, err := c.Decode(s.Tool, s.Arguments)
	if call.DryRun || call.Again {
		return plan.Call{}, invalid(`Arguments "dry_run" and "again" belong to the whole change, not to a step.`)
	}
	return call, err
}

// blame names the step in an error from decoding. The gate does so for later ones.
func (s *changeStep) blame(index int, err error) error {
	named := *fault.From(err)
	named.Message = fmt.Sprintf("Step %d (%.32s): %s", index+1, s.Tool, named.Message)
	return &named
}
