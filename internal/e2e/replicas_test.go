//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/e2e/rig"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
	"interlock/internal/testenv"
)

func startReplicas(t *testing.T, o rig.Options) (*rig.Rig, *rig.Daemon) {
	t.Helper()
	o.Store = rig.Postgres
	first := rig.Start(t, o)
	second := first.Replica()
	second.Start()
	return first, second
}

func wantStatus(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("%s got %d, want %d", what, got, want)
	}
}

func TestReplicasActAsOne(t *testing.T) {
	t.Parallel()
	a, b := startReplicas(t, rig.Options{Wait: rig.Patience, Slack: true})
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()

	// Guest 100 is tagged prod, so it takes two: one in Slack, and one on the replica where nobody waits.
	answered := make(chan rig.Reply, 1)
	go func() {
		reply, err := a.CallAs(ctx, rig.Assistant, "stop_guest", `{"vmid": 100, "reason": "It hangs."}`)
		if err != nil {
			t.Error(err)
		}
		answered <- reply
	}()
	id := b.FirstPending()
	card, err := a.Slack.WaitMessage(ctx, slacksim.IsTopLevel, slacksim.Containing("web-1"))
	if err == nil {
		err = a.Slack.WaitConnections(ctx, 2)
	}
	if err == nil {
		err = a.Slack.Click(ctx, rig.SlackID(rig.DBA), card, "Approve")
	}
	if err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "the click counts", func() bool { return len(b.Request(id).Votes) == 1 })
	wantStatus(t, "the second vote", b.Vote(rig.Oncall, id, "approve"), http.StatusOK)
	if reply := <-answered; reply.Status != "done" {
		t.Fatalf("the waiting agent got %s", reply.Text)
	}
	wantWrites(t, a, "POST /nodes/pve1/qemu/100/status/stop")
	rig.Eventually(t, "the card has lost its button", func() bool {
		_, open := a.Slack.Messages(slacksim.IsTopLevel, slacksim.Containing("web-1"))[0].Button("Approve")
		return !open
	})
	if cards := a.Slack.Messages(slacksim.IsTopLevel, slacksim.Containing("web-1")); len(cards) != 1 {
		t.Errorf("Slack has %d cards", len(cards))
	}

	status, _ := a.HTTP(rig.DBA, "POST", "/api/freeze", `{}`)
	wantStatus(t, "the freeze", status, http.StatusOK)
	b.Call("start_guest", `{"vmid": 106}`).Is("denied", "frozen")

	jar, _ := cookiejar.New(nil) // cookies ignore ports, as if both stood behind one name
	browser := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	opens := func() bool {
		response, err := browser.Get(b.URL + "/requests/" + id)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	before := opens()
	response, err := browser.PostForm(a.URL+"/sign-in", url.Values{"token": {rig.Token(rig.Oncall)}})
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if after := opens(); before || !after {
		t.Errorf("the other replica's page opens before the sign-in: %t; after it: %t", before, after)
	}
	b.VerifyTrail()
}

func TestReplicasSayWhenTheirPoliciesDiffer(t *testing.T) {
	t.Parallel()
	a := rig.Start(t, rig.Options{Store: rig.Postgres, Rules: `deny contains "new" if input.target.vmid == 106`})
	b := a.Replica()
	b.Reconfigure(`dir = "rules"`, "")
	b.Start()
	rig.Eventually(t, "each names the other", func() bool {
		return strings.Contains(a.Log(), strings.TrimPrefix(b.URL, "http://")+" runs policy revision") &&
			strings.Contains(b.Log(), strings.TrimPrefix(a.URL, "http://")+" runs policy revision")
	})
}

// holdCommands keeps each of the host's commands running until release is called.
func holdCommands(r *rig.Rig) (release func()) {
	released := make(chan struct{})
	r.Host.Handle(func(ctx context.Context, _ sshsim.Command) sshsim.Reply {
		select {
		case <-released:
		case <-ctx.Done():
		}
		return sshsim.Reply{}
	})
	return func() { close(released) }
}

func timesRun(r *rig.Rig, command string) int {
	return len(slices.DeleteFunc(r.Host.Commands(), func(c sshsim.Command) bool { return !strings.Contains(c.Line, command) }))
}

func lateOutcomes(d *rig.Daemon, id string) []audit.Record {
	return slices.DeleteFunc(d.Records(audit.Finish), func(r audit.Record) bool { return r.Request != id || r.Note == "" })
}

func TestPausedReplicaIsTakenOver(t *testing.T) {
	t.Parallel()
	a := rig.Start(t, rig.Options{Store: rig.Postgres})
	releaseTasks, releaseCommands := a.PVE.HoldTasks(), holdCommands(a)
	command := a.Call("ssh_exec", `{"host": "web1", "command": "deploy first", "timeout_seconds": 300}`).Is("pending").RequestID
	change := a.Call("submit_change", `{"steps": [
		{"tool": "delete_guest", "arguments": {"vmid": 106}},
		{"tool": "ssh_exec", "arguments": {"host": "web1", "command": "deploy second", "timeout_seconds": 300}}]}`).Is("pending").RequestID
	a.Vote(rig.Oncall, command, "approve")
	a.Vote(rig.Oncall, change, "approve")
	rig.Eventually(t, "both run", func() bool { return timesRun(a, "deploy first") == 1 && a.Request(change).Steps[0].Handle.ID != "" })

	// A replica that joins leaves a live one's steps alone.
	b, runner := a.Replica(), a.Request(command).Runner
	b.Start()
	b.Stop() // by now it has looked for orphans
	b.Start()
	for _, id := range []string{command, change} {
		if r := b.Request(id); r.Status != approval.Running || r.Runner != runner {
			t.Fatalf("a live replica's request is %s, with runner %s", r.Status, r.Runner)
		}
	}

	a.Signal(syscall.SIGSTOP)
	b.Await(command).Is("unknown", "outcome_unknown")
	releaseTasks()
	rig.Eventually(t, "the change goes on", func() bool { return timesRun(a, "deploy second") == 1 })

	// The sleeper finds its task over and the next step running, which is not for it to close.
	a.Signal(syscall.SIGCONT)
	rig.Eventually(t, "it has seen its task end", func() bool { return len(lateOutcomes(b, change)) == 1 })
	releaseCommands()
	a.Await(change).Is("done")
	rig.Eventually(t, "the command's outcome is recorded", func() bool { return len(lateOutcomes(b, command)) == 1 })
	if late := lateOutcomes(b, command)[0]; late.Status != approval.Done || timesRun(a, "deploy") != 2 {
		t.Errorf("the late outcome is %s, and the host ran %v", late.Status, a.Host.Commands())
	}
	wantWrites(t, a, deleted)
}

func TestReplicasOutliveTheDatabase(t *testing.T) {
	t.Parallel()
	a, b := startReplicas(t, rig.Options{})
	readiness := func(want int) {
		for _, d := range []*rig.Daemon{a.Daemon, b} {
			rig.Eventually(t, fmt.Sprint("/readyz says ", want), func() bool { status, _ := d.HTTP("", "GET", "/readyz", ""); return status == want })
		}
	}
	release := a.PVE.HoldTasks()
	running := a.Call("start_guest", `{"vmid": 203}`).Is("running").RequestID
	parked := a.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	rig.Eventually(t, "Proxmox has the request", func() bool { return len(a.PVE.Writes()) == 1 })

	a.Postgres.Crash()
	release()
	readiness(http.StatusServiceUnavailable)
	for _, tool := range []string{"get_guest", "start_guest"} {
		if reply := b.Call(tool, `{"vmid": 106}`).Is("failed", "store_unavailable"); !reply.Error.Retryable {
			t.Errorf("%s got %s", tool, reply.Text)
		}
	}
	wantStatus(t, "a vote", b.Vote(rig.Oncall, parked, "approve"), http.StatusServiceUnavailable)

	a.Postgres.Start()
	readiness(http.StatusOK)
	b.Await(running).Is("done")
	b.Approve(parked, rig.Oncall).Is("done")
	wantWrites(t, a, "POST /nodes/pve2/lxc/203/status/start", deleted)
	if strings.Contains(a.Log()+b.Log(), testenv.PostgresPassword) {
		t.Error("a log holds the database's password")
	}
}

func TestUnansweredCommitSendsNothingTwice(t *testing.T) {
	t.Parallel()
	for kind, want := range map[audit.Kind]struct {
		status string
		writes []string
	}{
		audit.Vote:   {"done", []string{deleted}},
		audit.Start:  {"unknown", nil},
		audit.Finish: {"done", []string{deleted}},
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := rig.Prepare(t, rig.Options{Store: rig.Postgres})
			link := testenv.NewLink(t, r.Database)
			r.Reconfigure(r.Database, link.URL)
			r.Start()
			id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
			lost := link.LoseAnswer(fmt.Sprintf(`"kind":%q`, kind))
			r.Vote(rig.Oncall, id, "approve")
			<-lost
			r.Await(id).Is(want.status)
			r.Stop() // which waits for the runner's last try
			r.Start()
			wantWrites(t, r, want.writes...)
			if records := r.Records(kind); len(records) != 1 {
				t.Errorf("the trail has %d such records", len(records))
			}
		})
	}
}

func TestMigrateMovesParkedRequestsAndTheTrail(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Store: rig.Bolt})
	refused := func(command, words string) {
		t.Helper()
		if out, err := r.Run(command, "--config", r.Config); err == nil || !strings.Contains(out, words) {
			t.Fatalf("%s ended with %v, want %q in: %s", command, err, words, out)
		}
	}
	earlier := r.Do("start_guest", `{"vmid": 203}`).Is("done").RequestID
	parked := r.Call("ssh_exec", `{"host": "web1", "command": "deploy", "stdin": "sealed"}`).Is("pending").RequestID
	refused("migrate", "database_url is not set")
	r.UsePostgres()
	refused("migrate", "in use")
	r.Stop()
	refused("serve", "interlock migrate")

	if out, err := r.Run("migrate", "--config", r.Config); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	r.Start()
	r.Await(earlier).Is("done")
	r.Approve(parked, rig.Oncall).Is("done")
	if commands := r.Host.Commands(); len(commands) != 1 || string(commands[0].Stdin) != "sealed" {
		t.Errorf("the host ran %q", commands)
	}
	r.VerifyTrail()
	if starts := r.Records(audit.Start); len(starts) != 2 {
		t.Errorf("the trail has %d starts", len(starts))
	}
	r.Stop()

	r.Reconfigure("database_url", "key_file = 'new-key'\ndatabase_url")
	refused("serve", "all replicas must share")
	if _, err := os.Stat(filepath.Join(r.Dir, "new-key")); err == nil {
		t.Error("a replica made a key of its own")
	}
	r.Reconfigure("key_file = 'new-key'\n", "# ")
	refused("serve", "moved to PostgreSQL")
}
