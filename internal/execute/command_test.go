package execute_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
	"interlock/internal/testenv"
)

const (
	agentExec   = "/nodes/*/qemu/*/agent/exec"
	agentStatus = "/nodes/*/qemu/*/agent/exec-status"
)

func TestCommandIsSentAsShown(t *testing.T) {
	server := startSimulatedHost(t)
	m := newMachines(t, server.Host(), nil)
	m.pve.EditGuest(inWindows.VMID, func(g *pvesim.Guest) { g.AgentDown = false })
	m.pve.SetExec(func(_ context.Context, c pvesim.Command) pvesim.Output {
		return pvesim.Output{Stdout: strings.Join(c.Argv, "\x00"), Stderr: c.Stdin}
	})
	const stdin = "pässword 日本"
	for _, test := range []struct {
		op      plan.Operation
		sent    []string
		foreign bool
	}{
		{commandAt(onHost, "df -h | head"), []string{"df -h | head"}, false},
		{commandAt(onHost, "", "echo", "a b", "$x"), []string{"echo 'a b' '$x'"}, false},
		{commandAt(underSudo, `df "-h"`), []string{"sudo -n -- df -h"}, false},
		{commandAt(underSudo, "id; id >x"), []string{"sudo -n -- /bin/sh -c 'id; id >x'"}, false},
		{commandAt(underSudo, "ulimit -n"), []string{"sudo -n -- /bin/sh -c 'ulimit -n'"}, false},
		{commandAt(plan.Place{Host: "windows"}, `dir C:\`), []string{`dir C:\`}, true},
		{commandAt(inContainer, "uptime"), []string{"sudo -n -- pct exec 201 -- uptime"}, false},
		{commandAt(inContainer, "id && id"), []string{"sudo -n -- pct exec 201 -- /bin/sh -c 'id && id'"}, false},
		{commandAt(inVM, `grep "é b" /x`), []string{"grep", "é b", "/x"}, false},
		{commandAt(inVM, "ls /var/*"), []string{"/bin/sh", "-c", "ls /var/*"}, false},
		{commandAt(inWindows, "", `C:\Program Files\a.exe`, ""), []string{`C:\Program Files\a.exe`, ""}, true},
	} {
		test.op.Sealed.Input = []byte(stdin)
		before := len(server.Commands())
		step := m.plan(test.op)
		command := step.Command
		if !slices.Equal(command.Sent, test.sent) || command.Foreign != test.foreign || step.Risk != plan.Exec ||
			(step.Action == plan.SSHExec) != (command.Host != "") || step.Targets[0].VMID != command.VMID || command.Stdin.Size != int64(len(stdin)) {
			t.Errorf("want %q, got %+v with %+v", test.sent, step, command)
		}
		m.keepsSealed(step, stdin)
		result := m.complete(step)
		got := []string{result.Stdout, result.Stderr}
		if received := server.Commands()[before:]; command.Route.SSH != nil && len(received) == 1 {
			got = []string{received[0].Line, string(received[0].Stdin)}
		}
		if want := []string{strings.Join(test.sent, "\x00"), stdin}; !slices.Equal(got, want) {
			t.Errorf("received %q, want %q", got, want)
		}
	}
}

func TestCommandStaysInsideItsWrappers(t *testing.T) {
	server := testenv.StartSSHD(t)
	server.Install(t, "sudo", `shift 2; AS=root exec "$@"`)
	server.Install(t, "pct", `id=$2; shift 3; IN=$id exec "$@"`)
	m := newMachines(t, server.Host, nil)
	result := m.complete(m.plan(commandAt(inContainer, "echo \"it's $AS\"\necho $IN; exit 7")))
	if result.Stdout != "it's root\n201\n" || *result.ExitCode != 7 {
		t.Errorf("got %+v", result.Output)
	}
}

func TestCommandRefusals(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	m.pve.EditGuest(104, func(g *pvesim.Guest) { delete(g.Config, "agent") })
	flood := commandAt(inVM, "cat")
	flood.Sealed.Input = make([]byte, 65537)
	m.refuses(flood, fault.InvalidArgument, "65536")
	m.refuses(commandAt(plan.Place{Host: "plane"}, "id"), fault.NotFound, `"plain"`)
	m.refuses(commandAt(plan.Place{VMID: 999}, "id"), fault.GuestNotFound, "999")
	m.refuses(commandAt(plan.Place{VMID: 106}, "id"), fault.Conflict, "not running")
	m.refuses(commandAt(plan.Place{VMID: 104}, "id"), fault.GuestAgentDown, "no QEMU guest agent")
	m.refuses(commandAt(plan.Place{VMID: 202}, "id"), fault.Unsupported, "pve3")
	m.refuses(commandAt(plan.Place{Host: "plain", VMID: 105}, "id"), fault.InvalidArgument, "either")
	m.refuses(commandAt(plan.Place{Host: "windows"}, "", "dir"), fault.Unsupported, "not POSIX")
	m.refuses(commandAt(inWindows, "dir | more"), fault.InvalidArgument, "Windows")
	m.refuses(commandAt(onHost, "id\x00"), fault.InvalidArgument, "NUL")
	m.refuses(commandAt(underSudo, strings.Repeat("'';", 20_000)), fault.InvalidArgument, "quoted")
}

func TestHostTakesItsGuestsFacts(t *testing.T) {
	server := startSimulatedHost(t)
	m := newMachines(t, server.Host(), nil)
	server.Close()
	m.plan(commandAt(onHost, "id"))
	if requests := m.pve.Requests(); len(requests) > 0 {
		t.Errorf("a plain host needed %v", requests)
	}
	step := m.plan(commandAt(plan.Place{Host: "db"}, "id"))
	if got := step.Targets[0]; got.Kind != plan.KindHost || got.Pool != "production" || !slices.Equal(got.Tags, []string{"db", "pci", "prod", "protected"}) {
		t.Errorf("the guest's host is %+v", got)
	}
	if got := m.plan(commandAt(plan.Place{Host: "pve2"}, "id")).Targets[0]; got.Node != "pve2" || !slices.Contains(got.GuestTags, "prod") {
		t.Errorf("the node's host is %+v", got)
	}
	if m.pve.RecreateGuest(102); m.drift(step) == "" {
		t.Error("another guest under the same VMID is no drift")
	}
}

func TestAddressDoesNotDodgeAnotherHostsTags(t *testing.T) {
	vault := startSimulatedHost(t).Host()
	vault.Tags = []string{"protected"}
	m := newMachines(t, startSimulatedHost(t).Host(), map[string]config.Host{"vault": vault})
	step := m.plan(commandAt(plan.Place{Host: "plain", Address: vault.Address}, "id"))
	if len(step.Targets) != 2 || !slices.Equal(step.Targets[1].Tags, vault.Tags) ||
		!slices.Contains(step.Preconditions, plan.Fact{Name: "SSH host key", Value: step.Command.Route.SSH.HostKey}) {
		t.Errorf("got %+v", step)
	}
}

func TestGuestAgentResults(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	step := m.plan(commandAt(inVM, "work"))
	end := strings.Repeat("x", 32<<10)
	for output, want := range map[pvesim.Output]plan.Output{
		{Stdout: "é🙂", Stderr: "\xff", ExitCode: 2}: {Stdout: "é🙂", Stderr: "\uFFFD", ExitCode: new(2)},
		{Signal: 9}:               {Signal: "KILL"},
		{Stdout: end + "y" + end}: {Stdout: end + "\n[1 bytes cut]\n" + end, Truncated: true, CutBytes: 1, ExitCode: new(0)},
	} {
		m.pve.SetExec(func(context.Context, pvesim.Command) pvesim.Output { return output })
		if diff := cmp.Diff(&want, m.complete(step).Output); diff != "" {
			t.Error(diff)
		}
	}
}

func TestGuestCommandIsResumed(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	work, finish := context.WithCancel(t.Context())
	m.pve.SetExec(func(context.Context, pvesim.Command) pvesim.Output {
		<-work.Done()
		return pvesim.Output{Stdout: "done"}
	})
	step := m.plan(commandAt(inVM, "work"))
	handle, _, err := m.executor.Start(t.Context(), step)
	if err != nil {
		t.Fatal(err)
	}
	quiet := func(string) {}

	ctx, stop := context.WithCancel(t.Context())
	if _, err := m.executor.Follow(ctx, step, handle, func(string) { stop() }); !errors.Is(err, context.Canceled) {
		t.Errorf("at shutdown: %v", err)
	}
	overdue := plan.Handle{ID: handle.ID, Started: handle.Started.Add(-time.Hour)}
	if result, err := m.executor.Follow(t.Context(), step, overdue, quiet); !fault.Is(err, fault.Timeout) || !result.MayBeRunning {
		t.Errorf("past the timeout: %+v, %v", result.Output, err)
	}
	finish()
	m.pve.Intercept(pvesim.Once(http.MethodGet, agentStatus, pvesim.HTML))
	if result, err := m.executor.Follow(t.Context(), step, handle, quiet); err != nil || result.Stdout != "done" {
		t.Errorf("after a restart: %+v, %v", result.Output, err)
	}
	if _, err := m.executor.Follow(t.Context(), step, handle, quiet); !fault.Is(err, fault.OutcomeUnknown) {
		t.Errorf("once the agent has forgotten it: %v", err)
	}
	if sent := m.pve.Count(http.MethodPost, agentExec); sent != 1 {
		t.Errorf("sent %d times", sent)
	}
}

func TestGuestAgentFaults(t *testing.T) {
	m := newMachines(t, startSimulatedHost(t).Host(), nil)
	op := commandAt(inVM, "work")
	op.Sealed.Input = []byte("hunter2")
	step := m.plan(op)
	for _, test := range []struct {
		fault pvesim.Fault
		want  fault.Code
	}{
		{pvesim.Drop, fault.OutcomeUnknown},
		{pvesim.Status(500, "VM 105 qga command 'guest-exec' failed - got timeout"), fault.OutcomeUnknown},
		{pvesim.Status(500, "QEMU guest agent is not running"), fault.GuestAgentDown},
		{pvesim.Status(500, "Agent error: cannot take hunter2"), fault.BackendError},
		{pvesim.Status(595, "No route to host"), fault.Unreachable},
	} {
		m.pve.ClearRequests()
		m.pve.Intercept(pvesim.Once(http.MethodPost, agentExec, test.fault))
		_, err := m.run(t.Context(), step)
		if !fault.Is(err, test.want) || strings.Contains(err.Error(), "hunter2") || m.pve.Count(http.MethodPost, agentExec) != 1 {
			t.Errorf("got %v (%s), want %s", err, fault.From(err).Code, test.want)
		}
	}
}
