package policy

import (
	"iter"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// term is one key of an entry, with one of the values that it can have.
type term struct {
	key   *ast.Term
	value meaning
}

// terms returns what can be seen of an entry, and whether that is the whole of it.
func (m meaning) terms() (terms []term, whole bool) {
	switch entry := m.Value.(type) {
	case ast.String:
		return []term{{ast.StringTerm("rule"), m}, {ast.StringTerm("message"), m}}, true
	case ast.Object:
		whole = true
		entry.Foreach(func(key, value *ast.Term) {
			if !ast.IsConstant(key.Value) {
				whole = false
				return
			}
			for _, meant := range m.scope.meanings(value) {
				terms = append(terms, term{key, meant})
			}
		})
	case ast.Call:
		if whole = m.calls(ast.ObjectUnion); !whole {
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

// ruleNames returns the names that the entries of a set are given, and how
// those begin that a rule computes.
func (p *program) ruleNames(set string) (names, prefixes []string) {
	for _, entry := range p.entries(set) {
		terms, whole := entry.terms()
		if !whole {
			prefixes = append(prefixes, entry.prefix())
		}
		for _, term := range terms {
			if name, literal := term.value.Value.(ast.String); term.is("rule") && literal {
				names = append(names, string(name))
			} else if term.is("rule") {
				prefixes = append(prefixes, term.value.prefix())
			}
		}
	}
	return names, prefixes
}

// prefix returns the text with which a computed string is sure to begin.
func (m meaning) prefix() string {
	switch value := m.Value.(type) {
	case ast.String:
		return string(value)
	case *ast.Array:
		if value.Len() > 0 {
			return m.scope.prefix(value.Elem(0))
		}
	case ast.Call:
		switch {
		case m.calls(ast.Sprintf):
			text, _, _ := strings.Cut(m.scope.prefix(value[1]), "%")
			return text
		case m.calls(ast.Concat):
			return m.scope.prefix(value[2])
		case m.calls(ast.InternalTemplateString):
			return m.scope.prefix(value[1])
		}
	}
	return ""
}

func (s scope) prefix(term *ast.Term) string {
	if meanings := s.meanings(term); len(meanings) == 1 {
		return meanings[0].prefix()
	}
	return ""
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
