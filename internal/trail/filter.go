package trail

import (
	"bytes"
	"encoding/json/v2"
	"slices"
	"strconv"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// Filter selects the records that meet all of its conditions. The zero Filter selects every line.
type Filter struct {
	Agent, Person, Request string
	Kind                   audit.Kind
	Status                 approval.Status
	// Guest is a VMID or a name. Like Action, it selects all the records of a request with such a step.
	Guest  string
	Action plan.Action
	// Since is the first time to include, and Until the first to leave out.
	Since, Until time.Time
}

// matcher returns the filter as a test of lines. Few get as far as being decoded.
func (f Filter) matcher(tx *store.Tx) func(line []byte) bool {
	if f == (Filter{}) {
		return func([]byte) bool { return true }
	}
	var needles [][]byte
	for _, value := range []string{f.Agent, f.Person, f.Request, string(f.Status)} {
		if quoted, err := json.Marshal(value); value != "" && err == nil {
			needles = append(needles, quoted)
		}
	}
	headingSuffices := f == Filter{Kind: f.Kind, Since: f.Since, Until: f.Until}
	return func(line []byte) bool {
		if heading, ok := audit.Peek(line); !ok || !f.matchesHeading(heading) {
			return false
		}
		if slices.ContainsFunc(needles, func(needle []byte) bool { return !bytes.Contains(line, needle) }) {
			return false
		}
		return headingSuffices || f.matchesRecord(tx, line)
	}
}

func (f Filter) matchesHeading(h audit.Heading) bool {
	return h.Kind != audit.GapLine && wanted(f.Kind, h.Kind) && !h.Time.Before(f.Since) && (f.Until.IsZero() || h.Time.Before(f.Until))
}

// stepFacts is what a filter reads of a step.
type stepFacts struct {
	Action  plan.Action   `json:"action"`
	Targets []plan.Target `json:"targets"`
	NewVMID int           `json:"new_vmid"`
}

func (f Filter) matchesRecord(tx *store.Tx, line []byte) bool {
	var r struct {
		Agent   string          `json:"agent"`
		Person  string          `json:"person"`
		Request string          `json:"request"`
		Status  approval.Status `json:"status"`
		Plan    []stepFacts     `json:"plan"`
	}
	if json.Unmarshal(line, &r) != nil ||
		!wanted(f.Agent, r.Agent) || !wanted(f.Person, r.Person) || !wanted(f.Request, r.Request) || !wanted(f.Status, r.Status) {
		return false
	}
	if f.Guest == "" && f.Action == "" {
		return true
	}
	if len(r.Plan) == 0 && r.Request != "" {
		if request := tx.Request(r.Request); request != nil {
			for _, step := range request.Steps {
				r.Plan = append(r.Plan, stepFacts{step.Action, step.Targets, step.NewVMID})
			}
		}
	}
	return slices.ContainsFunc(r.Plan, f.matchesStep)
}

func (f Filter) matchesStep(step stepFacts) bool {
	isGuest := func(t plan.Target) bool { return t.VMID != 0 && (f.Guest == t.Name || f.Guest == strconv.Itoa(t.VMID)) }
	return wanted(f.Action, step.Action) &&
		(f.Guest == "" || slices.ContainsFunc(step.Targets, isGuest) || isGuest(plan.Target{VMID: step.NewVMID}))
}

func wanted[T ~string](want, got T) bool { return want == "" || want == got }
