package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestDecisions(t *testing.T) {
	plain := func(name string) Terms {
		return Terms{Rule: name, Message: name, Approvals: 1, Expires: Duration(time.Hour), Slack: true}
	}
	for name, tt := range map[string]struct {
		rules string
		want  Decision
	}{
		"no rule": {``, Decision{Effect: Deny, Rules: []Rule{noRule}}},
		"allow":   {`allow contains "a"`, Decision{Effect: Allow, Rules: []Rule{{"a", "a"}}}},
		"deny beats all, in order": {
			`allow contains "a"; review contains "r"; deny contains "z"; deny contains {"rule": "b", "message": "m"}`,
			Decision{Effect: Deny, Rules: []Rule{{"b", "m"}, {"z", "z"}}},
		},
		"a deny outlives a waiver": {
			`allow contains "x"; review contains "x"; deny contains "x"; waive contains "x"`,
			Decision{Effect: Deny, Rules: []Rule{{"x", "x"}}},
		},
		"review beats allow": {`allow contains "a"; review contains "r"`, Decision{Effect: Review, Reviews: []Terms{plain("r")}}},
		"waive lifts each review of its name": {
			`review contains "r"; review contains {"rule": "r", "message": "m"}; review contains "s"; waive contains "r"`,
			Decision{Effect: Review, Reviews: []Terms{plain("s")}, Waived: []string{"r"}},
		},
		"waive does not allow": {`review contains "r"; waive contains "r"`, Decision{Effect: Deny, Rules: []Rule{noRule}, Waived: []string{"r"}}},
		"a change is no read":  {`is_read := true; allow contains "a"`, Decision{Effect: Allow, Rules: []Rule{{"a", "a"}}}},
		"every term": {
			`review contains {"rule": "r", "message": "m", "approvals": 2, "groups": {"ops", "dba"}, "exclude_owner": true,
			"expires": "90m", "slack": false, "snapshot": true, "grant": "10m", "break_glass": ["admin"], "confirm_in_client": true}`,
			Decision{Effect: Review, Reviews: []Terms{{
				Rule: "r", Message: "m", Approvals: 2, Groups: []string{"dba", "ops"}, ExcludeOwner: true, Expires: Duration(90 * time.Minute),
				Snapshot: true, Grant: Duration(10 * time.Minute), BreakGlass: []string{"admin"}, ConfirmInClient: true,
			}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			engine := withRules(t, false, strings.ReplaceAll(tt.rules, "; ", "\n"))
			for range 2 { // The second is remembered.
				if diff := cmp.Diff(tt.want, judge(t, engine, step("guest.delete", "destructive"))); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestIsRead(t *testing.T) {
	engine := load(t, Options{Stock: true})
	file := step("file.read", "access")
	file.File = &File{Path: "/etc/os-release"}
	for _, in := range []Input{step("guest.read", "read"), commandStep("uptime"), file} {
		if got := judge(t, engine, in); !got.IsRead || got.Effect != Allow {
			t.Errorf("%s: %+v", in.Action, got)
		}
	}
	if got := judge(t, engine, commandStep("frobnicate")); got.IsRead || got.Effect != Review || !strings.Contains(got.Reviews[0].Message, "frobnicate") {
		t.Errorf("an unknown program: %+v", got)
	}
}

// The values come from json.unmarshal, so that Load cannot see them.
func TestBrokenPolicyRefuses(t *testing.T) {
	review := func(term string) string {
		return "review contains json.unmarshal(`{\"rule\": \"r\", \"message\": \"m\", " + term + "}`)"
	}
	for rules, want := range map[string]string{
		`deny contains "x" if 1 / input.agent.recent_changes > 0`:                  "rules/a.rego:3: div: divide by zero",
		`deny contains "x" if time.parse_rfc3339_ns(input.target.last_backup) > 0`: "rules/a.rego:3: time.parse_rfc3339_ns",
		"n := 1 if input.tool\nn := 2 if input.tool\ndeny contains \"x\" if n > 2": "conflicting values",
		`deny contains input.target.vmid`:                                          "must be a string or an object, not 101",
		`deny contains input.reason`:                                               `"rule" must be a string that is not empty`,
		`waive contains input.target.tags`:                                         "must be a string or an object",
		"allow contains json.unmarshal(`{\"rule\": \"a\"}`)":                       `needs "message"`,
		`is_read := input.tool`:                                                    "is_read must be true or false",
		review(`"aprovals": 2`):                                                    "did you mean approvals?",
		review(`"approvals": 0`):                                                   "a whole number of 1 or more",
		review(`"approvals": 1.5`):                                                 "a whole number of 1 or more",
		review(`"approvals": "2"`):                                                 "a whole number of 1 or more",
		review(`"groups": "dba"`):                                                  "one or more group names",
		review(`"groups": []`):                                                     "one or more group names",
		review(`"break_glass": [1]`):                                               "a list of group names",
		review(`"expires": "1d"`):                                                  "a positive duration",
		review(`"grant": "-1h"`):                                                   "a positive duration",
		review(`"slack": null`):                                                    "true or false",
	} {
		t.Run(want, func(t *testing.T) {
			got, err := withRules(t, false, "allow contains \"all\"\n"+rules).Judge(t.Context(), step("guest.read", "read"))
			if err == nil || !strings.Contains(err.Error(), want) || got.Effect != Deny {
				t.Errorf("%s: got %s, %v", rules, got.Effect, err)
			}
		})
	}
}

const endless = `deny contains "x" if { some a in numbers.range(1, 9999); some b in numbers.range(1, 9999); some c in numbers.range(1, 9999); a + b + c < 0 }`

func TestSlowRuleIsCutOff(t *testing.T) {
	engine := withRules(t, false, endless)
	engine.limit = time.Millisecond
	if _, err := engine.Judge(t.Context(), Input{}); !errors.Is(err, ErrTooSlow) {
		t.Errorf("got %v", err)
	}
}

func TestCallerMayGiveUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := withRules(t, false, endless).Judge(ctx, Input{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentDecisionsStayApart(t *testing.T) {
	engine := withRules(t, true, `deny contains input.target.name if input.target.vmid % 2 == 1`)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for vmid := range 50 {
				in := commandStep("uptime")
				in.Target.VMID, in.Target.Name = vmid, fmt.Sprint("guest-", vmid)
				got, err := engine.Judge(t.Context(), in)
				if err != nil || got.Rules[0].Rule != []string{"read-only-command", in.Target.Name}[vmid%2] {
					t.Errorf("%d: %+v, %v", vmid, got, err)
					return
				}
				got.Rules[0].Rule = "a caller's own"
			}
		})
	}
	wg.Wait()
}

func TestGroups(t *testing.T) {
	engine := withRules(t, true, `
owners := {"dba", "ops"}
review contains {"rule": "a", "message": input.tool, "groups": owners, "break_glass": ["admin"]}
review contains entry if entry := {"rule": "b", "message": "m", "groups": ["ops", input.target.pool, "net"]}`)
	if diff := cmp.Diff([]string{"admin", "dba", "net", "ops"}, engine.Groups()); diff != "" {
		t.Error(diff)
	}
}

func TestExplain(t *testing.T) {
	const waiver = `waive contains "destructive" if input.target.vmid == 101`
	engine := withRules(t, true, waiver+"\nallow contains tag if some tag in input.target.tags\ndeny contains \"no\" if input.target.ha")
	in := step("guest.delete", "destructive", "b", "a")
	got, err := engine.Explain(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	var fired []string
	for _, f := range got.Fired {
		fired = append(fired, fmt.Sprintf("%s %s %s:%d %t", f.Set, f.Rule, f.File, f.Line, f.Waived))
	}
	want := []string{
		"review destructive stock/destructive.rego:3 true",
		"waive destructive rules/a.rego:2 false",
		"allow a rules/a.rego:3 false",
		"allow b rules/a.rego:3 false",
	}
	if diff := cmp.Diff(want, fired) + cmp.Diff(judge(t, engine, in), got.Decision); diff != "" {
		t.Fatal(diff)
	}
	if got.Fired[1].Source != waiver {
		t.Errorf("source: %q", got.Fired[1].Source)
	}
}
