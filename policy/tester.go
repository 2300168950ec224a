package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"

	stock "interlock/rego"
)

// TestReport is the outcome of a team's Rego tests.
type TestReport struct {
	// Results is in the order of files and lines. It is empty if there are no tests.
	Results []TestResult `json:"results"`
	// Coverage is the percentage of the lines of the team's own rules that ran.
	Coverage float64        `json:"coverage"`
	Files    []FileCoverage `json:"files"`
}

// TestResult is the outcome of one test.
type TestResult struct {
	Name    string `json:"name"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Skipped bool   `json:"skipped,omitzero"`
	// Failure says why the test failed, and is empty if it did not.
	Failure string `json:"failure,omitzero"`
	// Output is what the test printed.
	Output string `json:"output,omitzero"`
}

// FileCoverage says how much of one file the tests ran.
type FileCoverage struct {
	File     string  `json:"file"`
	Coverage float64 `json:"coverage"`
	// Missed lists the lines that no test reached.
	Missed []int `json:"missed,omitempty"`
}

// Failed returns how many tests failed.
func (r TestReport) Failed() int {
	failed := 0
	for _, result := range r.Results {
		if result.Failure != "" {
			failed++
		}
	}
	return failed
}

// Test makes the checks of [Load], then runs the tests among the policy's local
// files. They can build their inputs with data.interlock.fixture. A test that
// fails is in the report, and is no error.
func Test(ctx context.Context, options Options) (TestReport, error) {
	if _, err := Load(options); err != nil {
		return TestReport{}, err
	}
	sources, err := options.read(func(string) bool { return true })
	if err != nil {
		return TestReport{}, err
	}
	if err := sources.addFolder(stockRoot, stock.Files, func(name string) bool { return isFixture(name) && !isTest(name) }); err != nil {
		return TestReport{}, err
	}
	return sources.test(ctx)
}

func (s Sources) test(ctx context.Context) (TestReport, error) {
	modules, data, err := s.parse()
	if err != nil {
		return TestReport{}, err
	}
	if err := s.checkSets(modules); err != nil {
		return TestReport{}, err
	}
	coverage := cover.New()
	results, err := tester.NewRunner().
		SetCompiler(newCompiler(data).WithEnablePrintStatements(true)).
		SetStore(newStore(data)).
		SetModules(modules).
		SetCoverageQueryTracer(coverage).
		StrictBuiltinErrors(true).
		CapturePrintOutput(true).
		RunTests(ctx, nil)
	if err != nil {
		return TestReport{}, s.problems(err, modules).err()
	}
	var report TestReport
	for result := range results {
		report.Results = append(report.Results, TestResult{
			Name: strings.TrimPrefix(result.Package, "data.") + "." + result.Name,
			File: s.display(result.Location.File), Line: result.Location.Row,
			Skipped: result.Skip, Failure: s.failure(result), Output: string(result.Output),
		})
	}
	slices.SortFunc(report.Results, func(a, b TestResult) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	report.Coverage, report.Files = s.coverage(coverage.Report(modules))
	return report, ctx.Err()
}

func (s Sources) failure(result *tester.Result) string {
	if failure, ok := errors.AsType[*topdown.Error](result.Error); ok {
		return s.place(failure.Location, Problem{Message: failure.Message}).Error()
	}
	var cases []string
	for path, sub := range result.SubResults.Iter {
		if sub.Fail && len(sub.SubResults) == 0 {
			cases = append(cases, strings.Join(path, "/"))
		}
	}
	switch {
	case result.Error != nil:
		return result.Error.Error()
	case len(cases) > 0:
		return fmt.Sprintf("it does not hold for %s", strings.Join(cases, ", "))
	case result.Fail:
		return "it does not hold"
	}
	return ""
}

// coverage keeps the part of OPA's report that is about the team's own rules.
func (s Sources) coverage(report cover.Report) (percent float64, files []FileCoverage) {
	var ran, all int
	for _, name := range slices.Sorted(maps.Keys(report.Files)) {
		if !isLocal(name) || isTest(name) {
			continue
		}
		missed := lines(report.Files[name].NotCovered)
		total := len(lines(slices.Concat(report.Files[name].Covered, report.Files[name].NotCovered)))
		ran, all = ran+total-len(missed), all+total
		files = append(files, FileCoverage{File: s.display(name), Coverage: percentage(total-len(missed), total), Missed: missed})
	}
	return percentage(ran, all), files
}

func lines(spans []cover.Range) []int {
	var lines []int
	for _, span := range spans {
		for line := span.Start.Row; line <= span.End.Row; line++ {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func percentage(part, whole int) float64 {
	if whole == 0 {
		return 100
	}
	return 100 * float64(part) / float64(whole)
}
