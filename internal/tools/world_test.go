package tools_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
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
	"interlock/internal/tools"
)

// world is the path of a call without the gate: every plan is approved.
type world struct {
	testing.TB
	pve       *pvesim.Server
	host      *sshsim.Server
	catalog   *tools.Catalog
	inspector *inspect.Inspector
	executor  *execute.Executor
}

// newWorld has the cluster lab, the host web1, and the host node1 for pve1.
func newWorld(tb testing.TB, opts pvesim.Options, edits ...func(*config.Config)) *world {
	tb.Helper()
	w := &world{TB: tb, pve: pvetest.StartWith(tb, opts)}
	w.host = must(sshsim.Start(tb.TempDir(), "web1"))
	tb.Cleanup(w.host.Close)
	node := w.host.Host()
	node.Cluster, node.Node = "lab", "pve1"
	cfg := &config.Config{
		Policy:  config.Policy{Stock: true},
		Proxmox: map[string]config.Cluster{"lab": w.pve.Cluster()},
		SSH:     map[string]config.Host{"web1": w.host.Host(), "node1": node},
	}
	for _, edit := range edits {
		edit(cfg)
	}
	clusters, hosts := must(proxmox.NewClusters(cfg.Proxmox, proxmox.Options{})), must(ssh.New(cfg.SSH))
	tb.Cleanup(clusters.Close)
	tb.Cleanup(func() { hosts.Close() })
	w.catalog = tools.New(cfg, clusters.Views())
	w.inspector = inspect.New(clusters.Views(), hosts)
	w.executor = execute.New(clusters, hosts, w.catalog, consoleLinks{})
	return w
}

func inBothVersions(t *testing.T, test func(*world)) {
	t.Helper()
	for _, version := range []string{pvesim.Version9, pvesim.Version8} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, pvesim.Options{Version: version}))
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type consoleLinks struct{}

func (consoleLinks) Open(_ context.Context, step plan.Step) (plan.Result, error) {
	return plan.Result{Data: fmt.Appendf(nil, `{"url":"https://gate.example/console/%d"}`, step.Console.VMID)}, nil
}

func (w *world) plan(tool, arguments string, scope plan.Scope) ([]plan.Step, error) {
	call, err := w.catalog.Decode(tool, jsontext.Value(arguments))
	if err != nil {
		return nil, err
	}
	for _, draft := range call.Drafts {
		op, err := draft.Build(w.Context(), scope)
		if err != nil {
			return nil, err
		}
		step, err := w.inspector.Inspect(w.Context(), op, scope)
		if err != nil {
			return nil, err
		}
		step.Tolerance = draft.Tolerance
		scope.Earlier = append(scope.Earlier, step)
	}
	return scope.Earlier, nil
}

func (w *world) steps(tool, format string, args ...any) []plan.Step {
	w.Helper()
	steps, err := w.plan(tool, fmt.Sprintf(format, args...), plan.Scope{})
	if err != nil {
		w.Fatalf("planning %s: %v", tool, err)
	}
	return steps
}

// run re-checks and executes a step, and returns its result.
func (w *world) run(step plan.Step) jsontext.Value {
	w.Helper()
	fresh, err := w.inspector.Inspect(w.Context(), step.Operation, plan.Scope{})
	if err != nil {
		w.Fatalf("re-checking %q: %v", step.Summary, err)
	}
	if drift := plan.Drift(step, fresh); drift != "" {
		w.Fatalf("%q went stale: %s", step.Summary, drift)
	}
	handle, result, err := w.executor.Start(w.Context(), step)
	if err == nil && handle != (plan.Handle{}) {
		result, err = w.executor.Follow(w.Context(), step, handle, func(string) {})
	}
	if err != nil {
		w.Fatalf("running %q: %v", step.Summary, err)
	}
	return must(json.Marshal(result))
}

// call runs a tool, holds its result to the tool's schema, and returns the last step's.
func (w *world) call(tool, format string, args ...any) (result jsontext.Value) {
	w.Helper()
	for _, step := range w.steps(tool, format, args...) {
		result = w.run(step)
	}
	schema := must(definition(tool).Result.Resolve(nil))
	if err := schema.Validate(as[any](result)); err != nil {
		w.Errorf("%s breaks its schema: %v\n%s", tool, err, result)
	}
	return result
}

func definition(name string) tools.Definition {
	for _, d := range tools.Definitions() {
		if d.Name == name {
			return d
		}
	}
	panic("no tool " + name)
}

func as[T any](value jsontext.Value) T {
	decoded := new(T)
	return *must(decoded, json.Unmarshal(value, decoded))
}

func (w *world) contains(got jsontext.Value, wants ...string) {
	w.Helper()
	for _, want := range wants {
		if !strings.Contains(string(got), want) {
			w.Errorf("no %s\nin %s", want, got)
		}
	}
}

func (w *world) refuses(tool, arguments string, code fault.Code, want string) {
	w.Helper()
	steps, err := w.plan(tool, arguments, plan.Scope{})
	if err == nil && steps[0].Query != nil {
		_, err = w.catalog.Query(w.Context(), *steps[0].Query)
	}
	if !fault.Is(err, code) || !strings.Contains(err.Error(), want) {
		w.Errorf("%s %.200s\n got: %v (%s)\nwant: %s (%s)", tool, arguments, err, fault.From(err).Code, want, code)
	}
}

func (w *world) guest(vmid int) pvesim.Guest {
	w.Helper()
	guest, ok := w.pve.Guest(vmid)
	if !ok {
		w.Fatalf("there is no guest %d", vmid)
	}
	return guest
}

// has checks that each setting of a guest holds a text, given as key and text by turns.
func (w *world) has(vmid int, pairs ...string) {
	w.Helper()
	settings := w.guest(vmid).Config
	for i := 0; i < len(pairs); i += 2 {
		if key, want := pairs[i], pairs[i+1]; !strings.Contains(settings[key], want) {
			w.Errorf("guest %d has %s = %q, want %q in it", vmid, key, settings[key], want)
		}
	}
}

type row struct {
	VMID       int     `json:"vmid"`
	Name       string  `json:"name"`
	Node       string  `json:"node"`
	Status     string  `json:"status"`
	Storage    string  `json:"storage"`
	VolID      string  `json:"volid"`
	UPID       string  `json:"upid"`
	CPUPercent float64 `json:"cpu_percent"`
}

type listing struct {
	Items      []row    `json:"items"`
	Total      int      `json:"total"`
	NextCursor string   `json:"next_cursor"`
	Missing    []string `json:"missing"`
}

func (w *world) list(tool, format string, args ...any) listing {
	w.Helper()
	return as[listing](w.call(tool, format, args...))
}

func (l listing) vmids() (vmids []int) {
	for _, item := range l.Items {
		vmids = append(vmids, item.VMID)
	}
	return vmids
}
