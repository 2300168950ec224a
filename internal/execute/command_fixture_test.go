package execute_test

import (
	"context"
	"encoding/json/v2"
	"maps"
	"net/netip"
	"strings"
	"testing"

	"interlock/internal/config"
	"interlock/internal/execute"
	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
	"interlock/internal/sim/sshsim"
	"interlock/internal/ssh"
)

// machines is the sample cluster, with SSH hosts that all lead to one server.
type machines struct {
	*testing.T
	pve       *pvesim.Server
	inspector *inspect.Inspector
	executor  *execute.Executor
}

var (
	onHost      = plan.Place{Host: "plain"}
	underSudo   = plan.Place{Host: "sudo"}
	inVM        = plan.Place{VMID: 105}
	inWindows   = plan.Place{VMID: 107}
	inContainer = plan.Place{VMID: 201}
)

func startSimulatedHost(t *testing.T) *sshsim.Server {
	t.Helper()
	server, err := sshsim.Start(t.TempDir(), "web")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func newMachines(t *testing.T, host config.Host, more map[string]config.Host) machines {
	t.Helper()
	configured := map[string]config.Host{}
	for name, edit := range map[string]func(*config.Host){
		"plain":   func(h *config.Host) { h.Networks = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} },
		"sudo":    func(h *config.Host) { h.Sudo = true },
		"windows": func(h *config.Host) { h.Shell = config.ShellOther },
		"db":      func(h *config.Host) { h.Cluster, h.VMID, h.Tags = "lab", 102, []string{"pci"} },
		"pve2":    func(h *config.Host) { h.Cluster, h.Node, h.Sudo = "lab", "pve2", true },
	} {
		edited := host
		edit(&edited)
		configured[name] = edited
	}
	maps.Copy(configured, more)
	pve := pvetest.Start(t)
	clusters, errClusters := proxmox.NewClusters(map[string]config.Cluster{"lab": pve.Cluster()}, proxmox.Options{})
	hosts, errHosts := ssh.New(configured)
	if errClusters != nil || errHosts != nil {
		t.Fatal(errClusters, errHosts)
	}
	t.Cleanup(clusters.Close)
	t.Cleanup(hosts.Close)
	return machines{t, pve, inspect.New(clusters.Views(), hosts), execute.New(clusters, hosts, nil, nil)}
}

// plan inspects an operation, and checks that inspecting it again finds no drift.
func (m machines) plan(op plan.Operation, earlier ...plan.Step) plan.Step {
	m.Helper()
	step, err := m.inspector.Inspect(m.Context(), op, plan.Scope{Earlier: earlier})
	if err != nil {
		m.Fatal(err)
	}
	if drift := m.drift(step, earlier...); drift != "" {
		m.Fatalf("inspecting twice drifts: %s", drift)
	}
	return step
}

func (m machines) drift(step plan.Step, earlier ...plan.Step) string {
	m.Helper()
	stored, err := json.Marshal(step.Operation)
	op := plan.Operation{Sealed: step.Sealed}
	if err != nil || json.Unmarshal(stored, &op) != nil {
		m.Fatal("the step cannot be stored: ", err)
	}
	fresh, err := m.inspector.Inspect(m.Context(), op, plan.Scope{Earlier: earlier})
	if err != nil {
		m.Fatal(err)
	}
	return plan.Drift(step, fresh)
}

func (m machines) refuses(op plan.Operation, code fault.Code, text string) {
	m.Helper()
	_, err := m.inspector.Inspect(m.Context(), op, plan.Scope{})
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		m.Errorf("got %v (%s), want %s with %q", err, fault.From(err).Code, code, text)
	}
}

func (m machines) run(ctx context.Context, step plan.Step) (plan.Result, error) {
	handle, result, err := m.executor.Start(ctx, step)
	if err != nil || handle == (plan.Handle{}) {
		return result, err
	}
	return m.executor.Follow(ctx, step, handle, func(string) {})
}

// complete re-checks a step and runs it, as the gate does.
func (m machines) complete(step plan.Step) plan.Result {
	m.Helper()
	if drift := m.drift(step); drift != "" {
		m.Fatal(drift)
	}
	result, err := m.run(m.Context(), step)
	if err != nil {
		m.Fatal(err)
	}
	return result
}

func (m machines) keepsSealed(step plan.Step, texts ...string) {
	m.Helper()
	public, err := json.Marshal(step)
	for _, text := range texts {
		if err != nil || strings.Contains(string(public), text) {
			m.Errorf("%q is in %s (%v)", text, public, err)
		}
	}
}

func commandAt(place plan.Place, text string, argv ...string) plan.Operation {
	return plan.Operation{Command: &plan.Command{Place: place, Text: text, Argv: argv, TimeoutSeconds: 60}}
}

func readAt(place plan.Place, path string) plan.Operation {
	return plan.Operation{File: &plan.File{Place: place, Path: path}}
}

func writeAt(place plan.Place, path, content string) plan.Operation {
	return plan.Operation{File: &plan.File{Place: place, Path: path, Write: true}, Sealed: plan.Sealed{Input: []byte(content)}}
}
