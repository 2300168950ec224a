package policy

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// checkUse finds the local files and sets that no decision depends on: a file
// in the wrong package, or a set with a misspelt name. A library may hold more
// than is used of it.
func (c *checker) checkUse() {
	used := c.usedRules()
	usedPackages := map[string]bool{root.String(): true}
	for rule := range used {
		usedPackages[rule.Module.Package.Path.String()] = true
	}
	for name, module := range c.compiler.Modules {
		path := module.Package.Path
		switch {
		case !isLocal(name):
		case !usedPackages[path.String()] && !c.isMisplaced(module):
		case !usedPackages[path.String()]:
			c.report(module.Package.Location, Problem{
				Message: fmt.Sprintf("%s has no effect, since no rule of package interlock uses it", module.Package),
				Nearest: c.nearestPackage(module),
			})
		default:
			for _, rule := range module.Rules {
				if used[rule] || rule.Head.RuleKind() != ast.MultiValue {
					continue
				}
				if isNamedLikeASet(rule) || slices.Contains(c.stockPackages(), module.Package.String()) && c.addsEntries(rule) {
					c.report(rule.Location, unusedSet(rule, used))
				}
			}
		}
	}
}

// isMisplaced tells a module that was meant to decide from a library that waits for its first use.
func (c *checker) isMisplaced(module *ast.Module) bool {
	isMisspelt := slices.ContainsFunc(c.stockPackages(), func(name string) bool { return distance(module.Package.String(), name) <= 4 })
	return isMisspelt || slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return isNamedLikeASet(rule) || c.addsEntries(rule) })
}

func isNamedLikeASet(rule *ast.Rule) bool {
	name := rule.Head.Ref()[0].String()
	return name == isReadRule || resembles(name, sets)
}

// addsEntries reports whether a rule fills a set with text or objects of its own making, as entries are.
func (c *checker) addsEntries(rule *ast.Rule) bool {
	return rule.Head.RuleKind() == ast.MultiValue && slices.ContainsFunc(c.scope(rule).meanings(rule.Head.Key), func(member meaning) bool {
		terms, _ := member.terms()
		return terms != nil || member.calls(ast.Sprintf) || member.calls(ast.Concat) || member.calls(ast.InternalTemplateString)
	})
}

// usedRules returns the rules that a decision can depend on.
func (p *program) usedRules() map[*ast.Rule]bool {
	used := map[*ast.Rule]bool{}
	var use func(*ast.Rule)
	use = func(rule *ast.Rule) {
		for ; rule != nil && !used[rule]; rule = rule.Else {
			used[rule] = true
			for dependency := range p.compiler.Graph.Dependencies(rule) {
				use(dependency.(*ast.Rule))
			}
		}
	}
	for _, name := range append([]string{isReadRule}, sets...) {
		for _, rule := range p.rules(name) {
			use(rule)
		}
	}
	return used
}

func (c *checker) nearestPackage(module *ast.Module) string {
	if slices.ContainsFunc(module.Rules, isNamedLikeASet) {
		return "package interlock"
	}
	return nearest(module.Package.String(), c.stockPackages())
}

func (p *program) stockPackages() []string {
	packages := []string{"package interlock"}
	for name, module := range p.compiler.Modules {
		if !isLocal(name) {
			packages = append(packages, module.Package.String())
		}
	}
	return packages
}

func unusedSet(rule *ast.Rule, used map[*ast.Rule]bool) Problem {
	name, path := rule.Head.Ref().String(), rule.Module.Package.Path
	problem := Problem{Message: fmt.Sprintf("the set %s has no effect, since no rule uses it", name)}
	switch {
	case path.Equal(root):
		problem.Nearest = nearest(name, sets)
	case slices.Contains(sets, name):
		problem.Nearest = "package interlock"
	default:
		var siblings []string
		for other := range used {
			if other.Module.Package.Path.Equal(path) && other.Head.RuleKind() == ast.MultiValue {
				siblings = append(siblings, other.Head.Ref().String())
			}
		}
		problem.Nearest = nearest(name, siblings)
	}
	return problem
}

// checkData finds references to documents that no rule or data file defines.
// Below the top of a data file, a missing key is the file's own business.
func (c *checker) checkData(expr *ast.Expr) {
	ast.WalkRefs(expr, func(ref ast.Ref) bool {
		if !ref.HasPrefix(ast.DefaultRootRef) {
			return false
		}
		node, data := c.compiler.RuleTree.Child(ref[0].Value), c.data
		for i, key := range ref.ConstantPrefix()[1:] {
			name, isName := key.Value.(ast.String)
			if node == nil || len(node.Values) > 0 || !isName {
				break
			}
			below, err := data.Find(ast.Ref{key})
			if err != nil && node.Child(name) == nil {
				c.report(expr.Location, Problem{
					Message: fmt.Sprintf("no rule or data file defines %s", ref[:i+2]),
					Nearest: nearest(string(name), children(node, data)),
				})
				break
			}
			if err != nil {
				below = ast.NewObject()
			}
			node, data = node.Child(name), below
		}
		return false
	})
}

func children(node *ast.TreeNode, data ast.Value) []string {
	keys := slices.Clone(node.Sorted)
	if object, ok := data.(ast.Object); ok {
		object.Foreach(func(key, _ *ast.Term) { keys = append(keys, key.Value) })
	}
	return stringsAmong(keys)
}

func stringsAmong(values []ast.Value) []string {
	var found []string
	for _, value := range values {
		if s, ok := value.(ast.String); ok {
			found = append(found, string(s))
		}
	}
	return found
}
