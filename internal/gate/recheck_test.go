package gate_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
)

func TestRecheckStopsWhatNoLongerHolds(t *testing.T) {
	unreachable := fault.New(fault.Unreachable, "No answer.")
	for name, c := range map[string]struct {
		meanwhile func(*world)
		want      approval.Status
	}{
		"nothing":                         {func(*world) {}, approval.Done},
		"a restart":                       {(*world).crash, approval.Done},
		"a guest re-created":              {func(w *world) { w.create(prod, "prod") }, approval.Stale},
		"a guest deleted":                 {func(w *world) { delete(w.guests, prod) }, approval.Stale},
		"a silent cluster":                {func(w *world) { w.beforeInspect = failing("stop", unreachable) }, approval.Failed},
		"a policy that denies":            {func(w *world) { w.usePolicy("closed") }, approval.Denied},
		"a policy that the votes satisfy": {func(w *world) { w.usePolicy("strict") }, approval.Done},
		"a review that they do not": {func(w *world) {
			guest := w.guests[prod]
			guest.Tags = []string{"prod", "db"}
			w.guests[prod] = guest
		}, approval.Stale},
		"a snapshot now asked for": {func(w *world) {
			guest := w.guests[prod]
			guest.Tags = []string{"prod", "snap"}
			w.guests[prod] = guest
		}, approval.Stale},
		"a freeze":                              {func(w *world) { w.check(w.Freeze(w.person("dba"), "assistant", "")) }, approval.Denied},
		"an agent removed":                      {func(w *world) { w.reconfigure(func(c *config.Config) { delete(c.Agents, "assistant") }) }, approval.Denied},
		"a re-check that outlasts the deadline": {func(w *world) { w.beforeInspect = taking("stop", time.Hour) }, approval.Expired},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				// The first step is on another guest, so it must not start unless the second holds.
				id := w.ask("submit_change", change(step("start", plain, ""), step("stop", prod, ""))).ID
				w.vote(id, approve, "oncall")
				c.meanwhile(w)
				w.vote(id, approve, "backup")
				synctest.Sleep(61 * time.Minute)
				if w.wantStatus(id, c.want); c.want == approval.Done {
					w.wantSent("start 100", "stop 101")
				} else {
					w.wantSent()
				}
				if ends := w.records(audit.End); len(ends) != 1 || ends[0].Status != c.want {
					w.t.Errorf("the record of its end is %v", ends)
				}
			})
		})
	}
}

func TestEachStepIsRecheckedRightBeforeItRuns(t *testing.T) {
	for want, meanwhile := range map[approval.Status]func(*world){
		approval.Stale:  func(w *world) { w.usePolicy("strict") },
		approval.Denied: func(w *world) { w.check(w.Freeze(w.person("dba"), "", "")) },
		approval.Failed: func(w *world) {
			w.with(func() { w.beforeInspect = failing("start", fault.New(fault.Unreachable, "No answer.")) })
		},
	} {
		inWorld(t, func(w *world) {
			id := w.ask("submit_change", change(starts(2)...)).ID
			meanwhile(w)
			w.collect(id)
			r := w.wantStatus(id, want, approval.Done, approval.Skipped)
			if r.Error.Retryable || !strings.HasPrefix(r.Error.Next, "Earlier steps have run") {
				w.t.Errorf("the agent is told %+v, although a step has run", *r.Error)
			}
		})
	}
}

func TestVotesGoByWhoIsConfiguredNow(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("stop", order{VMID: prod}).ID
		w.vote(id, approve, "backup")
		w.reconfigure(func(c *config.Config) { delete(c.People, "backup") })
		w.vote(id, approve, "oncall")
		w.wantStatus(id, approval.Pending)
		_, err := w.Vote(w.person("backup"), id, reject)
		w.wantFault(err, fault.Forbidden)

		w.beforeInspect = taking("stop", time.Second)
		w.vote(id, approve, "dba")
		w.reconfigure(func(c *config.Config) { delete(c.People, "dba") })
		w.wantStatus(w.collect(id).ID, approval.Stale)
	})
}

func TestExcludedOwnerIsWhoeverOwnsTheAgentNow(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("stop", order{VMID: peer}).ID
		w.configureAssistant(func(a *config.Agent) { a.Owner = "backup" })
		w.vote(id, approve, "backup")
		w.wantStatus(id, approval.Pending)

		id = w.ask("stop", order{VMID: peer, Again: true}).ID
		w.beforeInspect = taking("stop", time.Second)
		w.vote(id, approve, "dba")
		w.configureAssistant(func(a *config.Agent) { a.Owner = "dba" })
		w.wantStatus(w.collect(id).ID, approval.Stale)
	})
}

func TestRequestExpiresAtItsDeadlineAndWakesTheAgent(t *testing.T) {
	inWorld(t, func(w *world) {
		asked := w.ask("stop", order{VMID: plain})
		synctest.Sleep(45*time.Minute + time.Second)
		w.wantStatus(w.collect(asked.ID).ID, approval.Expired)
		if !time.Now().Equal(asked.ExpiresAt) {
			w.t.Errorf("the agent woke at %s, want %s", time.Now(), asked.ExpiresAt)
		}
		_, err := w.Vote(w.person("oncall"), asked.ID, approve)
		w.wantFault(err, fault.TooLate)
	})
}

func TestAgentSeesOnlyItsOwnRequests(t *testing.T) {
	inWorld(t, func(w *world) {
		id, other := w.ask("stop", order{VMID: plain}).ID, w.agent("other")
		_, err := w.Wait(w.t.Context(), other, id, time.Now(), func(*approval.Request) {})
		w.wantFault(err, fault.RequestNotFound)
		_, err = w.Attend(other, "wait_request", id)
		w.wantFault(err, fault.RequestNotFound)
		_, err = w.Cancel(other, id)
		w.wantFault(err, fault.RequestNotFound)

		removed := w.assistant()
		time.AfterFunc(time.Second, func() { w.reconfigure(func(c *config.Config) { delete(c.Agents, "assistant") }) })
		_, err = w.Wait(w.t.Context(), removed, id, time.Now().Add(time.Minute), func(*approval.Request) {})
		w.wantFault(err, fault.RequestNotFound)
	})
}

func TestCancelAgainstVotes(t *testing.T) {
	inWorld(t, func(w *world) {
		for i := range 20 {
			id, before := w.ask("stop", distinct(plain)(i)).ID, len(w.received())
			var racers sync.WaitGroup
			for _, name := range []string{"oncall", "dba", "backup"} {
				racers.Go(func() { _, _ = w.Vote(w.person(name), id, approve) })
			}
			if i%2 == 0 {
				racers.Wait()
			}
			_, err := w.Cancel(w.assistant(), id)
			racers.Wait()
			r := w.collect(id)
			sent := len(w.received()) - before
			withdrawn := err == nil && r.Status == approval.Cancelled && sent == 0
			ran := fault.Is(err, fault.TooLate) && r.Status == approval.Done && sent == 1
			if !withdrawn && !ran || len(r.Votes) > 1 {
				w.t.Fatalf("cancel gave %v; the request is %s with %d votes, and was sent %d times", err, r.Status, len(r.Votes), sent)
			}
		}
	})
}

func TestCancelWithdrawsWhatHasNotBeenSent(t *testing.T) {
	inWorld(t, func(w *world) {
		cancel := func(id string) error { _, err := w.Cancel(w.assistant(), id); return err }
		sent := w.ask("start", order{VMID: plain}).ID
		w.wantFault(cancel(sent), fault.TooLate)

		halfWay := w.ask("submit_change", change(starts(2)...)).ID
		w.check(cancel(halfWay))
		w.crash()
		w.wantStatus(w.collect(halfWay).ID, approval.Cancelled, approval.Done, approval.Skipped)

		rechecking := w.ask("stop", order{VMID: plain}).ID
		w.beforeInspect = func(context.Context, string) error { return cancel(rechecking) }
		w.vote(rechecking, approve, "oncall")
		w.wantStatus(rechecking, approval.Cancelled)
		w.wantSent("start 100", "start 100 0")
	})
}

func TestFreeze(t *testing.T) {
	inWorld(t, func(w *world) {
		startAs := func(agent string) approval.Status {
			answer, err := w.Call(w.t.Context(), w.agent(agent), "start", encode(order{VMID: plain, Again: true}))
			w.check(err)
			return answer.Status
		}
		want := func(assistant, other approval.Status) {
			w.t.Helper()
			if a, o := startAs("assistant"), startAs("other"); a != assistant || o != other {
				w.t.Fatalf("the agents' changes are %s and %s, want %s and %s", a, o, assistant, other)
			}
		}
		w.wantFault(w.Freeze(w.person("dba"), "asistant", ""), fault.NotFound)
		w.check(w.Freeze(w.person("dba"), "assistant", "It is looping."))
		want(approval.Denied, approval.Running)
		w.check(w.Freeze(w.person("backup"), "", ""))
		synctest.Sleep(taskTime)
		w.crash()
		want(approval.Denied, approval.Denied)

		w.ask("get", order{VMID: plain})
		w.wantStatus(w.do("submit_change", change(step("exec", plain, "uptime"), step("get", plain, ""))).ID, approval.Done)
		w.wantStatus(w.ask("exec", order{VMID: plain, Name: "rm a"}).ID, approval.Denied)

		w.wantFault(w.Unfreeze(w.person("dba"), ""), fault.Forbidden)
		w.check(w.Unfreeze(w.person("oncall"), ""))
		want(approval.Denied, approval.Running)
		w.check(w.Unfreeze(w.person("oncall"), "assistant"))
		want(approval.Running, approval.Running)
	})
}
