package policy

import (
	"iter"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// scope works out, without running anything, what the terms of one compiled
// rule can stand for. The compiler has given every reference and call a
// variable of its own, so this is mostly a matter of following variables.
type scope struct {
	program  *program
	bindings map[ast.Var]*ast.Term
	// arguments and depth are set for a function, as one of its callers calls it.
	arguments map[ast.Var]meaning
	depth     int
}

// maxCallDepth bounds the work, which can multiply with each call that is followed.
const maxCallDepth = 4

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
		if every, ok := expr.Terms.(*ast.Every); ok {
			bind(every.Value, ast.RefTerm(every.Domain, ast.VarTerm("_")))
		}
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

// definitions returns the rules at a path, each followed by its else branches.
func (p *program) definitions(path ast.Ref) []*ast.Rule {
	var rules []*ast.Rule
	for _, rule := range p.compiler.GetRulesExact(path) {
		for ; rule != nil; rule = rule.Else {
			if !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// callees yields each definition of the local function that a call names, with the call's arguments in place.
func (s scope) callees(call ast.Call) iter.Seq2[*ast.Rule, scope] {
	return func(yield func(*ast.Rule, scope) bool) {
		name, ok := call[0].Value.(ast.Ref)
		if !ok || s.depth == maxCallDepth {
			return
		}
		for _, rule := range s.program.definitions(name) {
			if !isLocal(rule.Location.File) {
				continue
			}
			inner := s.program.scope(rule)
			inner.arguments, inner.depth = map[ast.Var]meaning{}, s.depth+1
			for i, parameter := range rule.Head.Args {
				if name, ok := parameter.Value.(ast.Var); ok {
					inner.arguments[name] = meaning{Term: call[i+1], scope: s}
				}
			}
			if !yield(rule, inner) {
				return
			}
		}
	}
}

// meaning is a term together with the scope of its variables.
type meaning struct {
	*ast.Term
	scope  scope
	origin origin
}

// origin says how far away a meaning was found. No condition on the way is
// looked at, so the further it is, the less sure that the rule ever sees it.
type origin int

const (
	inRule     origin = iota
	inDocument        // another rule, or a data file
	inChoice          // a function's argument or result, or one row of a table
)

// from marks meanings as found at least that far away.
func from(o origin, meanings []meaning) []meaning {
	for i := range meanings {
		meanings[i].origin = max(meanings[i].origin, o)
	}
	return meanings
}

// meanings returns all that a term can stand for. What cannot be followed any
// further comes back as it is, so the list is never empty.
func (s scope) meanings(term *ast.Term) []meaning {
	var found []meaning
	switch value := term.Value.(type) {
	case ast.Var:
		if argument, ok := s.arguments[value]; ok {
			return from(inChoice, argument.scope.meanings(argument.Term))
		}
		if bound := s.bindings[value]; bound != nil {
			s.bindings = maps.Clone(s.bindings)
			delete(s.bindings, value) // Variables may be unified in a circle.
			return s.meanings(bound)
		}
	case ast.Ref:
		found = s.referents(value)
	case ast.Call:
		for rule, inner := range s.callees(value) {
			found = append(found, from(inChoice, inner.meanings(rule.Head.Value))...)
		}
	}
	if len(found) == 0 {
		return []meaning{{Term: term, scope: s}}
	}
	return found
}

// referents follows a reference one key at a time.
func (s scope) referents(ref ast.Ref) []meaning {
	found := []meaning{{Term: ast.RefTerm(ref[0]), scope: s}}
	if !ast.RootDocumentNames.Contains(ref[0]) {
		found = s.meanings(ref[0])
	}
	for _, key := range ref[1:] {
		var below []meaning
		for _, parent := range found {
			below = append(below, from(parent.origin, parent.at(key))...)
		}
		if len(found) > 1 {
			below = from(inChoice, below)
		}
		found = below
	}
	return found
}

// unknown stands for a value of which nothing can be seen.
var unknown = ast.VarTerm("$unknown")

// at returns what can be under a key. A key that is not written out can be any.
func (m meaning) at(key *ast.Term) []meaning {
	isAny := !ast.IsConstant(key.Value)
	switch parent := m.Value.(type) {
	case ast.Ref:
		if !isAny || parent.HasPrefix(ast.InputRootRef) {
			return m.scope.document(parent.Append(key))
		}
	case ast.Object:
		var found []meaning
		parent.Foreach(func(name, value *ast.Term) {
			if name.Equal(key) {
				found = append(found, m.scope.meanings(value)...)
			} else if isAny || !ast.IsConstant(name.Value) {
				found = append(found, from(inChoice, m.scope.meanings(value))...)
			}
		})
		return found
	}
	if isAny {
		return m.members()
	}
	return []meaning{{Term: unknown, scope: m.scope}}
}

// document returns the values that a data file or rules give a path, or else the path.
func (s scope) document(path ast.Ref) []meaning {
	itself := []meaning{{Term: ast.NewTerm(path), scope: s}}
	if !path.HasPrefix(ast.DefaultRootRef) {
		return itself
	}
	if value, err := s.program.data.Find(path[1:]); err == nil && s.program.compiler.RuleTree.Find(path) == nil {
		return []meaning{{ast.NewTerm(value), s, inDocument}}
	}
	var found []meaning
	for _, rule := range s.program.definitions(path) {
		if rule.Head.RuleKind() != ast.SingleValue || !rule.Head.Ref().IsGround() {
			return itself
		}
		found = append(found, s.program.scope(rule).meanings(rule.Head.Value)...)
	}
	if len(found) == 0 {
		return itself
	}
	return from(inDocument, found)
}

// members returns all that the members of a list or set can stand for.
func (s scope) members(term *ast.Term) []meaning {
	var found []meaning
	for _, collection := range s.meanings(term) {
		found = append(found, from(collection.origin, collection.members())...)
	}
	return found
}

func (m meaning) members() []meaning {
	var found []meaning
	switch collection := m.Value.(type) {
	case ast.Set, *ast.Array:
		for _, member := range elements(collection) {
			found = append(found, m.scope.meanings(member)...)
		}
		return found
	case ast.Call:
		if m.calls(ast.Or) || m.calls(ast.ArrayConcat) {
			return slices.Concat(m.scope.members(collection[1]), m.scope.members(collection[2]))
		}
	case ast.Ref:
		for _, rule := range m.scope.program.definitions(collection) {
			if rule.Head.RuleKind() != ast.MultiValue || !rule.Head.Ref().IsGround() {
				return []meaning{{Term: unknown, scope: m.scope}}
			}
			found = append(found, from(inDocument, m.scope.program.scope(rule).meanings(rule.Head.Key))...)
		}
	}
	if len(found) == 0 {
		return []meaning{{Term: unknown, scope: m.scope}}
	}
	return found
}

func (m meaning) calls(builtin *ast.Builtin) bool {
	call, ok := m.Value.(ast.Call)
	return ok && call[0].Value.Compare(builtin.Ref()) == 0
}

// isPlaceholder reports whether this is an empty value from elsewhere, such as
// `default owners := []`, which a rule can test for before it uses it.
func (m meaning) isPlaceholder() bool {
	return m.origin > inRule && slices.Contains([]string{`""`, "0", "[]", "{}", "set()", "null", "false"}, m.String())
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
