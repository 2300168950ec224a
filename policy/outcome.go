package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"interlock/internal/plan"
)

// isReadRule names the rule that says whether a command or file read is proved harmless.
const isReadRule = "is_read"

// noRule denies what no rule speaks of.
var noRule = Rule{Rule: "no-rule", Message: "No rule allows this or asks for a review of it, so it is denied."}

// outcome is what the rules made of one input.
type outcome struct {
	entries map[string][]Terms // by set, in order of rule and message
	isRead  bool
}

// readOutcome reads the query's result. A misshapen entry is an error even
// where the decision would not have depended on it.
func readOutcome(result ast.Object) (outcome, error) {
	o := outcome{entries: make(map[string][]Terms, len(sets))}
	for _, set := range sets {
		value := result.Get(ast.InternedTerm(set))
		if value == nil {
			continue
		}
		for _, member := range value.Value.(ast.Set).Slice() {
			entry, err := readEntry(set, member.Value)
			if err != nil {
				return outcome{}, fmt.Errorf("%s contains %s: %w", set, brief(member.Value), err)
			}
			o.entries[set] = append(o.entries[set], entry)
		}
		slices.SortStableFunc(o.entries[set], func(a, b Terms) int {
			return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
		})
	}
	for _, value := range elements(result.Get(ast.InternedTerm(isReadRule)).Value) {
		if err := readFlag(value.Value, &o.isRead); err != nil {
			return outcome{}, fmt.Errorf("is_read must be %w, not %s", err, brief(value.Value))
		}
	}
	return o, nil
}

// decide combines the four sets.
func (o outcome) decide(in Input) Decision {
	// A read escapes freezes and repeats, so no rule can make one of a change.
	provable := in.Command != nil || in.Action == string(plan.FileRead)
	decision := Decision{Effect: Deny, IsRead: in.Risk == string(plan.Read) || provable && o.isRead}
	if decision.Rules = o.rules(denySet); len(decision.Rules) > 0 {
		return decision
	}
	for _, review := range o.entries[reviewSet] {
		if o.waives(review.Rule) {
			decision.Waived = append(decision.Waived, review.Rule)
		} else {
			decision.Reviews = append(decision.Reviews, review)
		}
	}
	decision.Waived = slices.Compact(decision.Waived)
	switch {
	case len(decision.Reviews) > 0:
		decision.Effect = Review
	case len(o.entries[allowSet]) > 0:
		decision.Effect, decision.Rules = Allow, o.rules(allowSet)
	default:
		decision.Rules = []Rule{noRule}
	}
	return decision
}

func (o outcome) waives(rule string) bool {
	return slices.ContainsFunc(o.entries[waiveSet], func(waiver Terms) bool { return waiver.Rule == rule })
}

func (o outcome) rules(set string) []Rule {
	var rules []Rule
	for _, entry := range o.entries[set] {
		rules = append(rules, Rule{Rule: entry.Rule, Message: entry.Message})
	}
	return slices.Compact(rules)
}
