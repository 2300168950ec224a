package policy

import (
	"os"
	"path/filepath"
	"testing"
)

// folder writes files, given as name and text in turn, and works in their
// parent, so that messages name them rules/NAME.
func folder(tb testing.TB, files ...string) string {
	tb.Helper()
	tb.Chdir(tb.TempDir())
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join("rules", files[i])
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(files[i+1]), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return "rules"
}

const header = "package interlock\n"

// withRules loads one file of rules, whose first line is line 2.
func withRules(tb testing.TB, stock bool, rules string) *Engine {
	tb.Helper()
	return load(tb, Options{Stock: stock, Dir: folder(tb, "a.rego", header+rules)})
}

func load(tb testing.TB, options Options) *Engine {
	tb.Helper()
	engine, err := Load(options)
	if err != nil {
		tb.Fatal(err)
	}
	return engine
}

func judge(tb testing.TB, engine *Engine, in Input) Decision {
	tb.Helper()
	decision, err := engine.Judge(tb.Context(), in)
	if err != nil {
		tb.Fatal(err)
	}
	return decision
}

func step(action, risk string, tags ...string) Input {
	return Input{
		Agent: Agent{Name: "assistant", Groups: []string{"dev"}, Owner: "oncall"},
		Tool:  "call_api", Now: "2027-01-05T12:00:00Z", Change: Change{Steps: 1, Guests: 1},
		Action: action, Risk: risk,
		Target: Target{Kind: "guest", Cluster: "lab", Node: "pve1", VMID: 101, Type: "qemu", Name: "web-1", Tags: tags, Status: "running"},
	}
}

func commandStep(program string, args ...string) Input {
	in := step("guest.exec", "exec")
	in.Command = &Command{Text: program, Parsed: Script{Commands: []SimpleCommand{{Program: program, Args: args}}}}
	return in
}
