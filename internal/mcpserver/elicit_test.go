package mcpserver

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
)

// ownLab lets the client confirm for the pool scratch and for commands. The
// pool dev also has a review that only a person satisfies.
const ownLab = `
waive contains "destructive" if input.target.pool == "scratch"
waive contains "exec"

review contains {"rule": "own", "message": "Yours.", "confirm_in_client": true} if input.target.pool in {"scratch", "dev"}
review contains {"rule": "own", "message": "Yours.", "confirm_in_client": true} if input.action == "ssh.exec"`

const (
	oldTest = `{"vmid": 106}` // in scratch
	saysYes = `{"action": "accept", "content": {"confirm": "yes", "reason": " Because. "}}`
)

func answering(state, answer string) string {
	return fmt.Sprintf(`"requestState": %q, "inputResponses": {%q: %s},`, state, questionKey, answer)
}

func asksToConfirm(r response) bool {
	return strings.Contains(string(must(json.Marshal(r.question().RequestedSchema))), confirmField)
}

func TestOnlyADeclaredModeIsUsed(t *testing.T) {
	w := newWorld(t, "")
	for i, c := range []struct{ agent, capabilities, reason, mode string }{
		{hasty, noElicitation, "", ""},
		{hasty, forms, "", "form"},
		{hasty, forms, "Given.", "form"},
		{hasty, pages, "Given.", "url"},
		{hasty, formsAndPages, "", "url"},
		{unasked, formsAndPages, "", ""},
	} {
		arguments := fmt.Sprintf(`{"host": "web1", "command": "touch %d", "reason": %q}`, i, c.reason)
		first := w.stateless(c.agent, c.capabilities, "ssh_exec", arguments, "")
		if first.question().Mode != c.mode || asksToConfirm(first) {
			t.Errorf("%+v was asked %+v", c, first.question())
		}
		// Silence leaves it pending, and nobody is asked twice.
		w.is(w.stateless(c.agent, c.capabilities, "ssh_exec", arguments, ""), approval.Pending)
	}
}

func TestFormOnlyShowsWhatWaitsIfAReasonWasGiven(t *testing.T) {
	w := newWorld(t, "")
	const arguments = `{"vmid": 106, "reason": "Given."}`
	asked := w.stateless(hasty, forms, "delete_guest", arguments, "")
	// The TypeScript clients refuse a form whose properties are left out.
	form := string(must(json.Marshal(asked.question().RequestedSchema, json.Deterministic(true))))
	if !strings.Contains(asked.question().Message, "Delete VM 106") || form != `{"properties":{},"type":"object"}` {
		t.Fatalf("the form is %s, and says %q", form, asked.question().Message)
	}
	id := w.is(w.stateless(hasty, forms, "delete_guest", arguments, answering(asked.Result.State, saysYes)), approval.Pending).reply.RequestID
	if r := must(w.Gate.Request(id)); r.ConfirmedInClient || r.LateReason != "" {
		t.Errorf("the answer counted: %+v", r)
	}
	w.wantWrites(0)
}

func TestFormShowsAllThatRunsAndYesRunsItOnce(t *testing.T) {
	w := newWorld(t, ownLab)
	asked := w.stateless(patient, formsAndPages, "delete_guest", oldTest, "")
	if text := asked.question().Message; !asksToConfirm(asked) || !strings.Contains(text, "DELETE /nodes/pve3/qemu/106") || !strings.Contains(text, "Yes runs this.") {
		t.Fatalf("the form is %+v", asked.question())
	}
	w.wantWrites(0)
	for range 2 {
		id := w.is(w.stateless(patient, forms, "delete_guest", `{ "vmid":106 }`, answering(asked.Result.State, saysYes)), approval.Done).reply.RequestID
		if r := must(w.Gate.Request(id)); !r.ConfirmedInClient || len(r.Votes) > 0 || r.LateReason != "Because." {
			t.Errorf("the request is %+v", r)
		}
	}
	w.wantWrites(1)
}

func TestYesSatisfiesOnlyItsOwnReview(t *testing.T) {
	w := newWorld(t, ownLab)
	asked := w.stateless(hasty, forms, "stop_guest", `{"vmid": 105}`, "")
	if !strings.Contains(asked.question().Message, "Yes satisfies only own.") {
		t.Errorf("the form says %s", asked.question().Message)
	}
	reply := w.is(w.stateless(hasty, forms, "stop_guest", `{"vmid": 105}`, answering(asked.Result.State, saysYes)), approval.Pending).reply
	if !must(w.Gate.Request(reply.RequestID)).ConfirmedInClient || reply.Approval.Needed != 1 {
		t.Errorf("the reply is %+v", reply)
	}
	w.wantWrites(0)
}

func TestAnyOtherAnswerLeavesItPendingForGood(t *testing.T) {
	w := newWorld(t, ownLab)
	for _, answer := range []string{
		`{"action": "decline", "content": {"confirm": "yes"}}`, `{"action": "cancel"}`, `{"action": "accept"}`,
		`{"action": "accept", "content": {"confirm": "no"}}`, `{"action": "accept", "content": {"confirm": true}}`,
		`{"action": "accept", "content": {"confirm": ["yes"], "reason": 7}}`, `{"roots": []}`,
	} {
		const arguments = `{"vmid": 106, "again": true}`
		state := w.stateless(hasty, forms, "delete_guest", arguments, "").Result.State
		w.is(w.stateless(hasty, forms, "delete_guest", arguments, answering(state, answer)), approval.Pending)
		w.is(w.stateless(hasty, forms, "delete_guest", arguments, answering(state, saysYes)), approval.Pending)
	}
	w.wantWrites(0)
}

func TestYesCountsOnlyIfTheFormAskedForIt(t *testing.T) {
	w := newWorld(t, ownLab)
	for name, c := range map[string]struct{ capabilities, tool, arguments string }{
		"stdin":    {forms, "ssh_exec", `{"host": "web1", "command": "sh", "stdin": "top secret"}`},
		"content":  {forms, "write_file", `{"vmid": 105, "path": "/etc/motd", "content": "top secret"}`},
		"too long": {forms, "ssh_exec", `{"host": "web1", "command": "touch ` + strings.Repeat("x", maxForm) + `"}`},
		"a page":   {pages, "delete_guest", oldTest},
	} {
		asked := w.stateless(hasty, c.capabilities, c.tool, c.arguments, "")
		if asked.Result.State == "" || asksToConfirm(asked) || strings.Contains(asked.question().Message, "top secret") {
			t.Errorf("%s: the question is %+v", name, asked.question())
		}
		id := w.is(w.stateless(hasty, forms, c.tool, c.arguments, answering(asked.Result.State, saysYes)), approval.Pending).reply.RequestID
		if must(w.Gate.Request(id)).ConfirmedInClient {
			t.Errorf("%s: the yes counted", name)
		}
	}
}

func TestForgedStateDoesNothing(t *testing.T) {
	w := newWorld(t, ownLab)
	state := w.stateless(hasty, pages, "delete_guest", oldTest, "").Result.State
	id, _, _ := strings.Cut(state, ".")
	for _, forged := range []string{"", ".", "...", id, id + ".confirm.false.", strings.Replace(state, string(toOpenPage), string(toConfirm), 1)} {
		w.is(w.stateless(hasty, forms, "delete_guest", oldTest, answering(forged, saysYes)), approval.Pending)
		legacy := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {%s "name": "delete_guest", "arguments": %s}}`, answering(forged, saysYes), oldTest)
		w.is(w.post(hasty, legacy, w.greet(hasty, forms)...), approval.Pending)
	}

	// Genuine state fits no other agent, tool or arguments.
	const sandbox = `{"vmid": 203}`
	state = w.stateless(hasty, forms, "delete_guest", sandbox, "").Result.State
	id, _, _ = strings.Cut(state, ".")
	for _, c := range [][3]string{{unasked, "delete_guest", sandbox}, {hasty, "start_guest", sandbox}, {hasty, "delete_guest", oldTest}} {
		if reply := w.is(w.stateless(c[0], noElicitation, c[1], c[2], answering(state, saysYes)), approval.Pending).reply; reply.RequestID == id {
			t.Errorf("%q got the state's request", c)
		}
	}
	if r := must(w.Gate.Request(id)); r.Heard {
		t.Error("the request heard an answer")
	}
	w.wantWrites(0)
}

func TestRepeatSurvivesTheRound(t *testing.T) {
	w := newWorld(t, "")
	id := w.is(w.call(hasty, "delete_guest", oldTest), approval.Pending).reply.RequestID
	state := w.stateless(hasty, pages, "delete_guest", oldTest, "").Result.State
	reply := w.is(w.stateless(hasty, pages, "delete_guest", oldTest, answering(state, `{"action": "accept"}`)), approval.Pending).reply
	if state == "" || !reply.Repeat || reply.RequestID != id {
		t.Errorf("with the state %q the reply is %+v", state, reply)
	}
}

// stream is a legacy call of delete_guest that is being held.
type stream struct {
	*world
	lines *bufio.Scanner
}

func (w *world) hold(ctx context.Context, session []string) stream {
	const call = `{"jsonrpc": "2.0", "id": "held", "method": "tools/call", "params": {"name": "delete_guest", "arguments": ` + oldTest + `, "_meta": {"progressToken": 1}}}`
	body := w.open(ctx, patient, strings.NewReader(call), session...).Body //nolint:bodyclose // it is closed with the test
	w.Cleanup(func() { body.Close() })
	return stream{w, bufio.NewScanner(body)}
}

// until returns the next line that holds the text.
func (s stream) until(text string) string {
	s.Helper()
	for s.lines.Scan() {
		if strings.Contains(s.lines.Text(), text) {
			return s.lines.Text()
		}
	}
	s.Fatalf("the stream ended without %s", text)
	return ""
}

func (w *world) onlyRequest() string {
	items := w.call(patient, "list_requests", `{}`).reply.Result.(map[string]any)["items"].([]any)
	return items[0].(map[string]any)["request_id"].(string)
}

func TestLegacyCallOutlivesAnUnansweredQuestion(t *testing.T) {
	for name, answer := range map[string]string{
		"silence": "", "error": `"error": {"code": -32603, "message": "No screen."}`, "decline": `"result": {"action": "decline"}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			session := w.greet(patient, pages)
			held := w.hold(t.Context(), session)
			if question := held.until("elicitation/create"); !strings.Contains(question, `"elicitationId":"`+w.onlyRequest()) {
				t.Errorf("the question is %s", question)
			}
			if answer != "" {
				w.post(patient, `{"jsonrpc": "2.0", "id": 1, `+answer+`}`, session...)
			}
			w.vote(w.onlyRequest(), "oncall", approval.Approve)
			held.until("notifications/elicitation/complete")
			held.until(`"status":"done"`)
			w.wantWrites(1)
		})
	}
}

func TestDisconnectEndsALegacyWaitAndNothingElse(t *testing.T) {
	w := newWorld(t, "")
	session := w.greet(patient, noElicitation)
	ctx, disconnect := context.WithCancel(t.Context())
	w.hold(ctx, session).until("Waiting for 1 approval from dba or oncall")
	disconnect()
	// The call's id is free again once its handler has ended.
	for deadline := time.Now().Add(30 * time.Second); w.post(patient, `{"jsonrpc": "2.0", "id": "held", "method": "ping"}`, session...).Error != nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the call outlives its connection")
		}
	}
	if r := must(w.Gate.Request(w.onlyRequest())); r.Status != approval.Pending {
		t.Errorf("the disconnect left the request %s", r.Status)
	}
}

func TestReleaseAnswersWaitingCalls(t *testing.T) {
	w := newWorld(t, "")
	held := w.hold(t.Context(), w.greet(patient, noElicitation))
	held.until("notifications/progress")
	w.Release()
	held.until(`Call wait_request with this request_id`)
}

func TestSummarySaysWhatStartsARequestWhoseVotesHaveComeToSuffice(t *testing.T) {
	w := newWorld(t, `review contains {"rule": "ops", "message": "Ops.", "groups": ["ops"]} if input.target.vmid == 106`)
	inOps := func(name string) {
		cfg := testConfig()
		cfg.People[name] = config.Person{TokenSHA256: "any", Groups: []string{"ops"}}
		w.Directory.Replace(cfg)
	}
	inOps("dba")
	id := w.is(w.call(hasty, "delete_guest", oldTest), approval.Pending).reply.RequestID
	w.vote(id, "oncall", approval.Approve)
	inOps("oncall")
	if summary := w.is(w.call(hasty, "delete_guest", oldTest), approval.Pending).reply.Summary; !strings.Contains(summary, "approve again") {
		t.Errorf("the summary is %q", summary)
	}
	w.vote(id, "oncall", approval.Approve)
	if must(w.Gate.Request(id)).ApprovedAt.IsZero() {
		t.Error("approving again did not start it")
	}
}

func TestRepeatCostsOneCall(t *testing.T) {
	w := newWorld(t, "")
	unlimited, _ := w.Directory.Agent(slow)
	unlimited.CallsPerSecond = 0
	must(w.Gate.Call(t.Context(), unlimited, "delete_guest", []byte(oldTest)))
	if !w.is(w.call(slow, "delete_guest", oldTest), approval.Pending).reply.Repeat {
		t.Error("it is no repeat")
	}
	w.is(w.call(slow, "delete_guest", oldTest), approval.Failed)
}
