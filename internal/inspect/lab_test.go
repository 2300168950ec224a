package inspect_test

import (
	"encoding/json/v2"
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
	"interlock/internal/ssh"
)

// lab is the sample cluster, tagged "site", with an inspector and an executor.
type lab struct {
	*pvesim.Server
	t         testing.TB
	view      *proxmox.View
	inspector *inspect.Inspector
	executor  *execute.Executor
}

func newLab(tb testing.TB) *lab {
	tb.Helper()
	return newLabWith(tb, pvesim.Options{})
}

func newLabWith(tb testing.TB, options pvesim.Options) *lab {
	tb.Helper()
	sim := pvetest.StartWith(tb, options)
	cluster := sim.Cluster()
	cluster.Tags = []string{"site"}
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{"lab": cluster}, proxmox.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(clusters.Close)
	hosts, err := ssh.New(nil)
	if err != nil {
		tb.Fatal(err)
	}
	view, _ := clusters.Views().View("lab")
	return &lab{sim, tb, view, inspect.New(clusters.Views(), hosts), execute.New(clusters, hosts, nil, nil)}
}

// api reads "METHOD PATH" and, after another space, the parameters as JSON.
func api(line string) plan.Operation {
	fields := strings.SplitN(line, " ", 3)
	request := &plan.Request{Cluster: "lab", Method: fields[0], Path: fields[1]}
	if len(fields) == 3 {
		if err := json.Unmarshal([]byte(fields[2]), &request.Params); err != nil {
			panic(err)
		}
	}
	return plan.Operation{API: request}
}

func query(subject plan.Target) plan.Operation {
	subject.Cluster = "lab"
	return plan.Operation{Query: &plan.Query{Name: "look", Subject: subject}}
}

func (l *lab) inspect(op plan.Operation, earlier ...plan.Step) (plan.Step, error) {
	return l.inspector.Inspect(l.t.Context(), op, plan.Scope{Earlier: earlier})
}

func (l *lab) mustInspect(op plan.Operation, earlier ...plan.Step) plan.Step {
	l.t.Helper()
	step, err := l.inspect(op, earlier...)
	if err != nil {
		l.t.Fatalf("inspecting %+v: %v", op.API, err)
	}
	return step
}

func (l *lab) plan(lines ...string) []plan.Step {
	l.t.Helper()
	var steps []plan.Step
	for _, line := range lines {
		steps = append(steps, l.mustInspect(api(line), steps...))
	}
	return steps
}

// recheck returns why a step may no longer run, or "".
func (l *lab) recheck(shown plan.Step) string {
	fresh, err := l.inspect(shown.Operation)
	if err != nil {
		return string(fault.From(err).Code) + ": " + err.Error()
	}
	return plan.Drift(shown, fresh)
}

func (l *lab) run(step plan.Step) plan.Result {
	l.t.Helper()
	handle, result, err := l.executor.Start(l.t.Context(), step)
	if err == nil && handle.ID != "" {
		result, err = l.executor.Follow(l.t.Context(), step, handle, func(string) {})
	}
	if err != nil {
		l.t.Fatalf("%s: %v", step.Summary, err)
	}
	return result
}

// do plans and runs each request by itself.
func (l *lab) do(lines ...string) {
	l.t.Helper()
	for _, line := range lines {
		l.run(l.mustInspect(api(line)))
	}
}

func (l *lab) backupOf(vmid int) pvesim.Volume {
	l.t.Helper()
	for _, volume := range l.Volumes() {
		if volume.Guest != nil && volume.Guest.VMID == vmid {
			return volume
		}
	}
	l.t.Fatalf("guest %d has no backup", vmid)
	return pvesim.Volume{}
}

func impactOf(step plan.Step, name string) string {
	for _, fact := range step.Impact {
		if fact.Name == name {
			return fact.Value
		}
	}
	return ""
}
