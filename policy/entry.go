package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// The four sets.
const (
	denySet   = "deny"
	reviewSet = "review"
	waiveSet  = "waive"
	allowSet  = "allow"
)

var sets = []string{denySet, reviewSet, waiveSet, allowSet}

// termReaders holds every key that an entry may have, and how it is read.
var termReaders = map[string]func(*Terms, ast.Value) error{
	"rule":              func(t *Terms, v ast.Value) error { return readText(v, &t.Rule) },
	"message":           func(t *Terms, v ast.Value) error { return readText(v, &t.Message) },
	"approvals":         func(t *Terms, v ast.Value) error { return readCount(v, &t.Approvals) },
	"groups":            func(t *Terms, v ast.Value) error { return readGroups(v, &t.Groups) },
	"exclude_owner":     func(t *Terms, v ast.Value) error { return readFlag(v, &t.ExcludeOwner) },
	"expires":           func(t *Terms, v ast.Value) error { return readDuration(v, &t.Expires) },
	"slack":             func(t *Terms, v ast.Value) error { return readFlag(v, &t.Slack) },
	"snapshot":          func(t *Terms, v ast.Value) error { return readFlag(v, &t.Snapshot) },
	"grant":             func(t *Terms, v ast.Value) error { return readDuration(v, &t.Grant) },
	"break_glass":       func(t *Terms, v ast.Value) error { return readGroups(v, &t.BreakGlass) },
	"confirm_in_client": func(t *Terms, v ast.Value) error { return readFlag(v, &t.ConfirmInClient) },
}

// requiredTerms are the keys of every entry, and the only ones outside review.
var requiredTerms = []string{"rule", "message"}

// readEntry reads one entry of a set, and fills in the defaults of a review.
func readEntry(set string, entry ast.Value) (Terms, error) {
	terms := Terms{Approvals: 1, Expires: Duration(time.Hour), Slack: true}
	switch entry := entry.(type) {
	case ast.Object:
		err := entry.Iter(func(key, value *ast.Term) error {
			if err := checkTermName(set, key.Value); err != nil {
				return err
			}
			return terms.read(key.Value.(ast.String), value.Value)
		})
		if err != nil {
			return Terms{}, err
		}
		return terms, checkRequiredTerms(set, func(name string) bool { return entry.Get(ast.InternedTerm(name)) != nil })
	case ast.String:
		terms.Message = string(entry)
		err := terms.read("rule", entry)
		return terms, err
	default:
		return Terms{}, fmt.Errorf("an entry of %s must be a string or an object, not %s", set, brief(entry))
	}
}

func checkTermName(set string, key ast.Value) error {
	name, _ := key.(ast.String)
	switch {
	case termReaders[string(name)] == nil && set == reviewSet:
		return Problem{Message: fmt.Sprintf("%s is not a review term", brief(key)), Nearest: nearest(string(name), slices.Collect(maps.Keys(termReaders)))}
	case termReaders[string(name)] == nil:
		return Problem{Message: fmt.Sprintf("an entry of %s has no %s", set, brief(key)), Nearest: nearest(string(name), requiredTerms)}
	case set != reviewSet && !slices.Contains(requiredTerms, string(name)):
		return fmt.Errorf("%s is a review term, and means nothing in %s", key, set)
	}
	return nil
}

func checkRequiredTerms(set string, has func(name string) bool) error {
	for _, name := range requiredTerms {
		if !has(name) {
			return fmt.Errorf("an entry of %s needs %q", set, name)
		}
	}
	return nil
}

func (t *Terms) read(name ast.String, value ast.Value) error {
	if err := termReaders[string(name)](t, value); err != nil {
		return fmt.Errorf("%s must be %w, not %s", name, err, brief(value))
	}
	return nil
}

func readText(value ast.Value, text *string) error {
	s, _ := value.(ast.String)
	if s == "" {
		return errors.New("a string that is not empty")
	}
	*text = string([]rune(s)) // Built-ins can make strings that are not UTF-8, which no record could hold.
	return nil
}

func readFlag(value ast.Value, flag *bool) error {
	b, ok := value.(ast.Boolean)
	if !ok {
		return errors.New("true or false")
	}
	*flag = bool(b)
	return nil
}

func readCount(value ast.Value, count *int) error {
	number, _ := value.(ast.Number)
	n, whole := number.Int()
	if !whole || n < 1 {
		return errors.New("a whole number of 1 or more")
	}
	*count = n
	return nil
}

func readDuration(value ast.Value, duration *Duration) error {
	text, _ := value.(ast.String)
	if duration.UnmarshalText([]byte(text)) != nil || *duration <= 0 {
		return errors.New(`a positive duration such as "30m" or "24h"`)
	}
	return nil
}

// readGroups refuses an empty list: a look-up that found no group must not come
// to mean any person.
func readGroups(value ast.Value, groups *[]string) error {
	members := elements(value)
	names := make([]string, len(members))
	for i, member := range members {
		if readText(member.Value, &names[i]) != nil {
			return errors.New("a list of group names")
		}
	}
	if len(names) == 0 {
		return errors.New("a list of one or more group names")
	}
	slices.Sort(names)
	*groups = slices.Compact(names)
	return nil
}

// elements returns the members of an array or a set, and nil for anything else.
func elements(value ast.Value) []*ast.Term {
	switch value := value.(type) {
	case ast.Set:
		return value.Slice()
	case *ast.Array:
		members := make([]*ast.Term, 0, value.Len())
		value.Foreach(func(member *ast.Term) { members = append(members, member) })
		return members
	}
	return nil
}

// brief is a value as a message quotes it.
func brief(value ast.Value) string { return fmt.Sprintf("%.80s", value.String()) }
