// Package policy judges steps with Rego. [Load] checks and compiles the stock
// rules together with a team's own, and [Engine.Judge] turns an [Input] into a
// [Decision]. Policy has no network and no clock, so the same [Sources] and the
// same input always give the same decision.
package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// timeLimit is the longest that one decision may take.
const timeLimit = 2 * time.Second

// ErrTooSlow is the error of a decision that was cut off.
var ErrTooSlow = errors.New("the rules took too long and were cut off")

// Engine is one revision of a policy. It is safe for concurrent use.
type Engine struct {
	program  *program
	revision string
	query    rego.PreparedEvalQuery
	limit    time.Duration
	memo     *memo
}

func newEngine(p *program) (*Engine, error) {
	// The query leaves out the sets that no rule adds to, which would be undefined.
	members := []string{fmt.Sprintf("%q: [flag | flag := %s.%s]", isReadRule, root, isReadRule)}
	for _, set := range sets {
		if len(p.rules(set)) > 0 {
			members = append(members, fmt.Sprintf("%q: %s.%s", set, root, set))
		}
	}
	query, err := rego.New(
		rego.Query("{"+strings.Join(members, ", ")+"}"),
		rego.Compiler(p.compiler),
		rego.Store(p.store),
		rego.StrictBuiltinErrors(true),
	).PrepareForEval(context.Background())
	if err != nil {
		return nil, p.sources.problems(err, nil).err()
	}
	return &Engine{program: p, revision: p.sources.Revision(), query: query, limit: timeLimit, memo: newMemo(p)}, nil
}

// Revision is a hash of the policy's sources.
func (e *Engine) Revision() string { return e.revision }

// Sources returns the policy's text, from which [Compile] makes the same engine.
func (e *Engine) Sources() Sources {
	return Sources{Origin: e.program.sources.Origin, Files: maps.Clone(e.program.sources.Files)}
}

// Groups returns the groups that reviews name literally, in order.
func (e *Engine) Groups() []string { return e.program.groups() }

// Judge decides on one step and one of its targets. Unless ctx has ended, an
// error means that the policy is broken: a rule or a built-in failed, two rules
// conflict, a value is misshapen, or the rules were too slow. The decision
// beside an error is Deny.
func (e *Engine) Judge(ctx context.Context, in Input) (Decision, error) {
	key, memorable := e.memo.key(in)
	if decision, ok := e.memo.get(key); memorable && ok {
		return decision, nil
	}
	result, err := e.evaluate(ctx, in)
	if err != nil {
		return Decision{Effect: Deny}, err
	}
	decision := result.decide(in)
	if memorable {
		e.memo.put(key, decision)
	}
	return decision, nil
}

func (e *Engine) evaluate(ctx context.Context, in Input, options ...rego.EvalOption) (outcome, error) {
	input, err := in.value()
	if err != nil {
		return outcome{}, fmt.Errorf("policy input: %w", err)
	}
	// Left to watch ctx itself, OPA would start a goroutine for each decision.
	stop := topdown.NewCancel()
	defer time.AfterFunc(e.limit, stop.Cancel).Stop()
	defer context.AfterFunc(ctx, stop.Cancel)()

	results, err := e.query.Eval(ctx, append(options,
		rego.EvalParsedInput(input),
		rego.EvalExternalCancel(stop),
		rego.EvalMetrics(metrics.NoOp()),
		rego.EvalGenerateJSON(func(term *ast.Term, _ *rego.EvalContext) (any, error) { return term.Value, nil }),
	)...)
	switch {
	case ctx.Err() != nil:
		return outcome{}, ctx.Err()
	case stop.Cancelled():
		return outcome{}, fmt.Errorf("%w after %s", ErrTooSlow, e.limit)
	case err != nil:
		if failure, ok := errors.AsType[*topdown.Error](err); ok {
			err = e.program.sources.place(failure.Location, Problem{Message: failure.Message})
		}
		return outcome{}, err
	case len(results) != 1:
		return outcome{}, errors.New("deny, review, waive and allow must be sets, but one is undefined")
	}
	return readOutcome(results[0].Expressions[0].Value.(ast.Object))
}
