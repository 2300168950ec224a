package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"interlock/internal/audit"
	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
)

// chat is a rig whose daemon is connected to Slack.
type chat struct {
	*rig.Rig
	t   *testing.T
	ctx context.Context
}

func startChat(t *testing.T) chat {
	t.Helper()
	r := rig.Start(t, rig.Options{Slack: true})
	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.Patience)
	t.Cleanup(func() {
		cancel()
		if refused := r.Slack.Refusals(); len(refused) > 0 {
			t.Errorf("Slack refused %v", refused)
		}
	})
	if err := r.Slack.WaitConnections(ctx, 1); err != nil {
		t.Fatal(err)
	}
	return chat{r, t, ctx}
}

func (c chat) message(conditions ...func(slacksim.Message) bool) slacksim.Message {
	c.t.Helper()
	message, err := c.Slack.WaitMessage(c.ctx, conditions...)
	if err != nil {
		c.t.Fatal(err)
	}
	return message
}

func (c chat) click(person string, message slacksim.Message, button string) {
	if err := c.Slack.Click(c.ctx, rig.SlackID(person), message, button); err != nil {
		c.t.Error(err)
	}
}

func offers(button string) func(slacksim.Message) bool {
	return func(m slacksim.Message) bool {
		_, ok := m.Button(button)
		return ok
	}
}

func TestTwentyApprovalsAtOnceRunOnce(t *testing.T) {
	t.Parallel()
	c := startChat(t)
	id := c.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	card := c.message(offers("approve"), slacksim.Containing("old-test"))

	people := []string{rig.Oncall, rig.DBA, rig.Backup}
	start := make(chan struct{})
	var voters sync.WaitGroup
	for i := range 20 {
		person := people[i/3%len(people)]
		vote := func() { c.Vote(person, id, "approve") }
		switch i % 3 {
		case 1:
			page := c.SignIn(person)
			vote = func() { page.Press(id, "approve") }
		case 2:
			vote = func() { c.click(person, card, "approve") }
		}
		voters.Go(func() { <-start; vote() })
	}
	close(start)
	voters.Wait()

	c.Await(id).Is("done")
	c.message(slacksim.Updated(card), slacksim.Containing("Done"), func(m slacksim.Message) bool { return !offers("approve")(m) })
	if votes := c.Records(audit.Vote); len(votes) != 1 {
		t.Errorf("%d votes were counted", len(votes))
	}
	wantWrites(t, c.Rig, deleted)
}

func TestOnePersonCannotFillAQuorumByThreeChannels(t *testing.T) {
	t.Parallel()
	c := startChat(t)
	id := c.Call("stop_guest", `{"vmid": 100}`).Is("pending").RequestID
	card := c.message(offers("approve"))
	if status := c.SignIn(rig.Oncall).Press(id, "approve"); status != http.StatusOK {
		t.Fatalf("the first vote got %d", status)
	}
	if status := c.Vote(rig.Oncall, id, "approve"); status != http.StatusConflict {
		t.Errorf("the second vote got %d", status)
	}
	for _, clicker := range []string{rig.Oncall, "stranger"} {
		c.click(clicker, card, "approve")
		c.message(slacksim.EphemeralTo(rig.SlackID(clicker)))
	}
	if reply := c.Call("wait_request", `{"request_id": %q}`, id).Is("pending"); reply.Approval.Needed != 1 {
		t.Errorf("the agent is told %s", reply.Text)
	}
	wantWrites(t, c.Rig)

	c.click(rig.DBA, card, "approve")
	c.Await(id).Is("done")
	wantWrites(t, c.Rig, "POST /nodes/pve1/qemu/100/status/stop")
}

// patchTenGuests files a snapshot, an upgrade and a reboot for each of ten VMs,
// on the one of which the upgrade fails, and approves it with one click.
func patchTenGuests(t *testing.T, failing int) (chat, rig.Reply) {
	t.Helper()
	c := startChat(t)
	c.PVE.SetExec(func(_ context.Context, command pvesim.Command) pvesim.Output {
		if command.Guest.VMID == failing {
			return pvesim.Output{ExitCode: 100, Stderr: "E: Could not get lock\n"}
		}
		return pvesim.Output{Stdout: "3 upgraded\n"}
	})
	var steps []string
	for vmid := 301; vmid <= 310; vmid++ {
		vm := pvesim.VM(vmid, fmt.Sprint("app-", vmid), fmt.Sprint("pve", vmid%3+1))
		vm.Running = true
		c.PVE.AddGuest(vm)
		steps = append(steps, fmt.Sprintf(`
			{"tool": "create_snapshot", "arguments": {"vmid": %[1]d, "name": "pre-patch"}},
			{"tool": "guest_exec", "arguments": {"vmid": %[1]d, "command": "apt-get upgrade -y"}},
			{"tool": "reboot_guest", "arguments": {"vmid": %[1]d}}`, vmid))
	}
	id := c.Call("submit_change", `{"reason": "Monthly patches.", "steps": [%s]}`, strings.Join(steps, ",")).Is("pending").RequestID
	wantWrites(t, c.Rig)
	c.click(rig.Oncall, c.message(offers("approve"), slacksim.Containing("apt-get upgrade -y", "app-301", "app-310")), "approve")
	return c, c.Await(id)
}

func (c chat) wantPatchWork(snapshots, upgrades, reboots int) {
	c.t.Helper()
	var got []int
	for _, path := range []string{"snapshot", "agent/exec", "status/reboot"} {
		got = append(got, c.PVE.Count("POST", "/nodes/*/qemu/*/"+path))
	}
	if want := []int{snapshots, upgrades, reboots}; !slices.Equal(got, want) || len(c.Records(audit.Vote)) != 1 {
		c.t.Errorf("snapshots, upgrades and reboots are %v, want %v, after %d votes", got, want, len(c.Records(audit.Vote)))
	}
}

func TestPatchingTenGuestsTakesOneApproval(t *testing.T) {
	t.Parallel()
	c, reply := patchTenGuests(t, 0)
	reply.Is("done")
	c.wantPatchWork(10, 10, 10)
}

func TestFailedUpgradeRebootsNothing(t *testing.T) {
	t.Parallel()
	c, reply := patchTenGuests(t, 301)
	var result struct {
		Steps []struct {
			Status string `json:"status"`
		} `json:"steps"`
	}
	reply.Is("failed", "command_failed").Into(&result)
	if s := result.Steps; len(s) != 30 || s[0].Status != "done" || s[1].Status != "failed" || s[2].Status != "skipped" {
		t.Errorf("the steps are %v", s)
	}
	c.wantPatchWork(1, 1, 0)
}

func TestClearingAFullDiskTakesOneApproval(t *testing.T) {
	t.Parallel()
	c := startChat(t)
	const run = `{"host": "web1", "command": %q}`
	c.Do("ssh_exec", run, "df -h").Is("done")
	c.Do("ssh_exec", run, "du -sh /var/*").Is("done")

	id := c.Call("ssh_exec", run, "journalctl --vacuum-size=200M").Is("pending").RequestID
	card := c.message(offers("grant"))
	if button, _ := card.Button("grant"); !strings.Contains(fmt.Sprint(button), "30 minutes") {
		t.Errorf("the button does not say what it gives: %v", button)
	}
	c.click(rig.Oncall, card, "grant")
	c.Await(id).Is("done")
	c.Do("ssh_exec", run, "apt-get clean").Is("done")
	c.Do("ssh_exec", run, "rm /var/log/app.log.1").Is("done")
	c.Call("guest_exec", `{"vmid": 105, "command": "apt-get clean"}`).Is("pending") // another target

	c.message(slacksim.InThread(card), slacksim.Containing("apt-get clean"))
	c.click(rig.DBA, c.message(slacksim.InThread(card), slacksim.Containing("rm /var/log/app.log.1")), "revoke")
	rig.Eventually(t, "the grant is revoked", func() bool { return len(c.Records(audit.Revoke)) == 1 })
	c.Call("ssh_exec", run, "rm /var/log/app.log.2").Is("pending")

	if ran, votes := len(c.Host.Commands()), len(c.Records(audit.Vote)); ran != 5 || votes != 1 {
		t.Errorf("%d commands ran after %d votes", ran, votes)
	}
}
