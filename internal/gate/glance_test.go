package gate_test

import (
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
)

var uptime = order{VMID: plain, Name: "uptime"}

func TestQuickHarmlessCommandIsAnsweredWholeAndKept(t *testing.T) {
	inWorld(t, func(w *world) {
		w.configureAssistant(func(a *config.Agent) { a.Wait.Duration = time.Second })
		answer := w.ask("exec", uptime)
		if !answer.Whole || answer.Status != approval.Done || answer.Steps[0].Result.Stdout != "ran uptime" || len(w.records(audit.Call)) != 1 {
			w.t.Fatalf("the answer is %+v, after %d records", answer.Request, len(w.records(audit.Call)))
		}
		if kept := w.collect(answer.ID); kept.Steps[0].Result.Stdout != "ran uptime" || len(w.records(audit.Finish)) != 1 {
			w.t.Errorf("the store has %+v", kept)
		}
		w.wantSent("exec 100 uptime")
	})
}

func TestSlowHarmlessCommandIsCollectedLater(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = taking("exec", 20*time.Second)
		answer := w.ask("exec", uptime)
		if answer.Whole || answer.Status != approval.Running {
			w.t.Fatalf("the answer is %+v", answer.Request)
		}
		w.wantStatus(w.collect(answer.ID).ID, approval.Done)
		w.wantSent("exec 100 uptime")
	})
}

func TestHarmlessCommandsStopWithTheFirstFailedCommit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.disk.breakAt(0, false)
		for range 3 {
			answer, err := w.try("exec", uptime)
			if w.wantFault(err, fault.StoreUnavailable); answer.Whole {
				w.t.Errorf("output left off the record: %+v", answer.Request)
			}
		}
		synctest.Wait()
		w.wantSent("exec 100 uptime")
	})
}
