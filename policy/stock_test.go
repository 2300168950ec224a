package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"

	stock "interlock/rego"
)

func passes(t *testing.T, report TestReport, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Results) == 0 {
		t.Error("there are no tests")
	}
	for _, result := range report.Results {
		if result.Failure != "" {
			t.Errorf("%s:%d: %s: %s\n%s", result.File, result.Line, result.Name, result.Failure, result.Output)
		}
	}
}

func TestStockRules(t *testing.T) {
	sources := Sources{Origin: "rego", Files: map[string]string{}}
	if err := sources.addFolder(localRoot, stock.Files, func(string) bool { return true }); err != nil {
		t.Fatal(err)
	}
	report, err := sources.test(t.Context())
	passes(t, report, err)
	for _, file := range report.Files {
		if filepath.Dir(file.File) == "rego" && len(file.Missed) > 0 {
			t.Errorf("%s: no test reaches the lines %v", file.File, file.Missed)
		}
	}
}

func TestCookbook(t *testing.T) {
	page, err := os.ReadFile("../docs/cookbook.md")
	if err != nil {
		t.Fatal(err)
	}
	recipes, err := os.ReadDir("../docs/cookbook")
	if err != nil {
		t.Fatal(err)
	}
	for _, recipe := range recipes {
		t.Run(recipe.Name(), func(t *testing.T) {
			t.Parallel()
			report, err := Test(t.Context(), Options{Stock: true, Dir: filepath.Join("../docs/cookbook", recipe.Name())})
			passes(t, report, err)
			if report.Coverage < 100 {
				t.Errorf("coverage: %+v", report.Files)
			}
			if !strings.Contains(string(page), "(cookbook/"+recipe.Name()+")") {
				t.Error("cookbook.md does not link to it")
			}
		})
	}
}

func TestOnlyCommandsAndFileReadsMeetTheCommandRules(t *testing.T) {
	engine := load(t, Options{Stock: true})
	meets := func(in Input) bool {
		trace := topdown.NewBufferTracer()
		if _, err := engine.evaluate(t.Context(), in, rego.EvalQueryTracer(trace)); err != nil {
			t.Fatal(err)
		}
		for _, event := range *trace {
			if event.Location != nil && strings.HasPrefix(event.Location.File, "stock/commands/") {
				return true
			}
		}
		return false
	}
	if meets(step("guest.read", "read", "prod")) || meets(step("guest.delete", "destructive", "prod")) {
		t.Error("a step with no command evaluated the command rules")
	}
	if !meets(commandStep("uptime")) {
		t.Error("a command did not evaluate the command rules")
	}
}
