package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// checker finds the mistakes that Rego accepts, and that would quietly keep a
// rule from doing its job. It reports only what it can prove.
type checker struct {
	*program
	problems Problems
}

func (p *program) check() error {
	c := checker{program: p}
	c.checkEntries()
	c.checkWaivers()
	c.checkUse()
	for name, module := range p.compiler.Modules {
		ast.WalkRules(module, func(rule *ast.Rule) bool {
			s := p.scope(rule)
			ast.WalkExprs(rule.Body, func(expr *ast.Expr) bool {
				c.checkComparison(s, expr)
				c.checkLookups(s, expr)
				if isLocal(name) { // Stock rules may look for data that a team is free to leave out.
					c.checkData(expr)
				}
				return false
			})
			return false
		})
	}
	return c.problems.err()
}

func (c *checker) report(at *ast.Location, err error) {
	if err == nil {
		return
	}
	problem, ok := errors.AsType[Problem](err)
	if !ok {
		problem.Message = err.Error()
	}
	c.problems = append(c.problems, c.sources.place(at, problem))
}

// checkEntries reads the literal parts of each entry as a decision would.
func (c *checker) checkEntries() {
	for _, set := range sets {
		for rule, entry := range c.entries(set) {
			c.checkEntry(set, rule, entry)
		}
	}
}

func (c *checker) checkEntry(set string, rule *ast.Rule, entry meaning) {
	terms, whole := entry.terms()
	if terms == nil && ast.IsConstant(entry.Value) {
		_, err := readEntry(set, entry.Value)
		c.report(rule.Location, err)
		return
	}
	for _, term := range terms {
		err := checkTermName(set, term.key.Value)
		if err != nil {
			whole = false // The misspelt key may be the missing one.
		} else if ast.IsConstant(term.value.Value) {
			err = new(Terms).read(term.key.Value.(ast.String), term.value.Value)
		}
		c.report(cmp.Or(term.key.Location, rule.Location), err)
	}
	if whole {
		c.report(rule.Location, checkRequiredTerms(set, func(name string) bool {
			return slices.ContainsFunc(terms, func(t term) bool { return t.is(name) })
		}))
	}
}

func (c *checker) checkWaivers() {
	reviews, all := c.ruleNames(reviewSet)
	if !all {
		return
	}
	denials, _ := c.ruleNames(denySet)
	for rule, entry := range c.entries(waiveSet) {
		terms, _ := entry.terms()
		for _, term := range terms {
			name, literal := term.value.Value.(ast.String)
			at := cmp.Or(term.value.Location, rule.Location)
			switch {
			case !term.is("rule") || !literal || slices.Contains(reviews, string(name)):
			case slices.Contains(denials, string(name)):
				c.report(at, fmt.Errorf("%s is a deny rule, and cannot be waived", name))
			default:
				c.report(at, Problem{Message: fmt.Sprintf("waive names %s, but no review has that name", name), Nearest: nearest(string(name), reviews)})
			}
		}
	}
}

// checkComparison finds a field with a closed list that is compared with
// something that it can never be.
func (c *checker) checkComparison(s scope, expr *ast.Expr) {
	if !expr.IsCall() || len(expr.Operands()) < 2 {
		return
	}
	left, right := expr.Operand(0), expr.Operand(1)
	list, closed := s.enumeration(left)
	switch operator := expr.Operator().String(); {
	case operator == ast.Equality.Name || operator == ast.Equal.Name || operator == ast.NotEqual.Name:
		if closed {
			c.checkValues(expr, list, s.meanings(right), equals)
		} else if list, closed := s.enumeration(right); closed {
			c.checkValues(expr, list, s.meanings(left), equals)
		}
	case !closed:
	case operator == ast.Member.Name:
		c.checkValues(expr, list, s.members(right), equals)
	case operator == ast.StartsWith.Name:
		c.checkValues(expr, list, s.meanings(right), strings.HasPrefix)
	case operator == ast.EndsWith.Name:
		c.checkValues(expr, list, s.meanings(right), strings.HasSuffix)
	}
}

func equals(a, b string) bool { return a == b }

// checkLookups does the same for a field that is the key into a set or object.
func (c *checker) checkLookups(s scope, expr *ast.Expr) {
	ast.WalkRefs(expr, func(ref ast.Ref) bool {
		for i := 1; i < len(ref); i++ {
			list, closed := s.enumeration(ref[i])
			if !closed {
				continue
			}
			collection := ast.NewTerm(ref[:i])
			if i == 1 {
				collection = ref[0]
			}
			keys := s.members(collection)
			for _, meant := range s.meanings(collection) {
				if object, ok := meant.Value.(ast.Object); ok {
					object.Foreach(func(key, _ *ast.Term) { keys = append(keys, meaning{key, meant.scope}) })
				}
			}
			c.checkValues(expr, list, keys, equals)
		}
		return false
	})
}

func (c *checker) checkValues(expr *ast.Expr, list enumeration, values []meaning, matches func(valid, written string) bool) {
	for _, value := range values {
		written, literal := value.Value.(ast.String)
		if literal && !slices.ContainsFunc(list.values, func(valid string) bool { return matches(valid, string(written)) }) {
			c.report(cmp.Or(value.Location, expr.Location), Problem{
				Message: fmt.Sprintf("%s is not %s", written, list.noun),
				Nearest: nearest(string(written), list.values),
			})
		}
	}
}
