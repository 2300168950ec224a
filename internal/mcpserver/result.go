package mcpserver

import (
	"strings"

	"interlock/internal/approval"
)

// changeResult is the result of submit_change.
type changeResult struct {
	Steps []stepResult `json:"steps"`
}

type stepResult struct {
	Summary string          `json:"summary"`
	Status  approval.Status `json:"status"`
	Result  any             `json:"result,omitempty"`
	Error   *problem        `json:"error,omitzero"`
	// RanIn names an earlier change in which the same step has already run.
	RanIn string `json:"ran_in,omitzero"`
}

// underWay is the result of a step that is still running.
type underWay struct {
	UPID     string `json:"upid,omitzero"`
	Progress string `json:"progress,omitzero"`
}

// resultOf returns a change's steps, or else the result of the step that the
// agent asked for, which follows any snapshot that policy added.
func (s *Server) resultOf(r *approval.Request) any {
	if !r.Change {
		for _, step := range r.Steps {
			if step.Snapshot == "" || step.Status == approval.Failed {
				return s.resultOfStep(r, step)
			}
		}
	}
	var result changeResult
	for _, step := range r.Steps {
		result.Steps = append(result.Steps, stepResult{
			Summary: step.Summary, Status: step.Status, Result: s.resultOfStep(r, step), Error: problemOf(step.Error), RanIn: step.RanIn,
		})
	}
	return result
}

func (s *Server) resultOfStep(r *approval.Request, step approval.Step) any {
	if step.Status != approval.Running {
		return step.Result
	}
	running := underWay{Progress: s.Gate.Progress(r.ID)}
	if strings.HasPrefix(step.Handle.ID, "UPID:") {
		running.UPID = step.Handle.ID
	}
	return running
}
