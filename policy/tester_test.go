package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/rego"

	stock "interlock/rego"
)

func TestReportOfTeamTests(t *testing.T) {
	report, err := Test(t.Context(), Options{Stock: true, Dir: folder(t,
		"a.rego", header+"deny contains \"db\" if \"db\" in input.target.tags\ndeny contains \"ha\" if input.target.ha",
		"a_test.rego", `package interlock_test
import data.interlock.fixture
test_passes if fixture.decide(fixture.step("guest.read", {"target": {"tags": ["db"]}})).effect == "deny"
test_fails if { print("seen"); fixture.decide(fixture.step("guest.stop", {})).effect == "allow" }
test_cases[n] if { some n in ["a", "b"]; n == "a" }
test_errs if to_number("x") == 1
todo_test_later := true`,
	)})
	if err != nil {
		t.Fatal(err)
	}
	if failure := &report.Results[3].Failure; strings.HasPrefix(*failure, "rules/a_test.rego:6: to_number") {
		*failure = "to_number"
	}
	const file = "rules/a_test.rego"
	want := TestReport{
		Results: []TestResult{
			{Name: "interlock_test.test_passes", File: file, Line: 3},
			{Name: "interlock_test.test_fails", File: file, Line: 4, Failure: "it does not hold", Output: "seen\n"},
			{Name: "interlock_test.test_cases", File: file, Line: 5, Failure: "it does not hold for b"},
			{Name: "interlock_test.test_errs", File: file, Line: 6, Failure: "to_number"},
			{Name: "interlock_test.todo_test_later", File: file, Line: 7, Skipped: true},
		},
		Coverage: 50,
		Files:    []FileCoverage{{File: "rules/a.rego", Coverage: 50, Missed: []int{3}}},
	}
	if diff := cmp.Diff(want, report); diff != "" || report.Failed() != 3 {
		t.Errorf("%d failed\n%s", report.Failed(), diff)
	}
}

func TestTestsRunOnlyOnAPolicyThatLoads(t *testing.T) {
	for want, files := range map[string][]string{
		"rules/a.rego:2: input.tol does not exist":        {"a.rego", header + `deny contains input.tol`},
		"rules/a_test.rego:2: a test file adds to deny":   {"a_test.rego", header + `deny contains "x"`},
		"rules/a_test.rego:2: http.send is not available": {"a_test.rego", header + `test_x if http.send({})`},
	} {
		if _, err := Test(t.Context(), Options{Dir: folder(t, files...)}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// The fixtures restate the input and the decision in Rego, and must agree with the engine on both.
func TestFixturesAgreeWithTheEngine(t *testing.T) {
	engine := withRules(t, true, `
waive contains "destructive" if "scratch" in input.target.tags
allow contains "scratch" if { "scratch" in input.target.tags; startswith(input.action, "guest.") }`)
	sources := engine.Sources()
	if err := sources.addFolder(stockRoot, stock.Files, func(name string) bool { return isFixture(name) && !isTest(name) }); err != nil {
		t.Fatal(err)
	}
	program := must(compile(sources))
	results := must(rego.New(rego.Compiler(program.compiler), rego.Store(program.store), rego.Query(`
		some action in ["guest.read", "guest.start", "guest.delete", "guest.exec", "ssh.exec", "file.read", "file.write"]
		some tag in ["web", "prod", "protected", "scratch"]
		step := data.interlock.fixture.step(action, {"target": {"tags": [tag]}})
		encoded := json.marshal(step)
		decision := data.interlock.fixture.decide(step)
		summary := concat(" ", array.concat([decision.effect], sort(decision.rules)))`)).Eval(t.Context()))
	if len(results) != 28 {
		t.Fatalf("got %d inputs", len(results))
	}
	for _, result := range results {
		in, err := ParseInput([]byte(result.Bindings["encoded"].(string)))
		if err != nil {
			t.Fatal(err)
		}
		decision := judge(t, engine, in)
		want := string(decision.Effect)
		for _, rule := range decision.Rules {
			want += " " + rule.Rule
		}
		for _, review := range decision.Reviews {
			want += " " + review.Rule
		}
		if got := result.Bindings["summary"]; got != want {
			t.Errorf("%s on %s: the fixture says %s, the engine %s", in.Action, in.Target.Tags, got, want)
		}
	}
}
