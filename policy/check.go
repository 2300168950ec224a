package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// checker finds the mistakes that Rego accepts, and that would quietly keep a
// rule from doing its job. It reports only what it can prove.
type checker struct {
	*program
	problems Problems
	// special holds the strings that the rules treat apart, such as "*" in a list of actions.
	special map[string]bool
}

func (p *program) check() error {
	c := checker{program: p, special: p.specialStrings()}
	c.checkEntries()
	c.checkWaivers()
	c.checkUse()
	for _, rule := range p.allRules() {
		c.checkBody(rule, p.scope(rule))
	}
	return c.problems.err()
}

// allRules returns every rule and else branch.
func (p *program) allRules() []*ast.Rule {
	var rules []*ast.Rule
	for _, module := range p.compiler.Modules {
		ast.WalkRules(module, func(rule *ast.Rule) bool {
			rules = append(rules, rule)
			return false
		})
	}
	return rules
}

// checkBody also checks each function that the rule calls, with the rule's arguments.
func (c *checker) checkBody(rule *ast.Rule, s scope) {
	ast.WalkExprs(rule.Body, func(expr *ast.Expr) bool {
		c.checkComparison(s, expr)
		c.checkLookups(s, expr)
		if !isLocal(rule.Location.File) {
			return false // Stock rules may look for data that a team is free to leave out.
		}
		c.checkFields(s, expr)
		c.checkData(expr)
		if call, ok := expr.Terms.([]*ast.Term); ok {
			for function, inner := range s.callees(call) {
				c.checkParameters(s, expr, function)
				c.checkBody(function, inner)
			}
		}
		return false
	})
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
	sure := entry.origin < inChoice
	if entry.isPlaceholder() {
		return
	}
	if terms == nil && sure && ast.IsConstant(entry.Value) {
		_, err := readEntry(set, entry.Value)
		c.report(rule.Location, err)
		return
	}
	for _, term := range terms {
		at := cmp.Or(term.key.Location, rule.Location)
		if err := checkTermName(set, term.key.Value); err != nil {
			whole = false // The misspelt key may be the missing one.
			if name, _ := term.key.Value.(ast.String); sure || resembles(string(name), slices.Collect(maps.Keys(termReaders))) {
				c.report(at, err)
			}
		} else if ast.IsConstant(term.value.Value) && term.value.origin < inChoice && !term.value.isPlaceholder() {
			c.report(at, new(Terms).read(term.key.Value.(ast.String), term.value.Value))
		}
	}
	if whole && sure {
		c.report(rule.Location, checkRequiredTerms(set, func(name string) bool {
			return slices.ContainsFunc(terms, func(t term) bool { return t.is(name) })
		}))
	}
}

func (c *checker) checkWaivers() {
	reviews, prefixes := c.ruleNames(reviewSet)
	denials, _ := c.ruleNames(denySet)
	for rule, entry := range c.entries(waiveSet) {
		terms, _ := entry.terms()
		for _, term := range terms {
			name, literal := term.value.Value.(ast.String)
			at := cmp.Or(term.value.Location, rule.Location)
			switch {
			case !term.is("rule") || !literal || slices.Contains(reviews, string(name)) || term.value.isPlaceholder():
			case slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }):
			case term.value.origin == inChoice && !resembles(string(name), reviews):
			case slices.Contains(denials, string(name)):
				c.report(at, fmt.Errorf("%s is a deny rule, and cannot be waived", name))
			default:
				c.report(at, Problem{Message: fmt.Sprintf("waive names %s, but no review has that name", name), Nearest: nearest(string(name), reviews)})
			}
		}
	}
}
