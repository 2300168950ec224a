package policy

import (
	"maps"

	"github.com/open-policy-agent/opa/v1/ast"
)

// scope works out, without running anything, what the terms of one compiled
// rule can stand for. The compiler has given every reference and call a
// variable of its own, so this is mostly a matter of following variables.
type scope struct {
	program  *program
	bindings map[ast.Var]*ast.Term
}

func (p *program) scope(rule *ast.Rule) scope {
	s := scope{program: p, bindings: map[ast.Var]*ast.Term{}}
	arguments := rule.Head.Args.Vars()
	bind := func(variable, value *ast.Term) bool {
		name, ok := variable.Value.(ast.Var)
		if !ok || s.bindings[name] != nil || arguments.Contains(name) {
			return false
		}
		s.bindings[name] = value
		return true
	}
	// A variable's first appearance assigns it; the later ones compare it.
	ast.WalkExprs(rule.Body, func(expr *ast.Expr) bool {
		terms, isCall := expr.Terms.([]*ast.Term)
		switch last := len(terms) - 1; {
		case !isCall || expr.Negated:
		case expr.IsEquality():
			_ = bind(terms[1], terms[2]) || bind(terms[2], terms[1])
		case last > p.compiler.GetArity(expr.Operator()):
			bind(terms[last], ast.CallTerm(terms[:last]...))
		}
		return false
	})
	return s
}

// meaning is a term together with the scope of its variables.
type meaning struct {
	*ast.Term
	scope scope
}

// meanings returns all that a term can stand for. What cannot be followed any
// further comes back as it is, so the list is never empty.
func (s scope) meanings(term *ast.Term) []meaning {
	var found []meaning
	switch value := term.Value.(type) {
	case ast.Var:
		if bound := s.bindings[value]; bound != nil {
			rest := scope{program: s.program, bindings: maps.Clone(s.bindings)}
			delete(rest.bindings, value) // Variables may be unified in a circle.
			return rest.meanings(bound)
		}
	case ast.Ref:
		found = s.referents(value)
	}
	if len(found) == 0 {
		return []meaning{{term, s}}
	}
	return found
}

func (s scope) referents(ref ast.Ref) []meaning {
	var found []meaning
	name, _ := ref[0].Value.(ast.Var)
	_, isLocalVariable := s.bindings[name]
	switch {
	case isLocalVariable && len(ref) == 2 && !ref.IsGround():
		return s.members(ref[0])
	case isLocalVariable:
		for _, head := range s.meanings(ref[0]) {
			prefix, ok := head.Value.(ast.Ref)
			if !ok {
				return nil
			}
			found = append(found, head.scope.meanings(ast.NewTerm(prefix.Concat(ref[1:])))...)
		}
	case ref.HasPrefix(ast.DefaultRootRef) && ref.IsGround():
		if value, err := s.program.data.Find(ref[1:]); err == nil {
			return []meaning{{ast.NewTerm(value), s}}
		}
		for _, rule := range s.program.compiler.GetRulesExact(ref) {
			if rule.Head.RuleKind() != ast.SingleValue || !rule.Head.Ref().IsGround() {
				return nil
			}
			for ; rule != nil; rule = rule.Else {
				found = append(found, s.program.scope(rule).meanings(rule.Head.Value)...)
			}
		}
	}
	return found
}

// members returns all that the members of a list or set can stand for, or nil
// if it is not written out.
func (s scope) members(term *ast.Term) []meaning {
	var found []meaning
	for _, collection := range s.meanings(term) {
		members := elements(collection.Value)
		if members == nil {
			return nil
		}
		for _, member := range members {
			found = append(found, collection.scope.meanings(member)...)
		}
	}
	return found
}

// enumeration returns the closed list of the input field that a term stands for.
func (s scope) enumeration(term *ast.Term) (enumeration, bool) {
	meanings := s.meanings(term)
	ref, ok := meanings[0].Value.(ast.Ref)
	if !ok || len(meanings) > 1 || !ref.HasPrefix(ast.InputRootRef) {
		return enumeration{}, false
	}
	list, ok := enumerations[ref.String()]
	return list, ok
}
