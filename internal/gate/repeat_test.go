package gate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
)

func (w *world) wantRepeat(of, tool string, o order) {
	w.t.Helper()
	if answer := w.ask(tool, o); !answer.Repeat || answer.ID != of {
		w.t.Fatalf("got request %s (repeat: %t), want a repeat of %s", answer.ID, answer.Repeat, of)
	}
}

func (w *world) wantNew(tool string, o order) string {
	w.t.Helper()
	answer := w.ask(tool, o)
	if answer.Repeat {
		w.t.Fatalf("got a repeat of a request that is %s, want a new one", answer.Status)
	}
	return answer.ID
}

func TestRepeatJoinsTheOpenRequest(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("stop", order{VMID: plain, Reason: "One."}).ID
		synctest.Sleep(5 * time.Minute)
		w.wantRepeat(id, "stop", order{VMID: plain, Reason: "Another."})
		if !w.request(id).Attended(time.Now()) {
			w.t.Error("approvers are not shown that the agent is back")
		}
		w.vote(id, approve, "oncall")
		w.wantRepeat(id, "stop", order{VMID: plain})
		w.collect(id)
		w.wantSent("stop 100")
		if n := len(w.records(audit.Repeat)); n != 2 {
			w.t.Errorf("%d repeats are on the record, want 2", n)
		}
	})
}

func TestWhatIsNoRepeat(t *testing.T) {
	inWorld(t, func(w *world) {
		w.ask("stop", order{VMID: plain})
		w.wantNew("stop", order{VMID: db})
		w.wantNew("stop", order{VMID: plain, Again: true})
		w.wantNew("stop", order{VMID: plain, DryRun: true})
		if others, err := w.Call(w.t.Context(), w.agent("other"), "stop", encode(order{VMID: plain})); err != nil || others.Repeat {
			w.t.Errorf("another agent's call: repeat %t, %v", others.Repeat, err)
		}
		for range 2 {
			w.wantNew("get", order{VMID: plain})
			w.wantNew("exec", order{VMID: plain, Name: "uptime"})
		}
		w.wantSent("get 100", "exec 100 uptime", "get 100", "exec 100 uptime")
	})
}

func TestOutcomeWaitsUntilCollectedAndThenForTwoMinutes(t *testing.T) {
	inWorld(t, func(w *world) {
		start := order{VMID: plain}
		id := w.ask("start", start).ID
		synctest.Sleep(time.Hour)
		w.crash()
		for range 2 { // each answer may be lost too
			w.wantRepeat(id, "start", start)
			w.collect(id)
			synctest.Sleep(119 * time.Second)
		}
		synctest.Sleep(2 * time.Second)
		w.wantNew("start", start)
	})
}

func TestOutcomeIsNotGivenToAnAgentThatHasLeft(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("start", order{VMID: plain}).ID
		synctest.Sleep(taskTime)
		gone, leave := context.WithCancel(w.t.Context())
		leave()
		_, _ = w.Wait(gone, w.assistant(), id, time.Now(), func(*approval.Request) {})
		synctest.Sleep(10 * time.Minute)
		w.wantRepeat(id, "start", order{VMID: plain})
	})
}

func TestOnlyDoneAndUnknownAreCollected(t *testing.T) {
	for code, repeats := range map[fault.Code]bool{fault.OutcomeUnknown: true, fault.Unreachable: false} {
		inWorld(t, func(w *world) {
			w.beforeSend = failing("start", fault.New(code, "It went wrong."))
			if id := w.do("start", order{VMID: plain}).ID; repeats {
				w.wantRepeat(id, "start", order{VMID: plain})
			} else {
				w.wantNew("start", order{VMID: plain})
			}
		})
	}
}

func TestChangingTheTargetSinceMakesARepeatNew(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.do("start", order{VMID: plain}).ID
		stop := w.ask("stop", order{VMID: plain}).ID
		w.do("exec", order{VMID: plain, Name: "uptime"})
		w.do("start", order{VMID: snap})
		_, err := w.Call(w.t.Context(), w.agent("other"), "start", encode(order{VMID: plain}))
		w.check(err)
		w.wantRepeat(id, "start", order{VMID: plain})

		w.vote(stop, approve, "oncall")
		w.wantNew("start", order{VMID: plain})
	})
}

func TestOneCloneDoesNotMakeAnotherRunTwice(t *testing.T) {
	inWorld(t, func(w *world) {
		first, second := order{VMID: template, Name: "a"}, order{VMID: template, NewVMID: 300, Name: "b"}
		a, b := w.do("clone", first).ID, w.do("clone", second).ID
		w.wantRepeat(a, "clone", first)
		w.wantRepeat(b, "clone", second) // which could no longer be planned
		w.wantSent("clone 9000 a", "clone 9000 b")
	})
}

func TestRejectionAnswersEveryRepeatForTenMinutes(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("stop", order{VMID: plain}).ID
		w.vote(id, reject, "dba")
		synctest.Sleep(10*time.Minute - time.Second)
		w.wantRepeat(id, "stop", order{VMID: plain})
		w.wantRepeat(id, "stop", order{VMID: plain, Again: true})
		synctest.Sleep(time.Second)
		w.wantNew("stop", order{VMID: plain})
		w.wantSent()
	})
}

func TestWithdrawnTwinDoesNotHideTheFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.ask("stop", order{VMID: plain}).ID
		withdrawTwin := func() {
			_, err := w.Cancel(w.assistant(), w.wantNew("stop", order{VMID: plain, Again: true}))
			w.check(err)
			w.wantRepeat(first, "stop", order{VMID: plain})
		}
		withdrawTwin()
		w.vote(first, approve, "oncall")
		synctest.Sleep(taskTime)
		withdrawTwin()
	})
}

func TestSimultaneousTwinsRunOnce(t *testing.T) {
	for tool, vmid := range map[string]int{"start": plain, "clone": template} {
		inWorld(t, func(w *world) {
			answers, refusals := w.atOnce(20, tool, func(int) order { return order{VMID: vmid} })
			for _, answer := range answers {
				if answer.ID != answers[0].ID {
					w.t.Fatalf("%s: twins got the requests %s and %s", tool, answer.ID, answers[0].ID)
				}
			}
			if sent := w.received(); len(refusals) > 0 || len(sent) != 1 {
				w.t.Errorf("%s: sent %q, refused %v", tool, sent, refusals)
			}
		})
	}
}

func TestTwinThatTookEffectDuringPlanningAnswersTheCall(t *testing.T) {
	inWorld(t, func(w *world) {
		clone := order{VMID: template, NewVMID: 300}
		w.beforeInspect = taking("clone", 2*taskTime)
		go func() {
			time.Sleep(time.Second)
			w.with(func() { w.beforeInspect = nil })
			if _, err := w.try("clone", clone); err != nil {
				w.t.Error(err)
			}
		}()
		if slow := w.ask("clone", clone); !slow.Repeat || slow.Status != approval.Done {
			w.t.Errorf("the slow call got %s, repeat %t", slow.Status, slow.Repeat)
		}
	})
}

func TestRepeatIsAnsweredAtTheAgentsLimits(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configureAssistant(func(a *config.Agent) { a.MaxPending, a.CallsPerSecond = 1, 1 })
		id := w.ask("stop", order{VMID: plain}).ID
		synctest.Sleep(time.Second)
		w.wantRepeat(id, "stop", order{VMID: plain})
	})
}
