package describe

import (
	"encoding/json/v2"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"interlock/internal/approval"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

var (
	noon   = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	people = identity.Roster{"oncall": {Name: "oncall", Credential: "a"}, "dba": {Name: "dba", Credential: "b"}}
)

func guest(vmid int) plan.Target {
	return plan.Target{Kind: plan.KindGuest, Cluster: "lab", Node: fmt.Sprint("pve", vmid%2), VMID: vmid, Type: plan.VM, Name: fmt.Sprint("web-", vmid)}
}

func reboot(vmid int) plan.Step {
	g := guest(vmid)
	return plan.Step{
		Summary: "Reboot " + g.String(), Action: plan.GuestReboot, Risk: plan.Destructive, Targets: []plan.Target{g},
		API: &plan.Request{Cluster: "lab", Method: "POST", Path: fmt.Sprintf("/nodes/%s/qemu/%d/status/reboot", g.Node, vmid)},
	}
}

func run(vmid int, text string) plan.Step {
	g := guest(vmid)
	return plan.Step{
		Summary: "Run a command in " + g.String(), Action: plan.GuestExec, Risk: plan.Exec, Targets: []plan.Target{g},
		Command: &plan.Command{
			Cluster: "lab", VMID: vmid, Text: text, TimeoutSeconds: 90, Sent: []string{"/bin/sh", "-c", text},
			Route: plan.Route{GuestAgent: fmt.Sprintf("/nodes/%s/qemu/%d/agent", g.Node, vmid)},
		},
	}
}

func parked(steps ...plan.Step) *approval.Request {
	r := &approval.Request{ID: "1", Agent: "assistant", Owner: "oncall", CreatedAt: noon}
	for _, step := range steps {
		r.Steps = append(r.Steps, approval.Step{Step: step, Status: approval.Waiting})
	}
	r.Park([]policy.Terms{{Rule: "exec", Approvals: 1, Slack: true, Expires: policy.Duration(time.Hour), Grant: policy.Duration(30 * time.Minute)}}, noon)
	return r
}

func says(t *testing.T, r *approval.Request, wants ...string) {
	t.Helper()
	text := Of(r, people, noon).Text()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("the text lacks %q:\n%s", want, text)
		}
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`grep 'a\.b' C:\users é 日本`:    `grep 'a\.b' C:\users é 日本`,
		"a\nb\tc\r\x1b\x7f\u0085":      `a\u{A}b\u{9}c\u{D}\u{1B}\u{7F}\u{85}`,
		"\u202e\u2066\u200b\ufeff":     `\u{202E}\u{2066}\u{200B}\u{FEFF}`,
		"\u00a0\u3164\u2800\ufe0f":     `\u{A0}\u{3164}\u{2800}\u{FE0F}`,
		"\U000e0041\u034f\u2028\u00ad": `\u{E0041}\u{34F}\u{2028}\u{AD}`,
		"\xff\ufffd":                   "\\x{FF}\ufffd",
		`\u{202E} \x{FF}`:              `\u{5C}u{202E} \u{5C}x{FF}`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestEscapeCanBeUndone(t *testing.T) {
	escapes := regexp.MustCompile(`\\[ux]\{[0-9A-F]+\}`)
	pieces := rapid.SampledFrom([]string{`\`, "u", "x", "{", "}", "A", "5C", `\u{`, "\n", "\xff", "\xe2", "\u202e", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		undone := escapes.ReplaceAllStringFunc(Escape(text), func(escape string) string {
			n, _ := strconv.ParseInt(escape[3:len(escape)-1], 16, 32)
			if escape[1] == 'x' {
				return string([]byte{byte(n)})
			}
			return string(rune(n))
		})
		if undone != text {
			t.Fatalf("%q reads as %q", text, undone)
		}
	})
}

// poison fills every string and byte slice below v, so that a field added later is tested too.
func poison(v reflect.Value) {
	const hidden = "\u202e\x1b"
	switch v.Kind() {
	case reflect.String:
		if v.Type() != reflect.TypeFor[approval.Status]() && v.Type() != reflect.TypeFor[approval.Decision]() {
			v.SetString(hidden)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		poison(v.Elem())
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte(hidden))
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		poison(v.Index(0))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				poison(value)
			}
		}
	}
}

func TestEveryStringIsEscaped(t *testing.T) {
	var r approval.Request
	poison(reflect.ValueOf(&r).Elem())
	r.ID = "1"
	op := &r.Steps[0].Operation
	for _, next := range []func(){func() {}, func() { op.API = nil }, func() { op.Command = nil }, func() { op.File = nil }, func() { op.Console = nil }} {
		next()
		for _, r.Status = range approval.Statuses {
			d := Of(&r, people, noon)
			encoded, err := json.Marshal(d)
			if text := string(encoded) + d.FullText(); err != nil || strings.ContainsAny(text, "\u202e\x1b") {
				t.Fatalf("%v: %q", err, text)
			}
		}
	}
}

func TestFreeTextCannotPassForOurs(t *testing.T) {
	r := parked(run(100, "true\nStep 2: nothing"))
	r.Reason, r.LateReason = "fine\nApproved by dba.", "late"
	says(t, r, "agent's own words:\n│ fine\n│ Approved by dba.\n", "agent's client:\n│ late", "│ Step 2: nothing", "Timeout: 90 seconds")
}

func TestPatchingFolds(t *testing.T) {
	var steps []plan.Step
	for vmid := 100; vmid < 110; vmid++ {
		steps = append(steps, run(vmid, "sleep 100"), reboot(vmid))
	}
	r := parked(steps...)
	if blocks := Of(r, people, noon).Blocks; len(blocks) != 1 {
		t.Errorf("there are %d blocks", len(blocks))
	}
	says(t, r, "20 steps on 10 guests: guest.exec, guest.reboot", "Steps 1 to 20: for each of 10 guests in turn", "POST /nodes/{node}/{type}/{vmid}/status/reboot")
}

func TestWhatAllGuestsShareIsSaidOnce(t *testing.T) {
	undo, unsaved := plan.Fact{Name: "Can be undone", Value: "no"}, plan.Fact{Name: "Last backup", Value: "no backup found"}
	r := parked(reboot(100), reboot(101))
	r.Steps[0].Impact, r.Steps[1].Impact, r.Steps[1].RanIn = []plan.Fact{undo}, []plan.Fact{unsaved, undo}, "7"
	block := Of(r, people, noon).Blocks[0]
	common, first, second := block.Common(0), block.Peculiar(block.Rounds[0]), block.Peculiar(block.Rounds[1])
	if !slices.Equal(common.Impact, []plan.Fact{undo}) || len(common.Notes)+len(first.Impact)+len(first.Notes) > 0 ||
		!slices.Equal(second.Impact, []plan.Fact{unsaved}) || len(second.Notes) != 1 {
		t.Errorf("common %v, first %v, second %v", common, first, second)
	}
}

func TestAFoldedFactSaysWhoseItIs(t *testing.T) {
	r := parked(run(100, "id"), reboot(100), run(101, "id"), reboot(101))
	for i, undo := range []string{"yes", "no", "yes", "only from a backup"} {
		r.Steps[i].Impact = []plan.Fact{{Name: "Can be undone", Value: undo}, {Name: "Uptime", Value: count(i/2, "day")}}
	}
	says(t, r, "90 seconds\n    Can be undone: yes\n  Reboot each",
		"{vmid}: 100\n    Uptime: 0 days\n    Can be undone (step 2): no\n\n",
		"{vmid}: 101\n    Uptime: 1 day\n    Can be undone (step 4): only from a backup\n\n")
}

func TestFoldingLosesNothing(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "", "", "a", "echo {vmid}", "ls /nodes/pve0/qemu/100", "pct exec 101 x"})
	rapid.Check(t, func(t *rapid.T) {
		var steps []plan.Step
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			vmid := rapid.IntRange(100, 102).Draw(t, "vmid")
			if text := texts.Draw(t, "text"); text != "" {
				steps = append(steps, run(vmid, text))
			} else {
				steps = append(steps, reboot(vmid))
			}
		}
		var got, want []string
		for _, step := range steps {
			op := operationOf(approval.Step{Step: step})
			want = append(want, op.Exact+op.Route)
		}
		for _, block := range Of(parked(steps...), people, noon).Blocks {
			for _, round := range block.Rounds {
				if block.Pattern == nil {
					got = append(got, round.Steps[0].Exact+round.Steps[0].Route)
				}
				for _, op := range block.Pattern {
					text := op.Exact + op.Route
					for _, value := range round.Values {
						text = strings.ReplaceAll(text, value.Name, value.Value)
					}
					got = append(got, text)
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("unfolded to %q, want %q", got, want)
		}
	})
}

func TestAnAddressOverrideShowsItsKey(t *testing.T) {
	step := run(100, "id")
	step.Command.Address, step.Command.Sent, step.Command.Stdin = "192.0.2.9:22", []string{"sudo -n -- id"}, plan.DigestOf([]byte("y"))
	step.Command.Route.SSH = &plan.SSHRoute{Host: "web", Address: "192.0.2.9:22", User: "deploy", HostKey: "SHA256:abc", Via: []string{"jump"}, Sudo: true}
	says(t, parked(step), "│ sudo -n -- id", "deploy@192.0.2.9:22, through jump, with sudo", "host key SHA256:abc", "Stdin: 1 byte, SHA-256")
	if !Of(parked(step), people, noon).HasInput || Of(parked(reboot(100)), people, noon).HasInput {
		t.Error("HasInput is wrong")
	}
}

func TestOutcome(t *testing.T) {
	r := parked(run(100, "id"))
	says(t, r, "Expires in 1 hour", "no longer waiting", "Waiting for 1 of: dba, oncall", "any command on VM 100 (web-100) for 30 minutes")
	if err := r.Cast(approval.Vote{Person: "dba", Decision: approval.Approve, Grant: true, Channel: approval.Slack, At: noon}, people); err != nil {
		t.Fatal(err)
	}
	r.Claim(0, "runner", noon)
	r.Finish(0, plan.Result{Output: &plan.Output{ExitCode: new(3), Stdout: "printed"}}, nil, noon.Add(12*time.Second))
	says(t, r, "dba approved in Slack, with the grant", "until 2027-01-05 12:30 UTC", "Approved by dba. Done in 12 seconds. Exit code 3.", "│ printed")
}
