package gate_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/gate"
)

// snapshotted runs a request that policy puts a snapshot in front of, and returns it with the snapshot's name.
func (w *world) snapshotted() (id, name string) {
	w.t.Helper()
	asked := w.ask("stop", order{VMID: snap})
	w.vote(asked.ID, approve, "oncall")
	w.collect(asked.ID)
	return asked.ID, asked.Steps[0].Snapshot
}

func TestSnapshotIsShownAndTakenFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		id, name := w.snapshotted()
		w.wantStatus(id, approval.Done, approval.Done, approval.Done)
		w.wantSent("create_snapshot 103 "+name, "stop 103")
	})
}

func TestEachGuestGetsOneSnapshot(t *testing.T) {
	for want, steps := range map[string][]orderStep{
		"create_snapshot stop stop": {step("stop", snap, "a"), step("stop", snap, "b")},
		// The first snapshot makes the plan long enough for policy to ask for the second.
		"create_snapshot create_snapshot stop start": {step("stop", snap, ""), step("start", snapLong, "")},
	} {
		inWorld(t, func(w *world) {
			id := w.ask("submit_change", change(steps...)).ID
			w.vote(id, approve, "oncall")
			w.wantStatus(w.collect(id).ID, approval.Done)
			var tools []string
			for _, line := range w.received() {
				tools = append(tools, strings.Fields(line)[0])
			}
			if got := strings.Join(tools, " "); got != want {
				w.t.Errorf("the lab received %s, want %s", got, want)
			}
		})
	}
}

func TestNothingRunsWithoutItsSnapshot(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = failing("create_snapshot", fault.New(fault.TaskFailed, "The storage is full."))
		id, _ := w.snapshotted()
		w.wantStatus(id, approval.Failed, approval.Failed, approval.Skipped)
		_, err := w.Remedy(w.t.Context(), w.person("dba"), id, gate.Undo)
		w.wantFault(err, fault.Conflict)

		w.beforeInspect = failing("create_snapshot", fault.New(fault.Unsupported, "The storage takes no snapshots."))
		_, err = w.try("stop", order{VMID: snap})
		w.wantFault(err, fault.Unsupported)
	})
}

func TestRemedyPassesTheGateAsARequestOfItsOwn(t *testing.T) {
	for _, remedy := range []gate.Remedy{gate.Undo, gate.RemoveSnapshot} {
		inWorld(t, func(w *world) {
			id, name := w.snapshotted()
			file := func() *approval.Request {
				r, err := w.Remedy(w.t.Context(), w.person("dba"), id, remedy)
				w.check(err)
				return r
			}
			filed := file()
			if filed.Status != approval.Pending || filed.FiledBy != "dba" || file().ID != filed.ID {
				w.t.Fatalf("the remedy is %s, filed by %q, or a second click filed another", filed.Status, filed.FiledBy)
			}
			w.vote(filed.ID, approve, "oncall")
			synctest.Sleep(taskTime)
			w.wantSent("create_snapshot 103 "+name, "stop 103", string(remedy)+" 103 "+name)
			if file().ID != filed.ID {
				w.t.Error("a late second click filed another")
			}
			if synctest.Sleep(3 * time.Minute); file().ID == filed.ID {
				w.t.Error("the remedy can never be asked for again")
			}
		})
	}
}

func TestAgentCannotHinderARemedy(t *testing.T) {
	inWorld(t, func(w *world) {
		id, _ := w.snapshotted()
		w.configureAssistant(func(a *config.Agent) { a.MaxPending = 1 })
		w.ask("stop", order{VMID: plain})
		filed, err := w.Remedy(w.t.Context(), w.person("dba"), id, gate.Undo)
		w.check(err)
		_, err = w.Cancel(w.assistant(), filed.ID)
		if w.wantFault(err, fault.Forbidden); w.Elicit(w.assistant(), filed.ID) {
			w.t.Error("the agent's client may be asked about a person's request")
		}
	})
}

func TestRemedyIsForTheVeryGuest(t *testing.T) {
	inWorld(t, func(w *world) {
		id, _ := w.snapshotted()
		w.create(snap)
		_, err := w.Remedy(w.t.Context(), w.person("dba"), id, gate.Undo)
		w.wantFault(err, fault.Conflict)
	})
}

func TestClientIsHeardOnceAndIsNoPerson(t *testing.T) {
	inWorld(t, func(w *world) {
		id, yes := w.ask("stop", order{VMID: snap}).ID, gate.Elicited{Confirmed: true, Reason: "Because."}
		w.check(w.Hear(w.assistant(), id, yes))
		if w.request(id).ConfirmedInClient {
			w.t.Error("an answer to no question was heard")
		}
		if !w.Elicit(w.assistant(), id) || w.Elicit(w.assistant(), id) {
			w.t.Error("the client is not asked exactly once")
		}
		w.check(w.Hear(w.assistant(), id, yes))
		w.check(w.Hear(w.assistant(), id, gate.Elicited{Reason: "Replayed."}))
		if r := w.wantStatus(id, approval.Pending); !r.ConfirmedInClient || r.LateReason != "Because." || len(r.Votes) > 0 {
			w.t.Errorf("the request is %+v", r)
		}
	})
}
