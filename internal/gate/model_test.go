package gate_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
)

// TestPromisesHoldWhateverHappens makes random moves, and after each compares
// the gate with a model that keeps its own account of what people and the agent did.
func TestPromisesHoldWhateverHappens(t *testing.T) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "40", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	policies()
	reached := map[approval.Status]int{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{world: newWorld(t), policy: "usual", asked: map[string]*asked{}}
			defer m.end()
			m.onArrival, m.beforeSend = m.judgeArrival, taking("exec", time.Second)
			t.Repeat(map[string]func(*rapid.T){
				"": m.compare, "call": m.call, "call more": m.call, "vote": m.cast, "vote more": m.cast,
				"wait": m.pass, "cancel": m.withdraw, "upset": m.upset,
			})
			synctest.Sleep(61 * time.Minute)
			m.compare(t)
			for _, id := range m.ids {
				if reached[m.asked[id].ended]++; m.asked[id].ended == "" {
					t.Fatalf("request %s never ended", id)
				}
			}
		})
	})
	for _, status := range []approval.Status{approval.Done, approval.Denied, approval.Rejected, approval.Expired, approval.Cancelled, approval.Stale, approval.Unknown} {
		if reached[status] == 0 && !t.Failed() {
			t.Errorf("no request ended %s, so the run proves little: %v", status, reached)
		}
	}
}

// model is changed only while the gate is at rest, or just before it is told.
type model struct {
	*world
	policy      string
	frozen      bool
	backupIsOut bool
	ids         []string
	asked       map[string]*asked
}

// asked is what the model knows of one request.
type asked struct {
	call     string
	deadline time.Time
	// identities holds each guest's identity when the call was made.
	identities map[int]string
	approvers  []string
	// forbidden is set once the request was rejected or withdrawn.
	forbidden bool
	ended     approval.Status
}

var (
	anyGuest  = rapid.SampledFrom([]int{plain, prod, db})
	anyPerson = rapid.SampledFrom([]string{"oncall", "dba", "backup"})
	anyStep   = rapid.Custom(func(t *rapid.T) orderStep {
		return step(rapid.SampledFrom([]string{"stop", "exec", "start"}).Draw(t, "tool"), anyGuest.Draw(t, "guest"), "rm a")
	})
)

func (m *model) call(t *rapid.T) {
	job := change(rapid.SliceOfN(anyStep, 1, 2).Draw(t, "steps")...)
	call, again := string(encode(job)), rapid.IntRange(0, 4).Draw(t, "again") == 4
	job.Again = again
	twinIsOpen := slices.ContainsFunc(m.ids, func(id string) bool { return m.asked[id].call == call && m.asked[id].ended == "" })
	fresh := &asked{call: call, deadline: time.Now().Add(time.Hour), identities: map[int]string{}}
	for _, step := range job.Steps {
		guest, _ := m.guest(step.Arguments.VMID)
		fresh.identities[guest.VMID] = guest.Identity
	}

	m.auditing.Lock() // the first step must not be judged before the model knows its request
	answer, err := m.try("submit_change", job)
	if err == nil && !answer.Repeat {
		m.ids, m.asked[answer.ID] = append(m.ids, answer.ID), fresh
	}
	m.auditing.Unlock()
	switch {
	case err != nil:
		t.Fatalf("the call failed: %v", err)
	case twinIsOpen && !again && !answer.Repeat:
		t.Fatalf("a repeat did not join its open twin")
	case answer.Repeat && m.asked[answer.ID].call != call:
		t.Fatalf("a repeat got the answer to another call")
	}
}

// pick prefers the latest requests, which are likeliest to be open.
func (m *model) pick(t *rapid.T) (string, *asked) {
	if len(m.ids) == 0 {
		t.Skip("there is no request")
	}
	id := m.ids[len(m.ids)-1-rapid.IntRange(0, min(3, len(m.ids)-1)).Draw(t, "age")]
	return id, m.asked[id]
}

func (m *model) cast(t *rapid.T) {
	id, a := m.pick(t)
	name, ballot := anyPerson.Draw(t, "person"), rapid.SampledFrom([]approval.Ballot{approve, approve, approve, approve, reject}).Draw(t, "ballot")
	by := m.person(name)
	by.Channel = rapid.SampledFrom([]approval.Channel{approval.Page, approval.Slack, approval.API}).Draw(t, "channel")
	m.auditing.Lock()
	defer m.auditing.Unlock()
	switch _, err := m.Vote(by, id, ballot); {
	case fault.Is(err, fault.TooLate), fault.Is(err, fault.Forbidden):
	case err != nil || a.ended != "" || name == "backup" && m.backupIsOut || ballot == approve && slices.Contains(a.approvers, name):
		t.Fatalf("%s's vote on a request that is %q, and approved by %q, gave %v", name, a.ended, a.approvers, err)
	case ballot == approve:
		a.approvers = append(a.approvers, name)
	default:
		a.forbidden = true
	}
}

func (m *model) withdraw(t *rapid.T) {
	id, a := m.pick(t)
	m.auditing.Lock()
	defer m.auditing.Unlock()
	if _, err := m.Cancel(m.assistant(), id); err == nil {
		a.forbidden = true
	} else if !fault.Is(err, fault.TooLate) {
		t.Fatalf("cancel gave %v", err)
	}
}

func (m *model) pass(t *rapid.T) {
	synctest.Sleep(rapid.SampledFrom([]time.Duration{time.Second, taskTime, 3 * time.Minute, 59 * time.Minute}).Draw(t, "time"))
}

func (m *model) upset(t *rapid.T) {
	switch rapid.SampledFrom([]string{"crash", "restart", "freeze", "reload policy", "reload people", "re-create"}).Draw(t, "upset") {
	case "crash":
		m.crash()
	case "restart":
		m.shutDown(rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "patience"))
		m.boot()
	case "freeze":
		if m.frozen = !m.frozen; m.frozen {
			m.check(m.Freeze(m.person("dba"), "", ""))
		} else {
			m.check(m.Unfreeze(m.person("oncall"), ""))
		}
	case "reload policy":
		m.policy = rapid.SampledFrom([]string{"usual", "strict", "closed"}).Draw(t, "policy")
		m.usePolicy(m.policy)
	case "reload people":
		m.backupIsOut = !m.backupIsOut
		m.reconfigure(func(c *config.Config) {
			if c.People["backup"] = (config.Person{TokenSHA256: "e"}); m.backupIsOut {
				delete(c.People, "backup")
			}
		})
	case "re-create":
		guest, _ := m.guest(anyGuest.Draw(t, "guest"))
		m.create(guest.VMID, guest.Tags...)
	}
}

// judgeArrival says, without asking the gate or the policy, whether a step may run now.
func (m *model) judgeArrival(r *approval.Request, i int) {
	a := m.asked[r.ID]
	tool, o, line := read(r.Steps[i].Operation)
	approvers := slices.DeleteFunc(slices.Clone(a.approvers), func(name string) bool { return name == "backup" && m.backupIsOut })
	needed := 1
	switch {
	case m.policy == "strict", o.VMID == prod && tool != "start":
		needed = 2
	case tool == "start" && o.VMID != prod:
		needed = 0
	}
	guest, _ := m.guest(o.VMID)
	for breach, happened := range map[string]bool{
		"without its quorum":           len(approvers) < needed,
		"without a DBA":                m.policy == "usual" && o.VMID == db && !slices.Contains(approvers, "dba"),
		"against a deny":               m.policy == "closed",
		"during a freeze":              m.frozen,
		"though rejected or withdrawn": a.forbidden,
		"after its request ended":      a.ended != "",
		"after its deadline":           i == 0 && !time.Now().Before(a.deadline),
		"on another guest":             guest.Identity != a.identities[o.VMID],
		"out of order":                 i > 0 && r.Steps[i-1].Status != approval.Done,
	} {
		if happened {
			m.breaches = append(m.breaches, line+" ran "+breach)
		}
	}
}

func (m *model) compare(t *rapid.T) {
	synctest.Wait()
	m.checkBreaches()
	m.auditing.Lock()
	defer m.auditing.Unlock()
	ends, pending := map[string]approval.Status{}, 0
	for _, record := range m.records(audit.End) {
		if _, twice := ends[record.Request]; twice {
			t.Fatalf("request %s ended twice", record.Request)
		}
		ends[record.Request] = record.Status
	}
	for _, id := range m.ids {
		r, a := m.request(id), m.asked[id]
		var approvers []string
		for _, vote := range r.Votes {
			if vote.Decision == approval.Approve {
				approvers = append(approvers, vote.Person)
			}
		}
		refusedAtOnce := r.Status == approval.Denied && r.EndedAt.Equal(r.CreatedAt)
		switch {
		case a.ended != "" && r.Status != a.ended:
			t.Fatalf("a request that was %s is now %s", a.ended, r.Status)
		case !slices.Equal(approvers, a.approvers):
			t.Fatalf("%q were told that their votes count, and the request has %q", a.approvers, approvers)
		case r.Status == approval.Pending && (a.forbidden || !time.Now().Before(a.deadline)):
			t.Fatalf("a request is pending that should have ended")
		case r.Status == approval.Pending:
			pending++
		case !r.Status.Open() && ends[id] != r.Status && !refusedAtOnce:
			t.Fatalf("a request is %s, and the record says %q", r.Status, ends[id])
		case !r.Status.Open():
			a.ended = r.Status
		}
		for i, step := range r.Steps {
			if sent := step.Status != approval.Waiting && step.Status != approval.Skipped; sent != m.arrived[fmt.Sprint(id, "/", i+1)] {
				t.Fatalf("step %d of %s is %s, and the lab received %s", i+1, id, step.Status, strings.Join(slices.Sorted(maps.Keys(m.arrived)), " "))
			}
		}
	}
	if counted, err := m.Pending(); err != nil || counted != pending {
		t.Fatalf("%d requests are pending, and the gate counts %d (%v)", pending, counted, err)
	}
}
