package plan

import (
	"encoding/json/v2"
	"fmt"
	"slices"
)

// Drift says how a step, inspected afresh, departs from the one that was
// shown. It returns "" if what was shown is what would run.
func Drift(shown, fresh Step) string {
	now := make(map[string]string, len(fresh.Preconditions))
	for _, fact := range fresh.Preconditions {
		now[fact.Name] = fact.Value
	}
	for _, was := range shown.Preconditions {
		switch is, known := now[was.Name]; {
		case shown.File != nil && (!known || is != was.Value):
			// The values tell of the file's content, and the agent may not be allowed to read it.
			return was.Name + " is not what it was"
		case !known:
			return fmt.Sprintf("%s is no longer %q", was.Name, was.Value)
		case is != was.Value:
			return fmt.Sprintf("%s was %q and is now %q", was.Name, was.Value, is)
		}
	}
	listed := make(map[string]bool, len(shown.Targets))
	for _, target := range shown.Targets {
		listed[target.Key()] = true
	}
	for _, target := range fresh.Targets {
		if !listed[target.Key()] {
			return fmt.Sprintf("it would now also touch %s", target)
		}
	}
	if shown.Action != fresh.Action || shown.Risk != fresh.Risk {
		return fmt.Sprintf("it was %s (%s) and is now %s (%s)", shown.Action, shown.Risk, fresh.Action, fresh.Risk)
	}
	if !shown.Same(fresh.Operation) {
		return "it would no longer be sent as it was shown"
	}
	return ""
}

// Same reports whether two operations have the same public form.
func (o Operation) Same(other Operation) bool {
	a, errA := json.Marshal(o, json.Deterministic(true))
	b, errB := json.Marshal(other, json.Deterministic(true))
	return errA == nil && errB == nil && slices.Equal(a, b)
}
