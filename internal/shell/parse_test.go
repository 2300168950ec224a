package shell_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"interlock/internal/shell"
	"interlock/policy"
)

func TestParse(t *testing.T) {
	type commands = []policy.SimpleCommand
	for text, want := range map[string]policy.Script{
		"a -x 'y z' | b && c || d; e\nf": {Commands: commands{
			{Program: "a", Args: []string{"-x", "y z"}},
			{After: "|", Program: "b"}, {After: "&&", Program: "c"}, {After: "||", Program: "d"},
			{Program: "e"}, {Program: "f"},
		}},
		`A='b c' du "/v"/* '*' 2>&1 >"$f"`: {Commands: commands{{
			Program: "du", Args: []string{"/v/*", "*"}, Globs: []string{"/v/*"}, Expansions: []string{`"$f"`},
			Assignments: []string{"A=b c"},
			Redirects:   []policy.Redirect{{Operator: "2>&", Target: "1"}, {Operator: ">", Target: `"$f"`}},
		}}},
		"ls $(rm x)": {Commands: commands{
			{Program: "ls", Args: []string{"$(rm x)"}, Expansions: []string{"$(rm x)"}},
			{Program: "rm", Args: []string{"x"}},
		}},
		"cat <<E\n$(rm)\nE": {Commands: commands{
			{Program: "cat", Redirects: []policy.Redirect{{Operator: "<<", Target: "E"}}}, {Program: "rm"},
		}},
		"while a; do b & c & done >f": {
			Constructs: []string{"a loop", "a background job"},
			Commands: commands{
				{Redirects: []policy.Redirect{{Operator: ">", Target: "f"}}}, {Program: "a"}, {Program: "b"}, {Program: "c"},
			},
		},
	} {
		if diff := cmp.Diff(want, shell.Parse(text), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestParseSaysWhyNot(t *testing.T) {
	for text, want := range map[string]string{
		"a 'b":                       "1:3: reached EOF without closing quote",
		"a\r\nb":                     `control character '\r'`,
		"a \xff":                     "not UTF-8",
		"a\\\nb":                     "continues a line",
		"a # b \\\nc":                "continues a line",
		strings.Repeat("a ", 70_000): "longer than 128 KiB",
		strings.Repeat("$(a ", 20) + strings.Repeat(")", 20):             "nested more than 16 deep",
		strings.Repeat("( ", 30_000) + "a" + strings.Repeat(")", 30_000): "nest",
	} {
		got := shell.Parse(text)
		if !strings.Contains(got.Unparsed, want) || len(got.Commands) > 0 {
			t.Errorf("%.40q: got %.200v, want only %q", text, got, want)
		}
	}
}

func TestLongListIsNotDeep(t *testing.T) {
	if got := shell.Parse(strings.Repeat("a && ", 5000) + "a"); len(got.Commands) != 5001 {
		t.Errorf("got %d commands; unparsed: %q", len(got.Commands), got.Unparsed)
	}
}

// Any text must give a script that can be recorded.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a `b \\`é\\``", "a=(b) c[1]=d e+=", "case a in b) c;; esac", "f() { a; }", "a <<E\nE", "$((é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := json.Marshal(shell.Parse(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"uptime":      "uptime",
		"64KB":        lines("ls -l '/srv/%d' | head\n", 64<<10),
		"parentheses": strings.Repeat("(", 128<<10),
		"arithmetic":  strings.Repeat("$((", 40<<10),
		"hashes":      strings.Repeat("#", 128<<10),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shell.Parse(text)
			}
		})
	}
}
