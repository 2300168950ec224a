package slacksim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// rule says what is wrong with a JSON value, which is at a JSON pointer.
type rule func(at string, value any) (problems []string)

func problem(at, format string, args ...any) []string {
	return []string{fmt.Sprintf("[ERROR] %s [json-pointer:%s]", fmt.Sprintf(format, args...), at)}
}

// members gives the rule for each member of an object. A name that ends in "!" is required.
type members map[string]rule

// shape allows an object with these members, a type, and no others.
func shape(allowed members) rule {
	return func(at string, value any) (problems []string) {
		o, ok := value.(object)
		if !ok {
			return problem(at, "must provide an object")
		}
		for _, marked := range slices.Sorted(maps.Keys(allowed)) {
			name, required := strings.CutSuffix(marked, "!")
			if member, ok := o[name]; ok {
				problems = append(problems, allowed[marked](at+"/"+name, member)...)
			} else if required {
				problems = append(problems, problem(at, "missing required field: %s", name)...)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(o)) {
			if name != "type" && allowed[name] == nil && allowed[name+"!"] == nil {
				problems = append(problems, problem(at, "invalid additional property: %s", name)...)
			}
		}
		return problems
	}
}

// types chooses a rule by an object's type.
type types map[string]rule

func (t types) check(at string, value any) []string {
	o, _ := value.(object)
	name, _ := o["type"].(string)
	if t[name] == nil {
		return problem(at, "unsupported type: %q; simulated here are %s", name, strings.Join(slices.Sorted(maps.Keys(t)), ", "))
	}
	return t[name](at, value)
}

func all(rules ...rule) rule {
	return func(at string, value any) (problems []string) {
		for _, check := range rules {
			problems = append(problems, check(at, value)...)
		}
		return problems
	}
}

func list(least, most int, item rule) rule {
	return func(at string, value any) (problems []string) {
		items, ok := value.([]any)
		switch {
		case !ok:
			return problem(at, "must provide an array")
		case len(items) < least:
			return problem(at, "must provide at least %d items", least)
		case len(items) > most:
			return problem(at, "no more than %d items allowed", most)
		}
		for i, value := range items {
			problems = append(problems, item(fmt.Sprintf("%s/%d", at, i), value)...)
		}
		return problems
	}
}

// distinct allows a list in which no two objects have the same value of a member.
func distinct(member string) rule {
	return func(at string, value any) []string {
		items, _ := value.([]any)
		seen := map[string]bool{}
		for i, item := range items {
			o, _ := item.(object)
			id, _ := o[member].(string)
			if id != "" && seen[id] {
				return problem(fmt.Sprintf("%s/%d/%s", at, i, member), "%s %q already exists", member, id)
			}
			seen[id] = true
		}
		return nil
	}
}

func text(least, most int) rule {
	return func(at string, value any) []string {
		s, ok := value.(string)
		switch n := utf8.RuneCountInString(s); {
		case !ok:
			return problem(at, "must provide a string")
		case n < least:
			return problem(at, "must be more than %d characters", least-1)
		case n > most:
			return problem(at, "must be less than %d characters", most+1)
		}
		return nil
	}
}

func number(least, most float64) rule {
	return func(at string, value any) []string {
		if n, ok := value.(float64); !ok || n < least || n > most {
			return problem(at, "must be a number from %v to %v", least, most)
		}
		return nil
	}
}

func enum(valid ...string) rule {
	return func(at string, value any) []string {
		if s, _ := value.(string); !slices.Contains(valid, s) {
			return problem(at, "must be a valid enum value: %s", strings.Join(valid, ", "))
		}
		return nil
	}
}

func boolean(at string, value any) []string {
	if _, ok := value.(bool); !ok {
		return problem(at, "must provide a boolean")
	}
	return nil
}
