package slack_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
)

const hostile = "<!channel> <@U0123456789> <!subteam^S01> <https://evil.example|docs> evil.example @here #general *b* ``` :fire: &amp;"

func TestHostileTextStaysText(t *testing.T) {
	w := start(t, "")
	w.pve.EditGuest(105, func(g *pvesim.Guest) { g.Config["name"] = "evil.example" })
	id, card := w.ask("guest_exec", args{"vmid": 105, "command": "rm '" + hostile + "\u202e\u200b\x1b'", "reason": hostile + "\nStatus: done"})
	w.wantText(card.Text, "rm '"+hostile+`\u{202E}\u{200B}\u{1B}'`, "own words:\n"+hostile, "(evil.example)")
	w.ask("update_guest", args{"vmid": 105, "set": args{"description": hostile}})
	w.await(containing("+ description: " + hostile))
	w.ok(w.fillIn(oncall, card, "Reject", hostile))
	w.await(about(id), containing("Rejected by oncall"))
	w.ok(w.daemon.Gate.Freeze(w.onPage("dba"), "", hostile))
	w.await(containing("has frozen", hostile))

	for _, m := range w.slack.Messages() {
		if len(m.Mentions) > 0 || strings.Contains(m.Fallback, "evil") || strings.ContainsAny(m.Text, "\u202e\u200b\x1b") {
			t.Errorf("mentions %q, notification %q, text %q", m.Mentions, m.Fallback, m.Text)
		}
	}
}

func TestWhatIsNotShownWholeCannotBeApproved(t *testing.T) {
	w := start(t, `review contains {"rule": "night", "message": "Night.", "break_glass": ["ops"], "grant": "5m"} if input.risk != "read"`)
	var steps []args
	for i := range 100 {
		steps = append(steps, args{"tool": "ssh_exec", "arguments": args{"host": "web1", "command": fmt.Sprint("rm /tmp/", i)}})
	}
	for _, c := range []struct {
		tool      string
		arguments args
		why       string
	}{
		{"ssh_exec", args{"host": "web1", "command": "tee /tmp/x", "stdin": "HIDDEN"}, "stdin or file content"},
		{"write_file", args{"host": "web1", "path": "/tmp/x", "content": "HIDDEN"}, "stdin or file content"},
		{"ssh_exec", args{"host": "web1", "command": "rm HIDDEN" + strings.Repeat("x", 3000)}, "too long"},
		{"ssh_exec", args{"host": "web1", "command": "rm HIDDEN" + strings.Repeat("\u200b", 500)}, "too long"},
		{"submit_change", args{"steps": steps}, "too long"},
	} {
		id, card := w.ask(c.tool, c.arguments)
		w.wantText(card.Text, c.why)
		w.wantButtons(card, "reject", "freeze", "open_page")
		if strings.Contains(card.Text, "HIDDEN") || strings.Contains(card.Text, "SHA-256") {
			t.Errorf("the card shows too much:\n%s", card.Text)
		}
		for _, action := range []string{"approve", "grant", "break_glass"} {
			w.refused(oncall, forged(card, action, id), action, c.why)
		}
		w.wantCount("votes", len(w.request(id).Votes), 0)
		w.ok(w.fillIn(oncall, card, "Reject", ""))
		w.await(about(id), containing("Rejected by oncall"))
	}
}

func TestEverySizeIsShownWholeOrNotApprovable(t *testing.T) {
	w := start(t, "")
	approvable := map[bool]int{}
	for _, filler := range []string{"x", `"`, "<", "é", "😀"} {
		for _, size := range []int{300, 700, 1400, 2900} {
			command := "rm '" + strings.Repeat(filler, size) + "'"
			step := args{"tool": "ssh_exec", "arguments": args{"host": "web1", "command": command}}
			_, card := w.ask("submit_change", args{"steps": []args{step, step, step}, "reason": strings.Repeat(filler, 400)})
			_, offered := card.Button("Approve")
			if approvable[offered]++; offered != (strings.Count(card.Text, command) == 3) {
				t.Errorf("%d × %s: approvable is %t", size, filler, offered)
			}
		}
	}
	if len(approvable) != 2 {
		t.Errorf("the sizes do not straddle the limit: %v", approvable)
	}
}

func TestCardThatSlackRefusesIsShortened(t *testing.T) {
	w := start(t, "")
	w.slack.FailNext("chat.postMessage", "msg_blocks_too_long")
	id, card := w.ask("delete_guest", args{"vmid": 106})
	w.wantButtons(card, "reject", "freeze", "open_page")
	w.refused(oncall, forged(card, "approve", id), "approve", "too long")
}

func TestPolicyThatDoesNotCountSlack(t *testing.T) {
	w := start(t, `
waive contains "destructive"
review contains {"rule": "page-only", "message": "On the page.", "slack": false} if input.risk == "destructive"`)
	id, card := w.ask("delete_guest", args{"vmid": 106})
	w.wantButtons(card, "freeze", "open_page")
	w.refused(oncall, forged(card, "approve", id), "approve", "does not count votes from Slack")
	w.refused(oncall, forged(card, "reject", id), "reject", "does not count votes from Slack")
	w.wantCount("votes", len(w.request(id).Votes), 0)
}

func TestTenGuestsArePatchedOnOneClick(t *testing.T) {
	for name, rules := range map[string]string{
		"stock":          "",
		"snapshot first": `review contains {"rule": "snapshot-first", "message": "Safety.", "snapshot": true} if input.action == "guest.exec"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, rules)
			const upgrade = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -y dist-upgrade"
			var steps []args
			for vmid := 300; vmid < 310; vmid++ {
				guest := pvesim.VM(vmid, fmt.Sprintf("application-server-%d", vmid), fmt.Sprint("pve", vmid%3+1), "debian", "web")
				guest.Running, guest.Pool = true, "dev"
				w.pve.AddGuest(guest)
				steps = append(steps,
					args{"tool": "create_snapshot", "arguments": args{"vmid": vmid, "name": "before_patch"}},
					args{"tool": "guest_exec", "arguments": args{"vmid": vmid, "command": upgrade, "timeout_seconds": 900}},
					args{"tool": "reboot_guest", "arguments": args{"vmid": vmid}})
			}
			w.pve.SetExec(func(context.Context, pvesim.Command) pvesim.Output { return pvesim.Output{} })
			id, card := w.ask("submit_change", args{"steps": steps, "reason": "Monthly security patches."})
			t.Logf("the card has %d bytes", len(card.Blocks))
			w.wantText(card.Text, upgrade, "before_patch", "status/reboot", "application-server-300", "application-server-309", "status/reboot\nBy the API of cluster lab\n•")
			w.click(oncall, card, "Approve")
			w.await(about(id), containing("Status: done", "Approved by oncall", upgrade))
			w.wantCount("reboots", w.pve.Count("POST", "/nodes/*/qemu/*/status/reboot"), 10)
			w.wantCount("messages", len(w.slack.Messages()), 1)
		})
	}
}

func TestOutcomeIsShownButNoOutput(t *testing.T) {
	w := start(t, "")
	w.host.Handle(func(context.Context, sshsim.Command) sshsim.Reply {
		return sshsim.Reply{Stdout: "HIDDEN", Stderr: "HIDDEN", ExitCode: 3}
	})
	command := args{"host": "web1", "command": "systemctl restart nginx"}
	id, _ := w.ask("ssh_exec", command)
	change, _ := w.ask("submit_change", args{"steps": []args{{"tool": "ssh_exec", "arguments": command}, {"tool": "stop_guest", "arguments": args{"vmid": 105}}}})
	w.approveOnPage("dba", id)
	w.approveOnPage("dba", change)
	w.await(about(id), containing("Approved by dba", "Exit code 3"))
	w.await(about(change), containing("Status: failed", "Step 1: failed. Exit code 3", "Step 2: skipped"))
	for _, m := range w.slack.Messages() {
		if strings.Contains(string(m.Blocks)+m.Fallback, "HIDDEN") {
			t.Errorf("output in Slack:\n%s", m.Text)
		}
	}
}

func TestRoutesAndMentions(t *testing.T) {
	w := prepare(t, `
review contains {"rule": "databases", "message": "A DBA.", "groups": ["dba"]} if "db" in input.target.tags
review contains {"rule": "operations", "message": "Ops.", "groups": ["ops"]} if "db" in input.target.tags`)
	w.slack.SetChannel(slacksim.Channel{ID: "CDB"})
	w.slack.SetChannel(slacksim.Channel{ID: "CPROD", Private: true})
	w.config.Slack.Routes = []config.Route{{Rule: "databases", Channel: "CDB"}, {Tag: "prod", Channel: "CPROD"}}
	w.config.Slack.Groups = map[string]string{"dba": "S0000DBA"}
	w.serve()
	w.connected()
	for vmid, channel := range map[int]string{100: "CPROD", 105: slacksim.DefaultChannel} {
		if _, card := w.ask("stop_guest", args{"vmid": vmid}); card.Channel != channel || len(card.Mentions) > 0 {
			t.Errorf("VM %d: channel %s, mentions %q", vmid, card.Channel, card.Mentions)
		}
	}
	id, card := w.ask("stop_guest", args{"vmid": 103})
	if card.Channel != "CDB" || !slices.Equal(card.Mentions, []string{"@S0000DBA", "@" + oncall}) {
		t.Errorf("channel %s, mentions %q", card.Channel, card.Mentions)
	}
	w.click(dba, card, "Approve")
	if card = w.await(about(id), containing("dba approved in Slack")); !slices.Equal(card.Mentions, []string{"@" + oncall}) {
		t.Errorf("mentions %q once the DBA has approved", card.Mentions)
	}
	if status := w.request(id).Status; status != approval.Pending {
		t.Errorf("the request is %s", status)
	}
}
