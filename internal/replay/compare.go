package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/policy"
)

// Outcome is what a decision means for a call. Its messages are no part of it.
type Outcome struct {
	Effect policy.Effect `json:"effect"`
	// Rules names those that decided, a review with the terms that are not the default.
	Rules []string `json:"rules"`
	// Waived names the reviews that were lifted.
	Waived []string `json:"waived,omitempty"`
	// Harmless is set if the step counts as a read, which a freeze does not stop.
	Harmless bool `json:"harmless,omitzero"`
	// Failed is set if the policy could not judge, and so refused.
	Failed bool `json:"failed,omitzero"`
}

// OutcomeOf returns the outcome of a decision.
func OutcomeOf(d policy.Decision) Outcome {
	o := Outcome{Effect: d.Effect, Waived: d.Waived, Harmless: d.IsRead && d.Effect != policy.Deny}
	for _, rule := range d.Rules {
		o.Rules = append(o.Rules, rule.Rule)
	}
	for _, review := range d.Reviews {
		o.Rules = append(o.Rules, terms(review))
	}
	slices.Sort(o.Rules)
	o.Rules = slices.Compact(o.Rules)
	o.Failed = len(o.Rules) == 0
	return o
}

// differs reports whether a call would fare otherwise. It is all the same to
// a call which rule allows or denies it.
func (o Outcome) differs(other Outcome) bool {
	return o.Effect != other.Effect || o.Harmless != other.Harmless || o.Failed != other.Failed ||
		o.Effect == policy.Review && !slices.Equal(o.Rules, other.Rules)
}

// mayLoosen reports whether anything that held a call back before is gone or altered.
func mayLoosen(before, after Outcome) bool {
	switch {
	case after.Effect == policy.Deny:
		return false
	case before.Effect == policy.Deny, after.Harmless && !before.Harmless:
		return true
	default:
		return before.Effect == policy.Review && (after.Effect == policy.Allow ||
			slices.ContainsFunc(before.Rules, func(review string) bool { return !slices.Contains(after.Rules, review) }))
	}
}

// terms names a review, with each term that is not the default: "prod (2 approvals)".
func terms(t policy.Terms) string {
	var set []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			set = append(set, fmt.Sprintf(format, args...))
		}
	}
	either := func(groups []string) string { return strings.Join(slices.Sorted(slices.Values(groups)), " or ") }
	add(t.Approvals != 1, "%d approvals", t.Approvals)
	add(len(t.Groups) > 0, "from %s", either(t.Groups))
	add(t.ExcludeOwner, "not the owner")
	add(time.Duration(t.Expires) != time.Hour, "expires in %s", time.Duration(t.Expires))
	add(!t.Slack, "not in Slack")
	add(t.Snapshot, "snapshot first")
	add(t.Grant > 0, "grant of %s", time.Duration(t.Grant))
	add(len(t.BreakGlass) > 0, "break glass by %s", either(t.BreakGlass))
	add(t.ConfirmInClient, "or confirmed in the client")
	if len(set) == 0 {
		return t.Rule
	}
	return t.Rule + " (" + strings.Join(set, ", ") + ")"
}
