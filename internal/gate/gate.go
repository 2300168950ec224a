// Package gate is the one path that every call takes:
//
//	decode → plan → judge → park → votes → re-check → run → follow
//
// Nothing else causes an effect. The gate declares what it needs, and knows no
// tool, transport or backend.
package gate

import (
	"context"
	"encoding/json/jsontext"
	"log/slog"
	"sync"
	"uuid"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/store"
	"interlock/policy"
)

// Tools decodes calls.
type Tools interface {
	Decode(tool string, arguments jsontext.Value) (plan.Call, error)
}

// Inspector learns what an operation would do, and to what. It only reads.
type Inspector interface {
	Inspect(context.Context, plan.Operation, plan.Scope) (plan.Step, error)
}

// Executor causes effects.
type Executor interface {
	// Start sends the step once. It returns a zero handle if the step is over.
	Start(context.Context, plan.Step) (plan.Handle, plan.Result, error)
	// Follow waits for a started step to end. It sends nothing with an effect.
	Follow(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error)
}

// Policy is one revision of the rules.
type Policy interface {
	Judge(context.Context, policy.Input) (policy.Decision, error)
	Revision() string
}

// Options are the parts that a gate joins.
type Options struct {
	Store     *store.Store
	Directory *identity.Directory
	// Policy returns the revision in force.
	Policy    func() Policy
	Tools     Tools
	Inspector Inspector
	Executor  Executor
	Screens   Screens
	Log       *slog.Logger
	// Replica names this daemon to the others that share its store. It is empty for a lone daemon.
	Replica string
	// Warn is told, after each of a replica's heartbeats, all that the replicas disagree on.
	Warn func(problems ...string)
}

// Gate is safe for concurrent use.
type Gate struct {
	store     *store.Store
	directory *identity.Directory
	policy    func() Policy
	tools     Tools
	inspector Inspector
	executor  Executor
	screens   Screens
	log       *slog.Logger
	replica   string
	warn      func(problems ...string)

	// process tells this run of the daemon from every other.
	process string
	crew    *crew
	// creating is held from the choice of a VMID until it is reserved.
	creating chan struct{}
	traffic  sync.Map // by agent's name
}

// New returns a gate. Requests expire and resume only while [Gate.Run] runs.
func New(o Options) *Gate {
	return &Gate{
		store: o.Store, directory: o.Directory, policy: o.Policy,
		tools: o.Tools, inspector: o.Inspector, executor: o.Executor, screens: o.Screens, log: o.Log,
		replica: o.Replica, warn: o.Warn,
		process: uuid.New().String(), crew: newCrew(), creating: make(chan struct{}, 1),
	}
}

// update changes one request in one transaction, and returns it as it then stands.
func (g *Gate) update(id string, change func(*store.Tx, *approval.Request) error) (r *approval.Request, err error) {
	err = g.store.Update(func(tx *store.Tx) error {
		if r = tx.Request(id); r == nil {
			return notFound()
		}
		was := r.Status
		if err := change(tx, r); err != nil {
			return err
		}
		save(tx, r, was)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// save stores a changed request, so that none can end without a record.
func save(tx *store.Tx, r *approval.Request, was approval.Status) {
	tx.SaveRequest(r, was)
	if was.Open() && !r.Status.Open() {
		record := about(r, audit.End)
		record.Error = r.Error
		tx.Record(record)
		rememberCall(tx, r)
		noteBrokenChange(tx, r)
	}
}

// about begins a record about a request.
func about(r *approval.Request, kind audit.Kind) audit.Record {
	return audit.Record{Kind: kind, Agent: r.Agent, Request: r.ID, Tool: r.Tool, Status: r.Status, Harmless: r.Routine()}
}

func notFound() error { return fault.New(fault.RequestNotFound, "There is no such request.") }

// explain returns what an agent may be told of an error, and logs what it may not.
func (g *Gate) explain(err error) *fault.Error {
	told := fault.From(err)
	if told.Code == fault.Internal {
		g.log.Error("internal error", "error", err)
	}
	return told
}
