package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"interlock/internal/shell"
	"interlock/internal/testenv"
	"interlock/policy"
)

// The commands here are only judged, never run.

var stockEngine = sync.OnceValues(func() (*policy.Engine, error) {
	return policy.Load(policy.Options{Stock: true})
})

func stock(tb testing.TB) *policy.Engine {
	tb.Helper()
	engine, err := stockEngine()
	if err != nil {
		tb.Fatal(err)
	}
	return engine
}

// judge returns whether the command runs without approval, or else why not.
func judge(tb testing.TB, engine *policy.Engine, text string) (passes bool, reason string) {
	tb.Helper()
	decision, err := engine.Judge(tb.Context(), policy.Input{
		Action: "ssh.exec", Risk: "exec", Target: policy.Target{Kind: "host"},
		Command: &policy.Command{Text: text, Parsed: shell.Parse(text)},
	})
	switch {
	case err != nil:
		tb.Fatalf("%.200q: %v", text, err)
	case decision.Effect == policy.Review:
		return false, decision.Reviews[0].Message
	case decision.Effect != policy.Allow || !decision.IsRead:
		tb.Fatalf("%.200q: got %+v, want a review or a read", text, decision)
	}
	return true, ""
}

// checkTable judges lines of "pass" or "hold", a tab and a command, in which
// newline stands for a line break.
func checkTable(t *testing.T, path, newline string) {
	t.Helper()
	table, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for line := range strings.SplitSeq(string(table), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		label, text, _ := strings.Cut(line, "\t")
		counts[label]++
		passes, reason := judge(t, stock(t), strings.ReplaceAll(text, newline, "\n"))
		if passes != (label == "pass") {
			t.Errorf("want %s: %s\t%s", label, text, reason)
		}
		if strings.Contains(reason, "malformed") || strings.Contains(reason, "cannot be judged") {
			t.Errorf("%s is held by a mistake in the list: %s", text, reason)
		}
	}
	if len(counts) != 2 || counts["pass"] == 0 || counts["hold"] == 0 {
		t.Errorf("the labels are %v, want pass and hold", counts)
	}
	t.Log(counts)
}

func TestReferenceTable(t *testing.T) {
	checkTable(t, testenv.Reference(t, "commands.tsv"), `\n`)
}

func TestOwnTable(t *testing.T) {
	checkTable(t, "testdata/commands.tsv", "⏎")
}

func TestReasonNamesThePart(t *testing.T) {
	for text, want := range map[string]string{
		"uptime; reboot":                  "`reboot` is not a program that is known",
		"find /var -name x -delete":       "find: the option `-delete` is not known",
		"tail -fn5 /var/log/syslog":       "tail: the option `-f` is not known",
		"sort --out=/tmp/x":               "sort: the option `--out=/tmp/x` is not known",
		"cat /etc/hosts /etc/shadow":      "cat: `/etc/shadow` is not a file whose contents may be read",
		"cat /var/log/*":                  "cat: the glob `/var/log/*`",
		"systemctl restart nginx":         "systemctl: `restart` is not known to be harmless",
		"docker logs -f web":              "docker: the option `-f` is not known",
		"docker stats":                    "docker: it is harmless only with --no-stream",
		"qm destroy 100":                  "qm: `destroy 100` is not a use that is known",
		"vmstat 1":                        "vmstat: ",
		"uptime >/etc/motd":               "the redirection `>/etc/motd`",
		"ls $HOME":                        "`$HOME` is expanded",
		"PATH=/tmp uptime":                "`PATH=/tmp` sets a variable",
		"uptime &":                        "it uses a background job",
		"echo 'open":                      "it cannot be parsed: 1:6",
		"# nothing":                       "it runs no program",
		"cat " + strings.Repeat("x", 500): "cat: `" + strings.Repeat("x", 60) + "…` is not",
	} {
		if _, reason := judge(t, stock(t), text); !strings.Contains(reason, want) {
			t.Errorf("%s: got %q, want %q in it", text, reason, want)
		}
	}
}

// The manual's example is the test, so that it cannot go out of date.
func TestSiteExtendsTheList(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "harmless-commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n# commands/site.yaml\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "commands"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "commands", "site.yaml"), []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	site, err := policy.Load(policy.Options{Stock: true, Dir: dir})
	if err != nil {
		t.Fatal(err)
	}

	added := []string{"appctl queue show -v --limit=5 mail-eu", "systemctl cat nginx", "tail /srv/app/log/a/b.log"}
	removed := []string{"docker ps", "/usr/bin/docker ps", "cat /var/log/audit/audit.log", "grep -r x /var/log/audit"}
	held := []string{"appctl", "appctl queue show mail", "appctl queue purge mail-eu", "cat /srv/app/log/tls.key"}
	kept := []string{"systemctl status nginx", "cat /var/log/syslog"}
	for _, text := range slices.Concat(added, removed, held, kept) {
		before, _ := judge(t, stock(t), text)
		after, reason := judge(t, site, text)
		wantBefore := slices.Contains(removed, text) || slices.Contains(kept, text)
		wantAfter := slices.Contains(added, text) || slices.Contains(kept, text)
		if before != wantBefore || after != wantAfter {
			t.Errorf("%s: passes %t, then %t; want %t, then %t. %s", text, before, after, wantBefore, wantAfter, reason)
		}
	}
}

// lines repeats a numbered line until the text has size bytes.
func lines(format string, size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLongScripts(t *testing.T) {
	repeated := strings.Repeat("df -h\n", 10_000)
	if passes, reason := judge(t, stock(t), repeated); !passes {
		t.Errorf("a repeated harmless command: %s", reason)
	}
	if passes, _ := judge(t, stock(t), repeated+"reboot"); passes {
		t.Error("a reboot passed at the end of a long script")
	}
	if _, reason := judge(t, stock(t), lines("ls /%d\n", 64<<10)); !strings.Contains(reason, "more than 250 words") {
		t.Errorf("many different commands: got %q", reason)
	}
}

func BenchmarkJudge(b *testing.B) {
	for name, text := range map[string]string{
		"uptime":        "uptime",
		"systemctl":     "systemctl status nginx --no-pager",
		"pipeline":      "grep -i error /var/log/syslog | sort | uniq -c | tail -n 20",
		"ps":            "ps -eo pid,comm --sort=-rss",
		"at the limit":  lines("ps -fp %d\n", 800),
		"worst":         "ps " + lines("-wwwwwwwwwwwwwwp%d ", 4700) + "e",
		"64KB repeated": strings.Repeat("df -h\n", 64<<10/6),
		"64KB distinct": lines("ls -l /srv/%d\n", 64<<10),
		"64KB word":     "awk '{print " + strings.Repeat("$1,", 64<<10/3) + "$2}'",
	} {
		b.Run(name, func(b *testing.B) {
			engine, i := stock(b), 0
			for b.Loop() {
				// The comment keeps the engine from remembering its answer.
				i++
				judge(b, engine, fmt.Sprint(text, " # ", i))
			}
		})
	}
}
