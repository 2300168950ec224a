package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"interlock/internal/audit"
	"interlock/policy"
)

// maxExamples is how many different examples a change keeps.
const maxExamples = 3

// Report says what a candidate would change.
type Report struct {
	Candidate string `json:"candidate"`
	// Baseline is the revision that it was compared with, or empty for the decisions as recorded.
	Baseline string `json:"baseline,omitzero"`
	// Revisions are those under which the decisions were recorded.
	Revisions []string `json:"revisions"`
	Decisions int      `json:"decisions"`
	Changed   int      `json:"changed"`
	// Changes has the newly allowed first.
	Changes []*Change `json:"changes"`

	byOutcomes map[string]*Change
}

// Change is the decisions that would go from one outcome to another.
type Change struct {
	Old Outcome `json:"old"`
	New Outcome `json:"new"`
	// Looser is set unless all that held these calls back still would.
	Looser    bool `json:"looser"`
	Decisions int  `json:"decisions"`
	// Examples are the newest, each with another agent, action or target.
	Examples []Example `json:"examples"`
}

// Example is one decision that would change.
type Example struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Request string    `json:"request,omitzero"`
	// Recheck is set for the decision that came right before a step ran.
	Recheck bool         `json:"recheck,omitzero"`
	Input   policy.Input `json:"input"`
	// Error says why the candidate could not judge.
	Error string `json:"error,omitzero"`
}

// Loosens reports whether any change may let through what was held back.
func (r *Report) Loosens() bool {
	return slices.ContainsFunc(r.Changes, func(c *Change) bool { return c.Looser })
}

func newReport(o Options) *Report {
	r := &Report{Candidate: o.Candidate.Revision(), byOutcomes: map[string]*Change{}}
	if o.Baseline != nil {
		r.Baseline = o.Baseline.Revision()
	}
	return r
}

func (r *Report) add(t trial) {
	r.Decisions++
	if i, known := slices.BinarySearch(r.Revisions, t.record.Revision); !known {
		r.Revisions = slices.Insert(r.Revisions, i, t.record.Revision)
	}
	before, after := OutcomeOf(t.before), OutcomeOf(t.after)
	if !before.differs(after) {
		return
	}
	key := fmt.Sprintf("%#v %#v", before, after)
	change := r.byOutcomes[key]
	if change == nil {
		change = &Change{Old: before, New: after, Looser: mayLoosen(before, after)}
		r.byOutcomes[key] = change
	}
	r.Changed++
	change.Decisions++
	example := Example{Seq: t.record.Seq, Time: t.record.Time, Request: t.record.Request, Recheck: t.record.Kind != audit.Call, Input: t.input}
	if t.failure != nil {
		example.Error = t.failure.Error()
	}
	change.consider(example)
}

// consider keeps the same examples in whatever order the workers finish.
func (c *Change) consider(e Example) {
	alike := slices.IndexFunc(c.Examples, func(other Example) bool { return other.Subject() == e.Subject() })
	switch {
	case alike < 0:
		c.Examples = append(c.Examples, e)
	case c.Examples[alike].Seq < e.Seq:
		c.Examples[alike] = e
	}
	slices.SortStableFunc(c.Examples, func(a, b Example) int { return cmp.Compare(b.Seq, a.Seq) })
	c.Examples = c.Examples[:min(len(c.Examples), maxExamples)]
}

func (r *Report) finish() {
	for _, key := range slices.Sorted(maps.Keys(r.byOutcomes)) {
		r.Changes = append(r.Changes, r.byOutcomes[key])
	}
	strictness := func(o Outcome) int {
		return slices.Index([]policy.Effect{policy.Allow, policy.Review, policy.Deny}, o.Effect)
	}
	slices.SortStableFunc(r.Changes, func(a, b *Change) int {
		return cmp.Or(
			cmp.Compare(strictness(a.New), strictness(b.New)),
			cmp.Compare(strictness(b.Old), strictness(a.Old)),
			cmp.Compare(b.Decisions, a.Decisions),
		)
	})
}
