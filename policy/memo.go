package policy

import (
	"crypto/sha256"
	"encoding/json/v2"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

const (
	memoEntries = 4096
	// A larger input is seldom repeated, and its messages may be as large.
	memoInputBytes = 4096
)

// memo remembers recent decisions. That is sound because a decision depends on
// nothing but the input, and an engine's rules never change.
type memo struct {
	// timeless is set if no rule can see input.now, so that it need not tell inputs apart.
	timeless bool

	mu        sync.Mutex
	decisions map[memoKey]Decision
}

type memoKey [sha256.Size]byte

func newMemo(p *program) *memo {
	return &memo{timeless: !p.seesNow(), decisions: map[memoKey]Decision{}}
}

// key reports false for an input that is not to be remembered.
func (m *memo) key(in Input) (memoKey, bool) {
	if m.timeless {
		in.Now = ""
	}
	encoded, err := json.Marshal(&in, inputJSON)
	if err != nil || len(encoded) > memoInputBytes {
		return memoKey{}, false
	}
	return sha256.Sum256(encoded), true
}

func (m *memo) get(key memoKey) (Decision, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	decision, ok := m.decisions[key]
	return decision.clone(), ok
}

func (m *memo) put(key memoKey, decision Decision) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.decisions) >= memoEntries {
		clear(m.decisions) // What is asked often is back after one evaluation.
	}
	m.decisions[key] = decision.clone()
}

// clone keeps what one caller does with a decision from reaching the next.
func (d Decision) clone() Decision {
	d.Rules, d.Reviews, d.Waived = slices.Clone(d.Rules), slices.Clone(d.Reviews), slices.Clone(d.Waived)
	for i := range d.Reviews {
		review := &d.Reviews[i]
		review.Groups, review.BreakGlass = slices.Clone(review.Groups), slices.Clone(review.BreakGlass)
	}
	return d
}

// seesNow reports whether any rule mentions input in another way than by the
// literal name of a field other than now.
func (p *program) seesNow() bool {
	sees := false
	var visitor *ast.GenericVisitor
	visitor = ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case *ast.Head:
			visitor.Walk(node.Ref()[1:])
		case ast.Ref:
			if len(node) > 1 && node.HasPrefix(ast.InputRootRef) {
				if field, ok := node[1].Value.(ast.String); ok && field != "now" {
					visitor.Walk(node[2:])
					return true
				}
			}
		case ast.Var:
			sees = sees || node.Equal(ast.InputRootDocument.Value)
		}
		return sees
	})
	for _, module := range p.compiler.Modules {
		for _, rule := range module.Rules {
			visitor.Walk(rule)
		}
	}
	return sees
}
