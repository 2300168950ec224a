package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

// TestPolicyWalkthrough turns the page's fenced blocks into a testscript, so the page cannot drift from the program.
func TestPolicyWalkthrough(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "policy-walkthrough.md"))
	must(t, err)
	r := rig.Start(t, rig.Options{})
	tokenFile(t, r, rig.Oncall)
	script := filepath.Join(t.TempDir(), "walkthrough.txtar")
	must(t, os.WriteFile(script, []byte("cd $DAEMON\n"+scriptOf(t, string(page))), 0o600))
	testscript.Run(t, testscript.Params{
		Files: []string{script},
		Setup: func(env *testscript.Env) error {
			env.Setenv("DAEMON", r.Dir)
			env.Setenv("INTERLOCK_URL", r.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("PATH", filepath.Dir(rig.Binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"call": func(ts *testscript.TestScript, _ bool, args []string) {
				reply, err := r.CallAs(t.Context(), rig.Assistant, args[0], args[1])
				ts.Check(err)
				ts.Setenv("ID", reply.RequestID)
				fmt.Fprintln(ts.Stdout(), reply.Text)
			},
			"logged": func(_ *testscript.TestScript, _ bool, args []string) { logged(t, r, args[0], 1) },
		},
	})
}

var fenced = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

func scriptOf(t *testing.T, page string) string {
	t.Helper()
	var script, files strings.Builder
	for i, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch language, body := block[1], block[2]; language {
		case "rego":
			name, _, _ := strings.Cut(strings.TrimPrefix(body, "# "), "\n")
			fmt.Fprintf(&files, "-- %d --\n%s", i, body)
			fmt.Fprintf(&script, "cp $WORK/%d %s\n", i, name)
		case "console":
			for _, run := range strings.Split("\n"+body, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(strings.TrimSpace(run), "\n")
				if !strings.Contains(shown, "[exit code") {
					shown += "\n[exit code 0]"
				}
				fmt.Fprintf(&script, "exec sh -c %s\n%s", quoted("{ "+command+`; } 2>&1; echo "[exit code $?]"`), expectation(shown))
			}
		case "mcp":
			for line := range strings.Lines(body) {
				if reply, isReply := strings.CutPrefix(line, "→ "); isReply {
					script.WriteString(expectation("…" + strings.TrimSpace(reply) + "…"))
				} else {
					tool, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
					fmt.Fprintf(&script, "call %s %s\n", tool, quoted(arguments))
				}
			}
		case "log":
			fmt.Fprintf(&script, "logged %s\n", quoted(strings.TrimSpace(body)))
		default:
			t.Fatalf("the page has a block of %s, which would not be run", language)
		}
	}
	return script.String() + files.String()
}

// expectation wants the lines in that order. Others may come between them, and … stands for any text.
func expectation(shown string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimLeft(shown, "\n")) {
		lines = append(lines, "^"+strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "…", ".*")+"$")
	}
	return "stdout " + quoted(strings.Join(lines, "(?s:.*)")) + "\n"
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", "''") + "'" }
