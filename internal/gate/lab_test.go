package gate_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// lab is a small infrastructure, with the tools, inspector and executor for it.
// It knows a step by a line such as "stop 100" or "exec 100 uptime".
type lab struct {
	mu     sync.Mutex
	guests map[int]plan.Target
	made   int
	sent   []string
	// beforeInspect and beforeSend may block, or fail in the lab's place.
	beforeInspect func(ctx context.Context, line string) error
	beforeSend    func(ctx context.Context, line string) error
	exitCode      func(line string) int
	// audit is shown each step as it arrives.
	audit func(plan.Step)
}

// taskTime is how long a Proxmox task takes. A command takes no time, and has no handle.
const taskTime = 10 * time.Second

// The lab's guests.
const (
	plain    = 100
	prod     = 101
	db       = 102
	snap     = 103
	peer     = 104
	snapLong = 105
	template = 9000
)

func newLab() *lab {
	l := &lab{guests: map[int]plan.Target{}}
	for vmid, tag := range map[int]string{plain: "dev", prod: "prod", db: "db", snap: "snap", peer: "peer", snapLong: "snap-if-long", template: "dev"} {
		l.create(vmid, tag)
	}
	return l
}

// create makes a guest, in place of any with that VMID, and returns its identity.
func (l *lab) create(vmid int, tags ...string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.made++
	l.guests[vmid] = plan.Target{Kind: plan.KindGuest, Cluster: "lab", VMID: vmid, Type: plan.VM, Tags: tags, Identity: fmt.Sprint("guest-", l.made)}
	return l.guests[vmid].Identity
}

func (l *lab) guest(vmid int) (plan.Target, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	guest, exists := l.guests[vmid]
	return guest, exists
}

// with changes or reads the lab while nothing else does.
func (l *lab) with(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *lab) received() (lines []string) {
	l.with(func() { lines = slices.Clone(l.sent) })
	return lines
}

// order is a call's arguments.
type order struct {
	Cluster string `json:"cluster,omitzero"`
	VMID    int    `json:"vmid,omitzero"`
	NewVMID int    `json:"new_vmid,omitzero"`
	// Name is a snapshot's name, a command, or anything that tells two calls apart.
	Name   string      `json:"name,omitzero"`
	Steps  []orderStep `json:"steps,omitempty"`
	Reason string      `json:"reason,omitzero"`
	Again  bool        `json:"again,omitzero"`
	DryRun bool        `json:"dry_run,omitzero"`
}

type orderStep struct {
	Tool      string `json:"tool"`
	Arguments order  `json:"arguments"`
	plan.Tolerance
}

var classes = map[string]plan.Step{
	"get":               {Action: plan.GuestRead, Risk: plan.Read},
	"start":             {Action: plan.GuestStart, Risk: plan.Write},
	"clone":             {Action: plan.GuestClone, Risk: plan.Write},
	"create_snapshot":   {Action: plan.SnapshotCreate, Risk: plan.Write},
	"stop":              {Action: plan.GuestStop, Risk: plan.Destructive},
	"rollback_snapshot": {Action: plan.SnapshotRollback, Risk: plan.Destructive},
	"delete_snapshot":   {Action: plan.SnapshotDelete, Risk: plan.Destructive},
	"exec":              {Action: plan.GuestExec, Risk: plan.Exec},
}

func (l *lab) Decode(tool string, arguments jsontext.Value) (plan.Call, error) {
	var o order
	if err := json.Unmarshal(arguments, &o, json.RejectUnknownMembers(true)); err != nil {
		return plan.Call{}, fault.New(fault.InvalidArgument, "%v", err)
	}
	call := plan.Call{Tool: tool, Reason: o.Reason, Again: o.Again, DryRun: o.DryRun, ReadOnly: tool == "get", Change: tool == "submit_change"}
	o.Reason, o.Again, o.DryRun = "", false, false
	call.Arguments = encode(o)
	if !call.Change {
		o.Steps = []orderStep{{Tool: tool, Arguments: o}}
	}
	for _, step := range o.Steps {
		call.Drafts = append(call.Drafts, plan.Draft{Tolerance: step.Tolerance, Build: func(_ context.Context, scope plan.Scope) (plan.Operation, error) {
			return l.build(step.Tool, step.Arguments, scope), nil
		}})
	}
	return call, nil
}

func (l *lab) build(tool string, o order, scope plan.Scope) plan.Operation {
	if tool == "exec" {
		return plan.Operation{Command: &plan.Command{Cluster: "lab", VMID: o.VMID, Text: o.Name}}
	}
	for vmid := 200; tool == "clone" && o.NewVMID == 0; vmid++ {
		if !l.taken(vmid, scope) {
			o.NewVMID = vmid
		}
	}
	return plan.Operation{
		API:    &plan.Request{Cluster: "lab", Method: "POST", Path: tool, Params: plan.Params{"order": encode(o)}},
		Sealed: plan.Sealed{Params: plan.Params{"password": encode(password)}},
	}
}

const password = "sealed-password"

func (l *lab) taken(vmid int, scope plan.Scope) bool {
	_, exists := l.guest(vmid)
	return exists || planned(vmid, scope) || slices.Contains(scope.Reserved, plan.GuestID{Cluster: "lab", VMID: vmid})
}

func planned(vmid int, scope plan.Scope) bool {
	return slices.ContainsFunc(scope.Earlier, func(s plan.Step) bool { return s.NewVMID == vmid })
}

func read(op plan.Operation) (tool string, o order, line string) {
	if op.Command != nil {
		tool, o = "exec", order{VMID: op.Command.VMID, Name: op.Command.Text}
	} else if tool = op.API.Path; json.Unmarshal(op.API.Params["order"], &o) != nil {
		panic("the operation is not the lab's")
	}
	return tool, o, strings.TrimSpace(fmt.Sprint(tool, " ", o.VMID, " ", o.Name))
}

func (l *lab) Inspect(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	tool, o, line := read(op)
	if err := l.hook(ctx, &l.beforeInspect, line); err != nil {
		return plan.Step{}, err
	}
	step := classes[tool]
	step.Summary, step.Operation, step.NewVMID = line, op, o.NewVMID
	guest, exists := l.guest(o.VMID)
	switch {
	case exists:
		step.Targets, step.Preconditions = []plan.Target{guest}, []plan.Fact{{Name: "identity", Value: guest.Identity}}
	case planned(o.VMID, scope):
		step.Targets = []plan.Target{{Kind: plan.KindGuest, Cluster: "lab", VMID: o.VMID, Type: plan.VM}}
	default:
		return plan.Step{}, fault.New(fault.GuestNotFound, "There is no guest %d.", o.VMID)
	}
	if o.NewVMID != 0 && l.taken(o.NewVMID, scope) {
		return plan.Step{}, fault.New(fault.Conflict, "VMID %d is taken.", o.NewVMID)
	} else if o.NewVMID != 0 {
		step.Targets = append(step.Targets, plan.Target{Kind: plan.KindGuest, Cluster: "lab", VMID: o.NewVMID, Type: plan.VM, Tags: guest.Tags})
	}
	if o.Name == "no target" {
		step.Targets = nil
	}
	return step, nil
}

func (l *lab) Start(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	tool, o, line := read(step.Operation)
	l.audit(step)
	var exitCode func(string) int
	l.with(func() { l.sent, exitCode = append(l.sent, line), l.exitCode })
	if err := l.hook(ctx, &l.beforeSend, line); err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	switch {
	case tool == "exec" && exitCode != nil:
		return plan.Handle{}, plan.Result{Output: &plan.Output{ExitCode: new(exitCode(line))}}, nil
	case tool == "exec":
		return plan.Handle{}, plan.Result{Output: &plan.Output{ExitCode: new(0), Stdout: "ran " + o.Name}}, nil
	case o.Name == "garbled":
		return plan.Handle{}, plan.Result{Data: jsontext.Value(`{"twice": 1, "twice": 2}`)}, nil
	case tool == "get":
		return plan.Handle{}, plan.Result{Data: encode(o)}, nil
	}
	return plan.Handle{ID: "UPID:" + line, Started: time.Now()}, plan.Result{}, nil
}

func (l *lab) Follow(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	progress("half way")
	select {
	case <-ctx.Done():
		return plan.Result{}, ctx.Err()
	case <-time.After(time.Until(handle.Started.Add(taskTime))):
	}
	result := plan.Result{UPID: handle.ID, VMID: step.NewVMID}
	if step.NewVMID != 0 {
		result.Identity = l.create(step.NewVMID, step.Targets[1].Tags...)
	}
	return result, nil
}

func (l *lab) hook(ctx context.Context, field *func(context.Context, string) error, line string) error {
	var hook func(context.Context, string) error
	if l.with(func() { hook = *field }); hook == nil {
		return nil
	}
	return hook(ctx, line)
}

// failing is a hook that fails the lines with a prefix.
func failing(prefix string, err error) func(context.Context, string) error {
	return func(_ context.Context, line string) error {
		if strings.HasPrefix(line, prefix) {
			return err
		}
		return nil
	}
}

// taking is a hook that delays the lines with a prefix.
func taking(prefix string, delay time.Duration) func(context.Context, string) error {
	return func(ctx context.Context, line string) error {
		if !strings.HasPrefix(line, prefix) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
			return nil
		}
	}
}

func encode(value any) jsontext.Value {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
