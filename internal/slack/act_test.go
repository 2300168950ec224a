package slack_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"interlock/internal/approval"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
	"interlock/internal/store"
)

func TestApprovalRunsOnce(t *testing.T) {
	w := start(t, "")
	id, card := w.ask("delete_guest", args{"vmid": 106, "reason": "It is unused."})
	w.wantText(card.Text, "VM 106 (old-test)", "node pve3", "assistant, owned by oncall", "It is unused.", "DELETE /nodes/pve3/qemu/106", "is waiting")
	w.wantButtons(card, "approve", "reject", "freeze", "open_page")

	var clicks sync.WaitGroup
	for i := range 20 {
		clicks.Go(func() {
			if err := w.slack.Click(w.ctx, []string{oncall, dba}[i%2], card, "Approve"); err != nil {
				t.Error(err)
			}
		})
	}
	clicks.Wait()
	w.wantButtons(w.await(about(id), containing("Status: done", "approved in Slack", "Task result: OK")), "open_page")
	must(w.slack.WaitMessages(w.ctx, 19, containing("no longer pending")))
	w.wantCount("deletions", w.pve.Count("DELETE", "/nodes/*/qemu/106"), 1)
	w.wantCount("cards", len(w.slack.Messages(slacksim.IsTopLevel)), 1)
}

func TestClicksThatDoNotCount(t *testing.T) {
	w := start(t, "")
	id, card := w.ask("stop_guest", args{"vmid": 100})
	_, other := w.ask("stop_guest", args{"vmid": 105})
	w.click(stranger, card, "Open page")
	for _, action := range []string{"approve", "reject", "freeze", "revoke", "undo"} {
		w.refused(stranger, forged(card, action, id), action, `slack_id = "`+stranger)
	}
	w.slack.SetTeam(dba, "T0FOREIGN")
	w.refused(dba, card, "Approve", "Only members of the workspace")
	w.refused(oncall, forged(other, "approve", id), "approve", "not the request's current card")
	w.refused(oncall, forged(card, "approve", "nonsense"), "approve", "no such request")
	w.refused(oncall, forged(card, "grant", id), "grant", "offers no grant")
	w.refused(oncall, forged(card, "break_glass", id), "break_glass", "No rule lets oncall")
	w.wantCount("votes", len(w.request(id).Votes), 0)

	w.approveOnPage("oncall", id)
	w.refused(oncall, card, "Approve", "already approved this request. Someone else")
	w.wantCount("stops", w.pve.Count("POST", "/nodes/*/qemu/*/status/stop"), 0)
	w.wantCount("answers to the stranger", len(w.slack.Messages(slacksim.EphemeralTo(stranger))), 5)
}

func TestRejectWithAReason(t *testing.T) {
	w := start(t, "")
	id, card := w.ask("delete_guest", args{"vmid": 106})
	w.slack.FailNext("views.open", "expired_trigger_id")
	w.refused(dba, card, "Reject", "Click again")
	w.click(dba, card, "Reject")
	slow := must(w.slack.WaitModal(w.ctx, dba))
	w.ok(w.fillIn(oncall, card, "Reject", "Still in use."))
	w.await(about(id), containing("Rejected by oncall", "Still in use."))
	w.wantText(w.request(id).Error.Message, "Still in use.")

	refusal, _ := errors.AsType[slacksim.FieldError](w.slack.Submit(w.ctx, slow, "No."))
	w.wantText(refusal["reason"], "no longer pending")
	w.wantCount("deletions", w.pve.Count("DELETE", "/nodes/*/qemu/106"), 0)
}

func TestBreakGlassIsAnnounced(t *testing.T) {
	w := start(t, `
waive contains "destructive"
review contains {"rule": "two", "message": "Two.", "approvals": 2, "break_glass": ["ops"]} if input.risk == "destructive"`)
	id, card := w.ask("stop_guest", args{"vmid": 105})
	w.refused(dba, card, "Break glass", "No rule lets dba")
	refusal, _ := errors.AsType[slacksim.FieldError](w.fillIn(oncall, card, "Break glass", " \n"))
	w.wantText(refusal["reason"], "needs a reason")
	w.ok(w.fillIn(oncall, card, "Break glass", "Nobody else is awake."))
	announcement := containing("oncall broke the glass", "Their reason:\nNobody else is awake.")
	w.await(slacksim.IsTopLevel, announcement)
	w.await(about(id), containing("Status: done"))
	w.deliver(store.SubjectRequest, id)
	w.wantCount("announcements", len(w.slack.Messages(announcement)), 1)
}

func TestGrantIsUsedAndRevoked(t *testing.T) {
	w := start(t, "")
	id, card := w.ask("ssh_exec", args{"host": "web1", "command": "rm /var/log/a"})
	w.click(oncall, card, "Approve, and allow this agent any command on host web1 for 30 minutes")
	w.wantButtons(w.await(about(id), containing("Status: done", "Grant:")), "revoke", "freeze", "open_page")
	if again := w.deliver(store.SubjectRequest, id); !again.Equal(must(w.daemon.Gate.Grants())[0].ExpiresAt) {
		t.Errorf("the card is next looked at %v, not when its grant ends", again)
	}

	w.slack.LoseNextReply("chat.postMessage")
	used := w.call("ssh_exec", args{"host": "web1", "command": "rm /var/log/b"})
	use := w.await(slacksim.InThread(card), about(used.ID), containing("rm /var/log/b", "Allowed by a grant", "Status: done"))
	w.refused(stranger, use, "Revoke", "not one of")
	w.click(dba, use, "Revoke")
	w.wantButtons(w.await(about(id), containing("dba revoked the grant")), "open_page")
	w.refused(dba, use, "Revoke", "not in force")
	w.ask("ssh_exec", args{"host": "web1", "command": "rm /var/log/c"})
	w.until("the lost reply is looked for", func() bool { return w.slack.Calls("conversations.replies") > 0 })
	w.wantCount("uses", len(w.slack.Messages(slacksim.InThread(card))), 1)
}

func TestLongGrantStillSaysWhatItGives(t *testing.T) {
	w := start(t, "")
	name := strings.Repeat("a", 60)
	w.pve.EditGuest(105, func(g *pvesim.Guest) { g.Config["name"] = name })
	_, card := w.ask("guest_exec", args{"vmid": 105, "command": "rm /x"})
	button, _ := card.Button("grant")
	w.wantText(button.Label, "any command on VM 105", "for 30 minutes")
	w.wantText(button.Confirm, "allow this agent any command on VM 105 ("+name+") for 30 minutes")
}

func TestUndoAndRemoveSnapshotAreNewRequests(t *testing.T) {
	w := start(t, `review contains {"rule": "snapshot-first", "message": "Safety.", "snapshot": true} if input.action == "guest.exec"`)
	id, card := w.ask("guest_exec", args{"vmid": 105, "command": "apt-get upgrade -y"})
	w.click(oncall, card, "Approve")
	card = w.await(about(id), containing("Status: done"))
	w.wantButtons(card, "undo", "remove_snapshot", "open_page")

	w.click(dba, card, "Undo")
	w.await(slacksim.EphemeralTo(dba), containing("Filed as a new request, which is pending"))
	rollback := w.await(slacksim.IsTopLevel, containing("Filed by dba", "/rollback"))
	w.click(dba, card, "Remove snapshot")
	w.await(slacksim.IsTopLevel, containing("Filed by dba", "DELETE /nodes/pve1/qemu/105/snapshot/"))
	w.wantCount("rollbacks before a vote", w.pve.Count("POST", "/nodes/*/qemu/105/snapshot/*/rollback"), 0)
	w.click(oncall, rollback, "Approve")
	w.await(slacksim.Updated(rollback), containing("Status: done"))
	w.wantCount("rollbacks", w.pve.Count("POST", "/nodes/*/qemu/105/snapshot/*/rollback"), 1)
}

func TestFreezeFromACard(t *testing.T) {
	w := start(t, "")
	_, card := w.ask("stop_guest", args{"vmid": 105})
	w.ok(w.fillIn(dba, card, "Freeze agent", "It is looping."))
	notice := w.await(containing("dba has frozen the changes of agent assistant: It is looping."))
	if status := w.call("start_guest", args{"vmid": 106}).Status; status != approval.Denied {
		t.Errorf("a frozen agent's change is %s", status)
	}
	w.refused(dba, notice, "Lift freeze", "group admin")
	w.click(oncall, notice, "Lift freeze")
	w.await(containing("The freeze of agent assistant is lifted."))
	w.wantButtons(w.await(slacksim.Updated(notice)))
	w.deliver(store.SubjectFreeze, "assistant")
	w.wantCount("messages", len(w.slack.Messages(slacksim.IsTopLevel)), 3)
}

func TestSlashCommand(t *testing.T) {
	w := start(t, "")
	for _, c := range []struct {
		user, line, answer string
		freezes            int
	}{
		{stranger, "/interlock freeze", "not one of", 0},
		{dba, "/interlock", "Type /interlock freeze", 0},
		{dba, "/interlock approve 1", "Type /interlock freeze", 0},
		{dba, "/interlock freeze asistant", `Did you mean "assistant"`, 0},
		{dba, "/interlock Freeze  all\u00a0the SAN is down", "all agents are frozen", 1},
		{dba, "/interlock freeze assistant", "agent assistant are frozen", 2},
		{dba, "/interlock unfreeze all", "group admin", 2},
		{oncall, "/interlock unfreeze assistant", "is lifted", 1},
	} {
		w.wantText(must(w.slack.Command(w.ctx, c.user, c.line)).Text, c.answer)
		w.wantCount("freezes after "+c.line, len(must(w.daemon.Gate.Freezes())), c.freezes)
	}
	w.click(oncall, w.await(containing("all agents: the SAN is down")), "Lift freeze")
	w.await(containing("The freeze of all agents is lifted."))
}
