package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
)

// deleteOldTest is the story's call. Guest 106 is stopped, and has no tags.
const deleteOldTest = `{"vmid": 106, "reason": "It is no longer used."}`

func wantWrites(t *testing.T, r *rig.Rig, want ...string) {
	t.Helper()
	var got []string
	for _, write := range r.PVE.Writes() {
		got = append(got, write.Method+" "+write.Path)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("Proxmox received the writes %q, want %q", got, want)
	}
}

const deleted = "DELETE /nodes/pve3/qemu/106"

func TestApprovalRunsOnceAndAnswersTheWaitingAgent(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Wait: rig.Patience, Cluster: pvesim.Options{TaskDuration: 100 * time.Millisecond}})
	if list := r.Call("list_guests", `{}`).Is("done"); !strings.Contains(list.Text, "old-test") || list.RequestID != "" {
		t.Fatalf("list_guests gave %s", list.Text)
	}

	answered := make(chan rig.Reply, 1)
	go func() {
		reply, err := r.CallAs(t.Context(), rig.Assistant, "delete_guest", deleteOldTest)
		if err != nil {
			t.Error(err)
		}
		answered <- reply
	}()
	id := r.FirstPending()
	wantWrites(t, r)
	if status := r.Vote(rig.Oncall, id, "approve"); status != http.StatusOK {
		t.Fatalf("the vote got %d", status)
	}

	var result struct {
		UPID string `json:"upid"`
	}
	(<-answered).Is("done").Into(&result)
	if _, exists := r.PVE.Guest(106); exists || !strings.HasPrefix(result.UPID, "UPID:pve3:") {
		t.Errorf("guest exists: %t; upid %q", exists, result.UPID)
	}
	if again := r.Call("delete_guest", `{"vmid": 106}`).Is("done"); !again.Repeat || again.RequestID != id {
		t.Errorf("a repeat got %s", again.Text)
	}
	wantWrites(t, r, deleted)
}

func TestEveryKindOfNoSendsNothing(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Rules: `review contains {"rule": "brief", "message": "Quick.", "expires": "300ms"} if {
	input.action == "guest.stop"
	input.target.vmid == 104
}`})

	id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	if status, body := r.HTTP(rig.DBA, "POST", "/api/requests/"+id+"/reject", `{"comment": "We still need its disk."}`); status != http.StatusOK {
		t.Fatalf("the rejection got %d: %s", status, body)
	}
	if reply := r.Await(id).Is("rejected", "rejected"); !strings.Contains(reply.Error.Message, "We still need its disk.") || !reply.IsError {
		t.Errorf("the agent got %s", reply.Text)
	}
	r.Call("delete_guest", `{"vmid": 106, "again": true}`).Is("rejected")

	expired := r.Call("stop_guest", `{"vmid": 104}`).RequestID
	r.Await(expired).Is("expired", "expired")

	cancelled := r.Call("stop_guest", `{"vmid": 105}`).Is("pending").RequestID
	r.Call("cancel_request", `{"request_id": %q}`, cancelled).Is("cancelled")

	denied := r.Call("stop_guest", `{"vmid": 102}`).Is("denied", "policy_denied")
	if len(denied.Rules) != 1 || denied.Rules[0].Rule != "protected" {
		t.Errorf("the denial names %v", denied.Rules)
	}

	if effect := r.Call("start_guest", `{"vmid": 106, "dry_run": true}`).Is("dry_run").Plan.Effect; effect != "allow" {
		t.Errorf("the dry run's effect is %q", effect)
	}

	for _, id := range []string{id, expired, cancelled, denied.RequestID} {
		if status := r.Vote(rig.Oncall, id, "approve"); status != http.StatusConflict {
			t.Errorf("a late approval got %d", status)
		}
	}
	wantWrites(t, r)
}

func TestParkedRequestSurvivesKill(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	id := r.Call("stop_guest", `{"vmid": 100}`).Is("pending").RequestID // prod, so two must approve
	if status := r.Vote(rig.Oncall, id, "approve"); status != http.StatusOK {
		t.Fatalf("the vote got %d", status)
	}
	r.Kill()
	r.Start()
	if repeat := r.Call("stop_guest", `{"vmid": 100}`).Is("pending"); repeat.RequestID != id || repeat.Approval.Needed != 1 {
		t.Fatalf("after the restart a repeat got %s", repeat.Text)
	}
	r.Approve(id, rig.DBA).Is("done")
	wantWrites(t, r, "POST /nodes/pve1/qemu/100/status/stop")
}

func TestStepKilledWhileBeingSentIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	r.PVE.Intercept(pvesim.Once("DELETE", "/nodes/*/qemu/106", pvesim.Hang))
	id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	r.Vote(rig.Oncall, id, "approve")
	rig.Eventually(t, "Proxmox has the request", func() bool { return len(r.PVE.Writes()) == 1 })
	r.Kill()
	r.Start()
	r.Await(id).Is("unknown", "outcome_unknown")
	r.Call("delete_guest", deleteOldTest).Is("unknown")
	wantWrites(t, r, deleted)
}

func TestTaskIsFollowedAgainAfterKill(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	release := r.PVE.HoldTasks()
	id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	r.Vote(rig.Oncall, id, "approve")
	rig.Eventually(t, "the task is known", func() bool {
		return strings.Contains(r.Call("wait_request", `{"request_id": %q}`, id).Is("running").Text, "UPID:")
	})
	r.Kill()
	r.Start()
	release()
	r.Await(id).Is("done")
	wantWrites(t, r, deleted)
}

func TestRecreatedGuestIsStale(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	for _, vmid := range []int{106, 203} { // a VM and a container
		id := r.Call("delete_guest", `{"vmid": %d}`, vmid).Is("pending").RequestID
		r.PVE.RecreateGuest(vmid)
		r.Approve(id, rig.Oncall).Is("stale", "stale")
	}
	wantWrites(t, r)
}

func TestTokensOpenOnlyTheirOwnDoor(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	for _, name := range []string{rig.Assistant, rig.Other, "nobody", ""} {
		if status := r.Vote(name, id, "approve"); status != http.StatusUnauthorized && status != http.StatusForbidden {
			t.Errorf("a vote with the token of %q got %d", name, status)
		}
	}
	if status, _ := r.HTTP(rig.Oncall, "POST", "/mcp", `{}`); status != http.StatusUnauthorized {
		t.Errorf("a person's token got %d at /mcp", status)
	}
	for _, tool := range []string{"wait_request", "cancel_request"} {
		reply, err := r.CallAs(t.Context(), rig.Other, tool, `{"request_id": "`+id+`"}`)
		if err != nil {
			t.Fatal(err)
		}
		reply.Is("failed", "request_not_found")
	}
	r.Call("wait_request", `{"request_id": %q}`, id).Is("pending")
	wantWrites(t, r)
}

func TestBrokenPolicyRefuses(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Rules: `
deny contains "late" if {
	input.target.vmid == 106
	time.parse_rfc3339_ns(input.target.name) > 0
}

deny contains input.target.vmid if input.target.vmid == 203

review contains {"rule": "odd", "message": "Odd.", "approvals": input.target.vmid - 200} if input.target.vmid == 105
`})
	r.Call("start_guest", `{"vmid": 106}`).Is("denied", "policy_error")
	r.Call("start_guest", `{"vmid": 203}`).Is("denied", "policy_error")
	r.Call("get_guest", `{"vmid": 105}`).Is("denied", "policy_error")
	r.Call("get_guest", `{"vmid": 104}`).Is("done")
	wantWrites(t, r)
}

func TestCommandOverRealSSH(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{OpenSSH: true})
	ledger := filepath.Join(r.OpenSSH.Dir, "ledger")
	runs := func() string {
		text, _ := os.ReadFile(ledger)
		return string(text)
	}
	ask := func(command, stdin string) string {
		return r.Call("ssh_exec", `{"host": "web1", "command": %q, "stdin": %q}`, command, stdin).Is("pending").RequestID
	}

	rejected := ask("cat >> "+ledger, "rejected\n")
	r.Vote(rig.Oncall, rejected, "reject")
	r.Await(rejected).Is("rejected")

	var result struct {
		ExitCode int    `json:"exit_code"`
		Stdout   string `json:"stdout"`
	}
	r.Approve(ask("tee -a "+ledger+"; exit 3", "grüße\n"), rig.Oncall).Is("done").Into(&result)
	if result.ExitCode != 3 || result.Stdout != "grüße\n" {
		t.Errorf("the result is %+v", result)
	}

	killed := ask("cat >> "+ledger+"; sleep 5", "killed\n")
	r.Vote(rig.Oncall, killed, "approve")
	rig.Eventually(t, "the command runs", func() bool { return strings.Contains(runs(), "killed") })
	r.Kill()
	r.Start()
	r.Await(killed).Is("unknown")
	if got := runs(); got != "grüße\nkilled\n" {
		t.Errorf("the host ran %q", got)
	}
}

func TestChangeFindsAGuestThatWasJustMadeOrMoved(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	r.Call("list_guests", `{}`).Is("done") // which leaves an inventory at hand
	r.PVE.AddGuest(pvesim.VM(300, "new", "pve1"))
	r.Call("delete_guest", `{"vmid": 300, "dry_run": true}`).Is("dry_run")
	r.PVE.EditGuest(300, func(g *pvesim.Guest) { g.Node = "pve2" })
	r.Do("start_guest", `{"vmid": 300}`).Is("done")
	wantWrites(t, r, "POST /nodes/pve2/qemu/300/status/start")
}
