package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryWayToSeeNowIsNoticed(t *testing.T) {
	for _, rules := range []string{
		`allow contains input.now`,
		`allow contains $"{input.now}"`,
		"import input.now\nallow contains now",
		"import input as step\nallow contains step.now",
		`allow contains object.get(input, "now", "")`,
		`allow contains step.now if step := input`,
		`allow contains input[key] if key := "now"`,
		`allow contains value if { some key, value in input; key == "now" }`,
		"f(x) := x.now\nallow contains f(input)",
		"t := \"a\" if input.target.ha\nelse := input.now\nallow contains t",
		"seen[input.now].a := 1\nallow contains t if some t, _ in seen",
		`allow contains [t | t := input.now][0]`,
		"t := input.reason\nallow contains v if v := t with input.reason as input.now",
		`allow contains input.api.params[input.now]`,
	} {
		engine := withRules(t, false, rules)
		if engine.memo.timeless {
			t.Errorf("not noticed: %s", rules)
		}
	}
}

func TestDecisionFollowsTheClock(t *testing.T) {
	engine := withRules(t, false, `allow contains input.now`)
	for _, now := range []string{"2027-01-05T12:00:00Z", "2027-01-05T12:00:01Z"} {
		if got := judge(t, engine, Input{Now: now}).Rules[0].Rule; got != now {
			t.Errorf("got %s, want %s", got, now)
		}
	}
}

func TestStockDecisionsOutlastTheClock(t *testing.T) {
	engine := load(t, Options{Stock: true})
	judge(t, engine, Input{Now: "2027-01-05T12:00:00Z"})
	judge(t, engine, Input{Now: "2027-01-06T12:00:00Z"})
	if got := len(engine.memo.decisions); got != 1 {
		t.Errorf("%d decisions are remembered", got)
	}
}

func TestMemoIsBounded(t *testing.T) {
	engine := withRules(t, false, `allow contains input.reason`)
	judge(t, engine, Input{Reason: strings.Repeat("x", memoInputBytes)})
	if len(engine.memo.decisions) > 0 {
		t.Error("a large input is remembered")
	}
	for i := range memoEntries + 1 {
		judge(t, engine, Input{Reason: fmt.Sprint(i)})
	}
	if got := len(engine.memo.decisions); got > memoEntries {
		t.Errorf("%d decisions are remembered", got)
	}
}
