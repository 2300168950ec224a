package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Explanation says how a decision came about.
type Explanation struct {
	Revision string `json:"revision"`
	Input    Input  `json:"input"`
	// Fired holds each rule that added an entry, whether or not it decided the
	// matter, in the order deny, review, waive, allow.
	Fired    []Firing `json:"fired"`
	Decision Decision `json:"decision"`
}

// Firing is one entry, and the rule that added it.
type Firing struct {
	// Set is deny, review, waive or allow.
	Set     string `json:"set"`
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Waived is set for a review that an entry of waive lifts.
	Waived bool   `json:"waived,omitzero"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	// Source is the rule's text.
	Source string `json:"source"`
}

// Explain judges an input as [Engine.Judge] does, and says which rules fired.
func (e *Engine) Explain(ctx context.Context, in Input) (Explanation, error) {
	tracer := firingTracer{sources: e.program.sources, setOf: map[*ast.Rule]string{}}
	for _, set := range sets {
		for _, rule := range e.program.rules(set) {
			tracer.setOf[rule] = set
		}
	}
	result, err := e.evaluate(ctx, in, rego.EvalQueryTracer(&tracer))
	if err != nil {
		return Explanation{}, err
	}
	fired := tracer.fired
	for i, firing := range fired {
		fired[i].Waived = firing.Set == reviewSet && result.waives(firing.Rule)
	}
	slices.SortFunc(fired, func(a, b Firing) int {
		return cmp.Or(
			cmp.Compare(slices.Index(sets, a.Set), slices.Index(sets, b.Set)),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message),
		)
	})
	return Explanation{Revision: e.revision, Input: in, Fired: slices.Compact(fired), Decision: result.decide(in)}, nil
}

// firingTracer notes each time that a rule of one of the sets succeeds.
type firingTracer struct {
	sources Sources
	setOf   map[*ast.Rule]string
	fired   []Firing
}

func (*firingTracer) Enabled() bool               { return true }
func (*firingTracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *firingTracer) TraceEvent(event topdown.Event) {
	rule, _ := event.Node.(*ast.Rule)
	set := t.setOf[rule]
	if event.Op != topdown.ExitOp || set == "" {
		return
	}
	entry, err := readEntry(set, event.Plug(rule.Head.Key).Value)
	if err != nil {
		return // The evaluation ends with this error.
	}
	t.fired = append(t.fired, Firing{
		Set: set, Rule: entry.Rule, Message: entry.Message,
		File: t.sources.display(rule.Location.File), Line: rule.Location.Row, Source: string(rule.Location.Text),
	})
}
