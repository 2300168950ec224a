package gate_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/seal"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
	"interlock/policy"
)

// policies holds the stock rules joined with each folder of testdata.
var policies = sync.OnceValue(func() map[string]*policy.Engine {
	engines := map[string]*policy.Engine{}
	for _, name := range []string{"usual", "strict", "closed"} {
		engine, err := policy.Load(policy.Options{Stock: true, Dir: filepath.Join("testdata", name)})
		if err != nil {
			panic(err)
		}
		engines[name] = engine
	}
	return engines
})

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Context() context.Context
	Error(args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// world is a gate with the real store and policy in front of a lab. In every
// test it checks that each change which reaches the lab is on the record, and new.
type world struct {
	*lab
	*gate.Gate
	t         tester
	config    *config.Config
	directory *identity.Directory
	rules     atomic.Pointer[policy.Engine]
	dir       string
	key       *seal.Key
	disk      *disk
	store     *store.Store
	halt      func()

	auditing sync.Mutex
	// arrived holds request/step for each change that reached the lab.
	arrived  map[string]bool
	breaches []string
	// onArrival is told of each such change.
	onArrival func(*approval.Request, int)
}

// inWorld runs a test on a fake clock.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	policies()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		defer w.end()
		test(w)
	})
}

func newWorld(t tester) *world {
	dir, err := os.MkdirTemp("", "gate-")
	w := &world{lab: newLab(), t: t, dir: dir, key: seal.Ephemeral(), arrived: map[string]bool{}, config: &config.Config{
		Agents: map[string]config.Agent{
			"assistant": {Owner: "oncall", MaxPending: 50, TokenSHA256: "a"},
			"other":     {MaxPending: 50, TokenSHA256: "b"},
		},
		People: map[string]config.Person{
			"oncall": {Groups: []string{"admin"}, TokenSHA256: "c"},
			"dba":    {Groups: []string{"dba"}, TokenSHA256: "d"},
			"backup": {TokenSHA256: "e"},
		},
	}}
	w.check(err)
	w.directory, w.audit = identity.NewDirectory(w.config), w.inspectArrival
	w.usePolicy("usual")
	w.boot()
	return w
}

func (w *world) usePolicy(name string) { w.rules.Store(policies()[name]) }

// reconfigure is a reload of agents and people.
func (w *world) reconfigure(change func(*config.Config)) {
	change(w.config)
	w.directory.Replace(w.config)
}

func (w *world) configureAssistant(change func(*config.Agent)) {
	w.reconfigure(func(c *config.Config) {
		agent := c.Agents["assistant"]
		change(&agent)
		c.Agents["assistant"] = agent
	})
}

func (w *world) boot() {
	engine, err := bolt.Open(filepath.Join(w.dir, "interlock.db"))
	w.check(err)
	log := slog.New(slog.DiscardHandler)
	w.disk = &disk{Engine: engine}
	w.store, err = store.Open(w.disk, store.Options{Key: w.key, Log: log})
	w.check(err)
	w.Gate = gate.New(gate.Options{
		Store: w.store, Directory: w.directory, Log: log, Tools: w.lab, Inspector: w.lab, Executor: w.lab,
		Policy: func() gate.Policy { return w.rules.Load() },
	})
	ctx, cancel := context.WithCancel(context.Background())
	var tending sync.WaitGroup
	tending.Go(func() { w.Run(ctx) })
	w.halt = func() { cancel(); tending.Wait() }
	synctest.Wait()
}

// shutDown drains for so long, and closes the store.
func (w *world) shutDown(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	w.Drain(ctx)
	w.halt()
	w.check(w.store.Close())
}

// crash lets the gate commit nothing more, as kill -9 does, and starts another.
func (w *world) crash() {
	w.disk.breakAt(0, false)
	w.shutDown(0)
	w.boot()
}

func (w *world) end() {
	w.shutDown(0)
	w.check(os.RemoveAll(w.dir))
	w.checkBreaches()
}

func (w *world) checkBreaches() {
	w.auditing.Lock()
	defer w.auditing.Unlock()
	if len(w.breaches) > 0 {
		w.t.Fatalf("%q", w.breaches)
	}
}

// inspectArrival finds the claim, durable and unspent, that a change is sent on.
func (w *world) inspectArrival(step plan.Step) {
	if step.Risk == plan.Read || step.Command != nil && step.Command.Text == "uptime" {
		return
	}
	w.auditing.Lock()
	defer w.auditing.Unlock()
	if step.API != nil && string(step.Sealed.Params["password"]) != string(encode(password)) {
		w.breaches = append(w.breaches, step.Summary+" lost its secret")
	}
	for _, record := range slices.Backward(w.records(audit.Start)) {
		claim := fmt.Sprint(record.Request, "/", record.Step)
		if w.arrived[claim] {
			continue
		}
		r, err := w.Request(record.Request)
		if err == nil && r.Steps[record.Step-1].Status == approval.Running && r.Steps[record.Step-1].Same(step.Operation) {
			if w.arrived[claim] = true; w.onArrival != nil {
				w.onArrival(r, record.Step-1)
			}
			return
		}
	}
	w.breaches = append(w.breaches, step.Summary+" was sent twice, or off the record")
}

// records returns the trail's records of a kind.
func (w *world) records(kind audit.Kind) (records []audit.Record) {
	err := w.store.View(func(tx *store.Tx) error {
		for _, line := range tx.Trail(0) {
			if heading, _ := audit.Peek(line); heading.Kind == kind {
				records = append(records, audit.Record{})
				if err := json.Unmarshal(line, &records[len(records)-1]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	return records
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// disk is an engine whose commits can be made to fail.
type disk struct {
	store.Engine
	mu      sync.Mutex
	commits int
	// broken is the first commit that fails, counting from 1, or zero for none.
	broken int
	// lying makes the first failure come after its commit.
	lying bool
}

// breakAt lets so many more commits through, and fails all that follow.
func (d *disk) breakAt(commits int, lying bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken, d.lying = d.commits+commits+1, lying
}

// mend reports whether a commit has failed.
func (d *disk) mend() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	failed := d.broken > 0 && d.commits >= d.broken
	d.broken = 0
	return failed
}

func (d *disk) Update(write func(store.Batch) error) error {
	d.mu.Lock()
	d.commits++
	fails, lies := d.broken > 0 && d.commits >= d.broken, d.lying && d.commits == d.broken
	d.mu.Unlock()
	full := errors.New("no space left on device")
	switch {
	case lies:
		return errors.Join(d.Engine.Update(write), full)
	case fails:
		return d.Engine.Update(func(batch store.Batch) error { return errors.Join(write(batch), full) })
	}
	return d.Engine.Update(write)
}
