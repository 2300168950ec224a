package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/gate"
)

func TestWhatIsRefusedIsNotSent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.reconfigure(func(c *config.Config) { delete(c.People, "dba") })
		for code, answer := range map[fault.Code]*approval.Request{
			fault.PolicyDenied:  w.ask("submit_change", change(step("start", plain, ""), step("exec", plain, "mkfs /dev/sda"))).Request,
			fault.Unsatisfiable: w.ask("stop", order{VMID: db}).Request,
			fault.PolicyError:   w.ask("get", order{VMID: plain, Name: "no target"}).Request,
		} {
			if answer.Status != approval.Denied || answer.Error.Code != code {
				w.t.Errorf("got %s %v, want denied with %s", answer.Status, answer.Error, code)
			}
		}
		_, err := w.try("submit_change", change(step("start", plain, ""), step("start", 999, "")))
		if w.wantFault(err, fault.GuestNotFound); err.Error() != "Step 2: There is no guest 999." {
			w.t.Errorf("the refusal says %q", err)
		}
		w.wantSent()
		if n := len(w.records(audit.Call)); n != 4 {
			w.t.Errorf("%d calls are on the record, want 4", n)
		}
	})
}

func TestDryRunLeavesOnlyARecord(t *testing.T) {
	inWorld(t, func(w *world) {
		for tool, want := range map[string]approval.Status{"clone": approval.Running, "stop": approval.Pending} {
			if answer := w.ask(tool, order{VMID: plain, DryRun: true}); !answer.DryRun || answer.ID != "" || answer.Status != want {
				w.t.Errorf("%s: got %+v", tool, answer.Request)
			}
		}
		w.wantSent()
		if pending, _ := w.Pending(); pending != 0 || len(w.records(audit.Call)) != 2 {
			w.t.Errorf("%d pending, and the records %v", pending, w.records(audit.Call))
		}
		if vmid := w.ask("clone", order{VMID: plain}).Steps[0].NewVMID; vmid != 200 {
			w.t.Errorf("the first clone is %d", vmid)
		}
	})
}

func TestFailedReadIsOneCallOnTheRecord(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = failing("get", fault.New(fault.Unreachable, "No answer."))
		_, err := w.try("get", order{VMID: plain})
		w.wantFault(err, fault.Unreachable)
		if calls, ends := w.records(audit.Call), w.records(audit.Finish); len(calls) != 1 || len(ends) != 1 || ends[0].Status != approval.Failed {
			w.t.Errorf("the records are %v and %v", calls, ends)
		}
	})
}

func TestRunawayCountsSimultaneousChangesExactly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do("exec", order{VMID: plain, Name: "uptime"})
		answers, refusals := w.atOnce(50, "start", distinct(plain))
		if running, pending := countStatus(answers, approval.Running), countStatus(answers, approval.Pending); running != 30 || pending != 20 {
			w.t.Fatalf("%d ran and %d wait, want 30 and 20; refused: %v", running, pending, refusals)
		}
		if others, _ := w.Call(w.t.Context(), w.agent("other"), "start", encode(order{VMID: plain})); others.Status != approval.Running {
			w.t.Errorf("another agent's change is %s", others.Status)
		}
		synctest.Sleep(59 * time.Minute)
		w.crash()
		w.wantStatus(w.ask("start", order{VMID: plain}).ID, approval.Pending)
		synctest.Sleep(2 * time.Minute)
		w.wantStatus(w.ask("start", order{VMID: snap}).ID, approval.Running)
	})
}

func starts(n int) (steps []orderStep) {
	for i := range n {
		steps = append(steps, step("start", plain, fmt.Sprint(i)))
	}
	return steps
}

func TestRunawayCountsStepsAndNotWhatPeopleApproved(t *testing.T) {
	inWorld(t, func(w *world) {
		long := w.ask("submit_change", change(starts(31)...)).ID
		w.wantStatus(long, approval.Pending)
		w.vote(long, approve, "oncall")
		w.wantStatus(w.ask("submit_change", change(starts(30)...)).ID, approval.Running)
		w.wantStatus(w.ask("start", order{VMID: snap}).ID, approval.Pending)
	})
}

func TestGrantDoesNotHideOtherStepsFromRunaway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.vote(w.ask("exec", order{VMID: plain, Name: "rm a"}).ID, grant, "oncall")
		w.wantStatus(w.ask("submit_change", change(append(starts(29), step("exec", plain, "rm b"))...)).ID, approval.Running)
		w.wantStatus(w.ask("start", order{VMID: snap, Name: "30th"}).ID, approval.Running)
		w.wantStatus(w.ask("start", order{VMID: snap, Name: "31st"}).ID, approval.Pending)
	})
}

func TestSimultaneousCreatesGetDifferentVMIDs(t *testing.T) {
	inWorld(t, func(w *world) {
		answers, refusals := w.atOnce(25, "clone", distinct(template))
		taken := map[int]bool{}
		for _, answer := range answers {
			taken[answer.Steps[0].NewVMID] = true
		}
		if len(taken) != 25 {
			w.t.Errorf("25 clones got the VMIDs %v; refused: %v", taken, refusals)
		}
	})
}

func TestVMIDIsReservedWhileItsRequestIsOpen(t *testing.T) {
	inWorld(t, func(w *world) {
		parked := w.ask("clone", order{VMID: prod, NewVMID: 200}).ID
		w.crash()
		_, err := w.try("clone", order{VMID: template, NewVMID: 200})
		w.wantFault(err, fault.Conflict)
		if vmid := w.ask("clone", order{VMID: template}).Steps[0].NewVMID; vmid != 201 {
			w.t.Errorf("the next clone is %d", vmid)
		}
		w.vote(parked, reject, "oncall")
		w.ask("clone", order{VMID: template, NewVMID: 200})
	})
}

func TestOneAgentsCreatesDoNotStarveAnothers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeInspect = taking("clone", time.Second)
		go w.burst(20, "clone", distinct(template))
		synctest.Sleep(1500 * time.Millisecond)
		_, err := w.Call(w.t.Context(), w.agent("other"), "clone", encode(order{VMID: template, Name: "other"}))
		w.check(err)
		synctest.Sleep(time.Minute)
		if place := slices.Index(w.received(), "clone 9000 other"); place > 3 {
			w.t.Errorf("the other agent's clone came after %d of the flood", place)
		}
	})
}

func TestMaxPendingHoldsForSimultaneousCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configureAssistant(func(a *config.Agent) { a.MaxPending = 5 })
		answers, refusals := w.atOnce(20, "stop", distinct(plain))
		if len(answers) != 5 {
			w.t.Fatalf("%d requests were parked, want 5", len(answers))
		}
		w.wantFault(refusals[0], fault.LimitExceeded)
		w.wantStatus(w.do("start", order{VMID: plain}).ID, approval.Done)
		w.vote(answers[0].ID, reject, "oncall")
		w.wantStatus(w.ask("stop", order{VMID: db}).ID, approval.Pending)
	})
}

func TestCallsASecond(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, limit := range []int{5, 8} {
			w.configureAssistant(func(a *config.Agent) { a.CallsPerSecond = float64(limit) })
			answers, refusals := w.atOnce(40, "get", distinct(plain))
			if w.wantFault(refusals[0], fault.LimitExceeded); len(answers) != limit {
				w.t.Errorf("%d calls were served, want %d", len(answers), limit)
			}
			synctest.Sleep(time.Second)
		}
	})
}

func TestFloodKeepsToItsOwnLane(t *testing.T) {
	inWorld(t, func(w *world) {
		parked, withdrawn := w.ask("stop", order{VMID: db}).ID, w.ask("stop", order{VMID: prod}).ID
		w.beforeSend = taking("get 100", time.Second)
		var served []gate.Answer
		var refusals []error
		var flood sync.WaitGroup
		flood.Go(func() { served, refusals = w.burst(600, "get", distinct(plain)) })
		synctest.Wait()
		if working := len(w.received()); working != 64 {
			w.t.Errorf("%d calls are worked on at once, want 64", working)
		}

		began := time.Now()
		_, err := w.Call(w.t.Context(), w.agent("other"), "get", encode(order{VMID: prod}))
		w.check(err)
		_, err = w.Cancel(w.assistant(), withdrawn)
		w.check(err)
		if w.vote(parked, approve, "dba"); time.Since(began) > 0 {
			w.t.Errorf("the others waited for %s", time.Since(began))
		}
		if flood.Wait(); len(served) != 512 {
			w.t.Errorf("%d calls were served, want 512", len(served))
		}
		w.wantFault(refusals[0], fault.LimitExceeded)
	})
}

func TestLargeCallsTakeTurnsAndHoldUpNoSmallOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = taking("get 100", time.Second)
		var flood sync.WaitGroup
		defer flood.Wait()
		flood.Go(func() {
			w.burst(20, "get", func(int) order { return order{VMID: plain, Reason: strings.Repeat("a", 5000)} })
		})
		synctest.Wait()
		w.ask("get", order{VMID: prod})
		w.wantSent("get 100", "get 100", "get 100", "get 100", "get 101")
	})
}

func TestRunningRequestsAreBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = taking("exec", time.Second)
		uptime := change(step("exec", plain, "uptime"))
		uptime.Steps[0].RetryForSeconds = 1
		for range 2 {
			answers, refusals := w.atOnce(260, "submit_change", func(int) order { return uptime })
			if len(answers) != 256 {
				w.t.Fatalf("%d requests are running, want 256", len(answers))
			}
			w.wantFault(refusals[0], fault.LimitExceeded)
			synctest.Sleep(time.Second)
		}
	})
}

func TestHangingBackendEndsTheCall(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeInspect = taking("start", time.Hour)
		_, err := w.try("start", order{VMID: plain})
		w.wantFault(err, fault.Unreachable)
	})
}

func TestCreatedByFollowsTheVeryGuest(t *testing.T) {
	inWorld(t, func(w *world) {
		clone := orderStep{Tool: "clone", Arguments: order{VMID: template, NewVMID: 300}}
		w.wantStatus(w.do("submit_change", change(clone, step("stop", 300, "in the plan"))).ID, approval.Done)
		w.crash()
		w.wantStatus(w.do("stop", order{VMID: 300}).ID, approval.Done)
		if others, _ := w.Call(w.t.Context(), w.agent("other"), "stop", encode(order{VMID: 300})); others.Status != approval.Pending {
			w.t.Errorf("another agent's stop is %s", others.Status)
		}
		w.create(300)
		w.wantStatus(w.ask("stop", order{VMID: 300, Again: true}).ID, approval.Pending)
	})
}
