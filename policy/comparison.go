package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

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
			keys := s.members(collection)
			for _, meant := range s.meanings(collection) {
				if object, ok := meant.Value.(ast.Object); ok {
					object.Foreach(func(key, _ *ast.Term) { keys = append(keys, meaning{key, meant.scope, meant.origin}) })
				}
			}
			c.checkValues(expr, list, keys, equals)
		}
		return false
	})
}

// checkParameters does the same for a field that is passed where a function has a string in its head.
func (c *checker) checkParameters(s scope, call *ast.Expr, function *ast.Rule) {
	for i, parameter := range function.Head.Args {
		if list, closed := s.enumeration(call.Operand(i)); closed {
			c.checkValues(call, list, []meaning{{parameter, s, inChoice}}, equals)
		}
	}
}

func (c *checker) checkValues(expr *ast.Expr, list enumeration, values []meaning, matches func(valid, written string) bool) {
	for _, value := range values {
		text, literal := value.Value.(ast.String)
		switch written := string(text); {
		case !literal || slices.ContainsFunc(list.values, func(valid string) bool { return matches(valid, written) }):
		case value.isPlaceholder() || value.origin > inRule && c.special[written]:
		case (value.origin == inChoice || value.scope.depth > 0) && !resembles(written, list.values):
		default:
			c.report(cmp.Or(value.Location, expr.Location), Problem{
				Message: fmt.Sprintf("%s is not %s", text, list.noun),
				Nearest: nearest(written, list.values),
			})
		}
	}
}

// specialStrings returns the strings that the team's rules look up or test for by name, or use as patterns.
func (p *program) specialStrings() map[string]bool {
	special := map[string]bool{}
	note := func(terms ...*ast.Term) {
		for _, term := range terms {
			if text, ok := term.Value.(ast.String); ok {
				special[string(text)] = true
			}
		}
	}
	for _, rule := range p.allRules() {
		if !isLocal(rule.Location.File) {
			continue
		}
		s := p.scope(rule)
		ast.WalkRefs(rule.Body, func(ref ast.Ref) bool {
			note(ref[1:]...)
			return false
		})
		ast.WalkExprs(rule.Body, func(expr *ast.Expr) bool {
			if list, closed := s.enumeration(cmp.Or(expr.Operand(0), unknown)); closed && expr.Operator().Equal(ast.Member.Ref()) {
				for _, member := range s.members(expr.Operand(1)) {
					if name, _ := member.Value.(ast.String); slices.Contains(list.values, string(name)) {
						note(member.Term) // One list may hold both actions and risks.
					}
				}
			}
			switch expr.Operator().String() {
			case ast.Equality.Name, ast.Equal.Name, ast.NotEqual.Name, ast.Member.Name, ast.ObjectGet.Name:
				if !expr.Generated {
					note(expr.Operands()...)
				}
			case ast.GlobMatch.Name, ast.RegexMatch.Name:
				for _, pattern := range s.meanings(expr.Operand(0)) {
					if strings.ContainsAny(pattern.String(), patternMarks) {
						note(pattern.Term)
					}
				}
			}
			return false
		})
	}
	return special
}
