package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
	"interlock/internal/testenv"
)

func TestFullDiskRefusesAllAndLosesNoOutcome(t *testing.T) {
	t.Parallel()
	prlimit := testenv.Program(t, "prlimit")
	r := rig.Start(t, rig.Options{Store: rig.Bolt})
	limitFiles := func(size string, ready int) {
		t.Helper()
		if out, err := exec.Command(prlimit, fmt.Sprint("--pid=", r.PID()), "--fsize="+size+":").CombinedOutput(); err != nil {
			t.Fatalf("prlimit: %v\n%s", err, out)
		}
		rig.Eventually(t, fmt.Sprint("/readyz answers ", ready), func() bool {
			status, _ := r.HTTP("", http.MethodGet, "/readyz", "")
			return status == ready
		})
	}
	parked := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	release := holdCommands(r)
	running := r.Call("ssh_exec", `{"host": "web1", "command": "apt-get -y upgrade"}`).Is("pending").RequestID
	wantStatus(t, "a vote", r.Vote(rig.Oncall, running, "approve"), http.StatusOK)
	rig.Eventually(t, "the command runs", func() bool { return timesRun(r, "upgrade") == 1 })

	limitFiles("0", http.StatusServiceUnavailable)
	release()
	r.Call("list_guests", `{}`).Is("failed", "store_unavailable")
	r.Call("start_guest", `{"vmid": 203}`).Is("failed", "store_unavailable")
	wantStatus(t, "a vote on a full disk", r.Vote(rig.Oncall, parked, "approve"), http.StatusServiceUnavailable)
	wantWrites(t, r)

	limitFiles("unlimited", http.StatusOK)
	r.Await(running).Is("done")
	r.Approve(parked, rig.Oncall).Is("done")
	wantWrites(t, r, deleted)
	if n := timesRun(r, "upgrade"); n != 1 {
		t.Errorf("the command ran %d times", n)
	}
	r.VerifyTrail()
}

func TestProxmoxFaults(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Cluster: pvesim.Options{Guests: 1}})
	const snapshots = "/nodes/*/qemu/*/snapshot"
	unreachableNode := pvesim.Status(595, "Connection refused")
	vmid := 1000
	newGuest := func() string {
		vmid++
		r.PVE.AddGuest(pvesim.VM(vmid, "spare", "pve2"))
		r.PVE.ClearRequests()
		return fmt.Sprintf(`{"vmid": %d, "name": "before"}`, vmid)
	}
	wantSent := func(name string, want int) {
		t.Helper()
		if got := r.PVE.Count("POST", snapshots); got != want {
			t.Fatalf("%s: Proxmox received %d writes, want %d", name, got, want)
		}
	}

	// A write whose fate is unknown is not sent again, even if the agent repeats the call.
	for name, fault := range map[string]pvesim.Fault{
		"a connection dropped after the write": pvesim.After(pvesim.Drop),
		"a proxy's HTML after the write":       pvesim.After(pvesim.HTML),
		"a hop lost after the write":           pvesim.After(pvesim.Status(596, "Connection timed out")),
	} {
		arguments := newGuest()
		r.PVE.Intercept(pvesim.Once("POST", snapshots, fault))
		r.Do("create_snapshot", arguments).Is("unknown", "outcome_unknown")
		if again := r.Do("create_snapshot", arguments).Is("unknown"); !again.Repeat || again.Error.Retryable {
			t.Errorf("%s: a repeat got %s", name, again.Text)
		}
		wantSent(name, 1)
	}

	arguments := newGuest()
	r.PVE.Intercept(pvesim.Once("POST", snapshots, unreachableNode))
	r.Do("create_snapshot", arguments).Is("failed", "unreachable")
	r.Do("create_snapshot", arguments).Is("done")
	wantSent("595 for the write", 2)

	for name, fault := range map[string]pvesim.Fault{"dropped connections": pvesim.Drop, "HTML": pvesim.HTML, "595": unreachableNode} {
		arguments := newGuest()
		parked := r.Call("delete_guest", `{"vmid": %d}`, vmid).Is("pending").RequestID
		r.PVE.Intercept(func(pvesim.Request) pvesim.Fault { return fault })
		r.Call("list_snapshots", `{"vmid": %d}`, vmid).Is("failed", "unreachable")
		r.Do("create_snapshot", arguments).Is("failed", "unreachable")
		r.Approve(parked, rig.Oncall).Is("failed", "unreachable")
		wantWrites(t, r)

		r.PVE.Intercept(pvesim.Once("GET", "/nodes/*/tasks/*/status", fault))
		r.Do("create_snapshot", arguments).Is("done")
		wantSent(name+" while the task is followed", 1)
	}
}

// stall makes the matching requests hang, until cut drops their connections.
func stall(t *testing.T, r *rig.Rig, method, pattern string) (cut func()) {
	t.Helper()
	stalled, cut := context.WithCancel(t.Context())
	r.PVE.Intercept(func(request pvesim.Request) pvesim.Fault {
		if !request.Is(method, pattern) || stalled.Err() != nil {
			return nil
		}
		return func(w http.ResponseWriter, request *http.Request, serve func(http.ResponseWriter)) {
			<-stalled.Done()
			pvesim.Drop(w, request, serve)
		}
	})
	return cut
}

func TestHangingProxmoxHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	const start = "/nodes/pve2/lxc/203/status/start"
	cut := stall(t, r, "POST", start)
	hanging := r.Call("start_guest", `{"vmid": 203}`).Is("running").RequestID
	rig.Eventually(t, "Proxmox has the write", func() bool { return r.PVE.Count("POST", start) == 1 })
	r.Call("start_guest", `{"vmid": 203}`).Is("running")
	r.Approve(r.Call("delete_guest", deleteOldTest).RequestID, rig.Oncall).Is("done")

	cut()
	r.Await(hanging).Is("unknown", "outcome_unknown")
	r.Do("start_guest", `{"vmid": 203, "again": true}`).Is("done")
	wantWrites(t, r, "POST "+start, deleted, "POST "+start)
}

func TestDeadSSHConnection(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	const upgrade = `{"host": "web1", "command": "apt-get -y upgrade"}`
	r.Host.Handle(func(context.Context, sshsim.Command) sshsim.Reply { return sshsim.Reply{Drop: true} })
	r.Approve(r.Call("ssh_exec", upgrade).Is("pending").RequestID, rig.Oncall).Is("unknown", "outcome_unknown")

	r.Host.Handle(r.Host.Answer)
	r.Do("ssh_exec", `{"host": "web1", "command": "uptime"}`).Is("done")
	if r.Call("ssh_exec", upgrade).Is("unknown"); timesRun(r, "upgrade") != 1 {
		t.Errorf("the host received %v", r.Host.Commands())
	}

	r.Host.Close()
	r.Do("ssh_exec", `{"host": "web1", "command": "uptime"}`).Is("failed", "unreachable")
}

func TestSlackOutageStopsNothingAndLosesNoCard(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Slack: true})
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	decided := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	old, err := r.Slack.WaitMessage(ctx, slacksim.IsTopLevel, slacksim.Containing("old-test"))
	must(t, err)

	r.Slack.SetDown(true)
	calls := func() int { return r.Slack.Calls("chat.postMessage") + r.Slack.Calls("chat.update") }
	before := calls()
	waiting := r.Call("stop_guest", `{"vmid": 105}`).Is("pending").RequestID
	r.Approve(decided, rig.Oncall).Is("done")
	must(t, r.Slack.Wait(ctx, func() bool { return calls() > before }))
	r.Slack.SetDown(false)

	_, err = r.Slack.WaitMessage(ctx, slacksim.Updated(old), func(m slacksim.Message) bool { _, live := m.Button("Approve"); return !live })
	must(t, err)
	card, err := r.Slack.WaitMessage(ctx, slacksim.IsTopLevel, slacksim.Containing("staging"))
	must(t, err)
	must(t, r.Slack.WaitConnections(ctx, 1))
	must(t, r.Slack.Click(ctx, rig.SlackID(rig.Oncall), card, "Approve"))
	r.Await(waiting).Is("done")
	if cards := r.Slack.Messages(slacksim.IsTopLevel, slacksim.Containing("staging")); len(cards) != 1 {
		t.Errorf("the request has %d cards", len(cards))
	}
}
