package replay

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/audit"
	"interlock/internal/plan"
	"interlock/internal/shell"
	"interlock/policy"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

func load(tb testing.TB, rules string) *policy.Engine {
	tb.Helper()
	dir := tb.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "team.rego"), []byte("package interlock\n"+rules), 0o600); err != nil {
		tb.Fatal(err)
	}
	engine, err := policy.Load(policy.Options{Stock: true, Dir: dir})
	if err != nil {
		tb.Fatal(err)
	}
	return engine
}

func step(action plan.Action, risk plan.Risk, vmid int) policy.Input {
	return policy.Input{
		Agent: policy.Agent{Name: "assistant"}, Action: string(action), Risk: string(risk), Now: noon.Format(time.RFC3339),
		Target: policy.Target{Kind: "guest", Type: "qemu", VMID: vmid},
		API:    &policy.API{Method: "POST", Path: "/", Params: map[string]jsontext.Value{"size": jsontext.Value("9007199254740993")}},
	}
}

func command(text string) policy.Input {
	in := step(plan.GuestExec, plan.Exec, 100)
	in.API, in.Command = nil, &policy.Command{Text: text, Parsed: shell.Parse(text)}
	return in
}

// history records each input as a call, a minute apart.
func history(tb testing.TB, engine *policy.Engine, inputs ...policy.Input) []byte {
	tb.Helper()
	var export []byte
	var head audit.Head
	for i, in := range inputs {
		decision, _ := engine.Judge(tb.Context(), in)
		body, err := (&audit.Record{
			Time: noon.Add(time.Duration(i) * time.Minute), Kind: audit.Call, Revision: engine.Revision(),
			Plan:       []plan.Step{{Summary: "Do it", Action: plan.Action(in.Action), Targets: []plan.Target{{Kind: plan.KindGuest, VMID: in.Target.VMID}}}},
			Judgements: []audit.Judgement{{Step: 1, Input: in, Decision: decision}},
		}).Encode()
		if err != nil {
			tb.Fatal(err)
		}
		export = append(append(export, head.Append(body)...), '\n')
	}
	return export
}

func run(tb testing.TB, export []byte, o Options) *Report {
	tb.Helper()
	report, err := Run(tb.Context(), bytes.NewReader(export), o)
	if err != nil {
		tb.Fatal(err)
	}
	return report
}

var day = []policy.Input{
	step(plan.GuestRead, plan.Read, 100),
	step(plan.GuestStart, plan.Write, 101),
	step(plan.GuestStart, plan.Write, 101),
	step(plan.GuestStop, plan.Destructive, 102),
	step(plan.GuestDelete, plan.Destructive, 103),
	command("df -h"),
	command("echo '\x1b[2J\xff' > /tmp/x"),
}

func TestUnchangedPolicyChangesNothing(t *testing.T) {
	const rules = `
deny contains "exact" if { input.api.params.size == 9007199254740993; input.target.vmid == 101 }
deny contains "fails" if { input.target.vmid == 102; time.parse_rfc3339_ns(input.target.last_backup) > 0 }
review contains {"rule": "dba", "message": "A DBA.", "groups": ["dba"], "expires": "90m", "slack": false} if input.target.vmid == 103`
	export := history(t, load(t, rules), day...)
	for _, candidate := range []string{rules, strings.ReplaceAll(rules, "A DBA.", "Reworded.") + "\nallow contains \"also\" if is_read"} {
		if got := run(t, export, Options{Candidate: load(t, candidate)}).String(); got != "No change in 7 decisions.\n" {
			t.Error(got)
		}
	}
}

func TestReportHasTheNewlyAllowedFirst(t *testing.T) {
	report := run(t, history(t, load(t, ""), day...), Options{Candidate: load(t, `
deny contains "no-starts" if input.action == "guest.start"
deny contains "no-exec" if { input.risk == "exec"; not is_read }
review contains {"rule": "pair", "message": "Two.", "approvals": 2} if input.action == "guest.delete"
waive contains "destructive" if input.action == "guest.stop"
allow contains "stops" if input.action == "guest.stop"`)})
	const want = `review → allow: 1 decision
  was  destructive
  now  stops; waives destructive
  #4  2027-01-05T12:03:00Z  assistant: guest.stop on VM 102

review → review: 1 decision
  was  destructive
  now  destructive, pair (2 approvals)
  #5  2027-01-05T12:04:00Z  assistant: guest.delete on VM 103

review → deny: 1 decision
  was  exec (grant of 30m0s)
  now  no-exec
  #7  2027-01-05T12:06:00Z  assistant: guest.exec on VM 100: echo '\u{1B}[2J�' > /tmp/x

allow → deny: 2 decisions
  was  write
  now  no-starts
  #3  2027-01-05T12:02:00Z  assistant: guest.start on VM 101

5 of 7 decisions would change.
`
	if diff := cmp.Diff(want, report.String()); diff != "" {
		t.Error(diff)
	}
	for i, change := range report.Changes {
		if change.Looser != (i == 0) {
			t.Errorf("change %d: looser is %t", i, change.Looser)
		}
	}
}

func TestFewerApprovalsIsLooser(t *testing.T) {
	const rule = `review contains {"rule": "pair", "message": "Two.", "approvals": %d} if input.action == "guest.delete"`
	if report := run(t, history(t, load(t, fmt.Sprintf(rule, 2)), day...), Options{Candidate: load(t, fmt.Sprintf(rule, 1))}); !report.Loosens() {
		t.Error(report)
	}
}

func TestCandidateThatFailsIsAChange(t *testing.T) {
	candidate := load(t, `deny contains "old" if { input.action == "guest.delete"; time.parse_rfc3339_ns(input.target.last_backup) < 0 }`)
	got := run(t, history(t, load(t, ""), day...), Options{Candidate: candidate}).String()
	if !strings.Contains(got, "now  the policy fails") || !strings.Contains(got, "team.rego:2") {
		t.Error(got)
	}
}

func TestBaselineLeavesOutEarlierEdits(t *testing.T) {
	shipped := load(t, `deny contains "no-starts" if input.action == "guest.start"`)
	export := append(history(t, load(t, ""), day...), history(t, shipped, day...)...)
	if report := run(t, export, Options{Candidate: shipped}); report.Changed != 2 || !strings.Contains(report.String(), "under 2 revisions") {
		t.Errorf("against the record: %s", report)
	}
	if report := run(t, export, Options{Candidate: shipped, Baseline: shipped}); report.Changed != 0 || report.Decisions != 14 {
		t.Errorf("against the policy in force: %s", report)
	}
}

func TestSinceProgressAndExamples(t *testing.T) {
	var inputs []policy.Input
	for i := range 5 * batchSize {
		inputs = append(inputs, step(plan.GuestStart, plan.Write, 100+i/2))
	}
	var told int
	report := run(t, history(t, load(t, ""), inputs...), Options{
		Candidate: load(t, `deny contains "all"`), Since: noon.Add(20 * time.Minute), Progress: func(n int) { told = n },
	})
	var examples []uint64
	for _, e := range report.Changes[0].Examples {
		examples = append(examples, e.Seq)
	}
	if report.Changed != 300 || told != 300 || !cmp.Equal(examples, []uint64{320, 318, 316}) {
		t.Errorf("told of %d: %s", told, report)
	}
}

func TestWhatIsNoExportIsRefused(t *testing.T) {
	engine := load(t, "")
	export := history(t, engine, day[:2]...)
	for want, text := range map[string][]byte{
		"line 1 is not a whole record": []byte("listen = 1\n"),
		"line 2 is not a whole record": export[:len(export)-20],
		"record 1: ":                   bytes.Replace(export, []byte(`"step":1`), []byte(`"step":"1"`), 1),
	} {
		if _, err := Run(t.Context(), bytes.NewReader(text), Options{Candidate: engine}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkReplay has no two inputs alike, so no decision is remembered. It
// also reports processor time, which a busy machine distorts less.
func BenchmarkReplay(b *testing.B) {
	commands := []policy.Input{command("df -h /var | tail -n 1"), command("systemctl restart nginx")}
	for _, c := range []struct {
		name      string
		decisions int
		mix       []policy.Input
	}{
		{"100000 mixed", 100_000, append([]policy.Input{day[0], day[0], day[0], day[0], day[0], day[1], day[3], day[4]}, commands...)},
		{"10000 commands", 10_000, commands},
	} {
		b.Run(c.name, func(b *testing.B) {
			// Each record gets a VMID of its own, to which the stock rules say the same.
			round := bytes.Split(history(b, load(b, ""), c.mix...), []byte("\n"))
			var export []byte
			for i := range c.decisions {
				line := bytes.ReplaceAll(round[i%len(c.mix)], []byte(`"vmid":10`), fmt.Appendf(nil, `"vmid":%d`, 10+i))
				export = append(append(export, line...), '\n')
			}
			candidate := load(b, `deny contains "seventh" if input.target.vmid % 7 == 0`)
			start := processorTime(b)
			for b.Loop() {
				if report := run(b, export, Options{Candidate: candidate}); report.Decisions != c.decisions || report.Changed == 0 {
					b.Fatal(report)
				}
			}
			b.ReportMetric((processorTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

func processorTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
