package policy

import (
	"iter"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// term is one key of an entry, with one of the values that it can have.
type term struct{ key, value *ast.Term }

// terms returns what can be seen of an entry, and whether that is the whole of it.
func (m meaning) terms() (terms []term, whole bool) {
	switch entry := m.Value.(type) {
	case ast.String:
		return []term{{ast.StringTerm("rule"), m.Term}, {ast.StringTerm("message"), m.Term}}, true
	case ast.Object:
		whole = true
		entry.Foreach(func(key, value *ast.Term) {
			if !ast.IsConstant(key.Value) {
				whole = false
				return
			}
			for _, meant := range m.scope.meanings(value) {
				terms = append(terms, term{key, meant.Term})
			}
		})
	case ast.Call:
		if whole = entry[0].Value.Compare(ast.ObjectUnion.Ref()) == 0; !whole {
			break
		}
		for _, part := range slices.Concat(m.scope.meanings(entry[1]), m.scope.meanings(entry[2])) {
			more, all := part.terms()
			terms, whole = append(terms, more...), whole && all
		}
	}
	return terms, whole
}

// entries returns all that the rules can add to a set, each with its rule.
func (p *program) entries(set string) iter.Seq2[*ast.Rule, meaning] {
	return func(yield func(*ast.Rule, meaning) bool) {
		for _, rule := range p.rules(set) {
			for _, entry := range p.scope(rule).meanings(rule.Head.Key) {
				if !yield(rule, entry) {
					return
				}
			}
		}
	}
}

// ruleNames returns the names that the entries of a set are given, and whether
// there can be no others.
func (p *program) ruleNames(set string) (found []string, all bool) {
	all = true
	for _, entry := range p.entries(set) {
		terms, whole := entry.terms()
		all = all && whole
		for _, term := range terms {
			if term.is("rule") {
				name, literal := term.value.Value.(ast.String)
				found, all = append(found, string(name)), all && literal
			}
		}
	}
	return found, all
}

// groups returns the groups that reviews name literally.
func (p *program) groups() []string {
	var groups []string
	for _, entry := range p.entries(reviewSet) {
		terms, _ := entry.terms()
		for _, term := range terms {
			for _, member := range elements(term.value.Value) {
				if name, ok := member.Value.(ast.String); ok && (term.is("groups") || term.is("break_glass")) {
					groups = append(groups, string(name))
				}
			}
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (t term) is(name string) bool { return t.key.Value.Compare(ast.String(name)) == 0 }
