package gate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
)

func TestExitCodesStopAChangeButNotALoneCommand(t *testing.T) {
	inWorld(t, func(w *world) {
		w.exitCode = func(string) int { return 3 }
		w.wantStatus(w.do("exec", order{VMID: plain, Name: "uptime"}).ID, approval.Done)
		tolerant := step("exec", plain, "uptime")
		tolerant.OKExitCodes = []int{3}
		r := w.do("submit_change", change(tolerant, step("exec", plain, "uptime"), step("start", plain, "")))
		w.wantStatus(r.ID, approval.Failed, approval.Done, approval.Failed, approval.Skipped)
		if r.Error.Code != fault.CommandFailed || *r.Steps[1].Result.ExitCode != 3 {
			w.t.Errorf("the agent gets %v and %+v", r.Error, r.Steps[1].Result)
		}
	})
}

func healthCheck(seconds int) orderStep {
	check := step("exec", plain, "uptime")
	check.RetryForSeconds = seconds
	return check
}

func TestRetryForCoversTheBootAndTheCheckTogether(t *testing.T) {
	for healthyAfter, want := range map[time.Duration]approval.Status{50 * time.Second: approval.Done, 70 * time.Second: approval.Failed} {
		inWorld(t, func(w *world) {
			started := time.Now().Add(taskTime)
			id := w.ask("submit_change", change(step("start", plain, ""), healthCheck(60))).ID
			w.with(func() {
				w.beforeInspect = func(context.Context, string) error {
					if time.Since(started) < 30*time.Second {
						return fault.New(fault.GuestAgentDown, "It is booting.")
					}
					return nil
				}
				w.exitCode = func(string) int { return max(0, int((healthyAfter - time.Since(started)).Seconds())) }
			})
			w.wantStatus(w.collect(id).ID, want)
		})
	}
}

func TestRetryForIsOnlyForWhatIsHarmless(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, harmful := range []orderStep{step("exec", plain, "rm a"), step("start", plain, "")} {
			harmful.RetryForSeconds = 10
			_, err := w.try("submit_change", change(harmful))
			w.wantFault(err, fault.InvalidArgument)
		}
	})
}

func TestCancelEndsARetry(t *testing.T) {
	inWorld(t, func(w *world) {
		w.exitCode = func(string) int { return 1 }
		id := w.ask("submit_change", change(healthCheck(3600))).ID
		_, err := w.Cancel(w.assistant(), id)
		w.check(err)
		synctest.Sleep(2 * time.Second)
		w.wantStatus(id, approval.Cancelled)
	})
}

func TestResubmittedChangeMarksTheStepsThatRan(t *testing.T) {
	inWorld(t, func(w *world) {
		w.beforeSend = failing("start 103", fault.New(fault.TaskFailed, "It did not start."))
		job := change(step("start", plain, ""), step("exec", plain, "uptime"), step("start", snap, ""), step("start", plain, ""))
		broken := w.do("submit_change", job).ID
		var marks []string
		for _, step := range w.ask("submit_change", job).Steps {
			marks = append(marks, step.RanIn)
		}
		if want := []string{broken, "", "", ""}; !slices.Equal(marks, want) {
			w.t.Errorf("the marks are %q, want %q", marks, want)
		}
	})
}

func TestEveryMishapEndsTheRequest(t *testing.T) {
	panics := func(context.Context, string) error { panic("a bug") }
	for name, c := range map[string]struct {
		arrange func(*world)
		want    approval.Status
	}{
		"an error that nobody classed": {func(w *world) { w.beforeSend = failing("", errors.New("EOF")) }, approval.Unknown},
		"a panic while sending":        {func(w *world) { w.beforeSend = panics }, approval.Unknown},
		"a panic in the re-check":      {func(w *world) { w.beforeInspect = panics }, approval.Failed},
		"an answer that is not JSON":   {func(*world) {}, approval.Done},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				id := w.ask("stop", order{VMID: plain, Name: "garbled"}).ID
				c.arrange(w)
				w.vote(id, approve, "oncall")
				w.wantStatus(id, c.want)
			})
		})
	}
}

func TestWaitEndsOnTimeWithWhatThereIs(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("submit_change", change(step("exec", plain, "uptime"), step("start", plain, ""))).ID
		var news []string
		r, err := w.Wait(w.t.Context(), w.assistant(), id, time.Now().Add(7*time.Second), func(*approval.Request) { news = append(news, w.Progress(id)) })
		w.check(err)
		if r.Status != approval.Running || r.Steps[0].Result.Stdout != "ran uptime" || !slices.Equal(news, []string{"half way", "half way"}) {
			w.t.Errorf("got %s with the news %q and the first result %+v", r.Status, news, r.Steps[0].Result)
		}
	})
}

func TestDrainFinishesTheStepAndLeavesTheRest(t *testing.T) {
	inWorld(t, func(w *world) {
		id, parked := w.ask("submit_change", change(starts(2)...)).ID, w.ask("stop", order{VMID: plain}).ID
		w.Drain(w.t.Context())
		w.wantStatus(id, approval.Running, approval.Done, approval.Waiting)
		_, err := w.try("start", order{VMID: snap})
		w.wantFault(err, fault.StoreUnavailable)
		w.vote(parked, approve, "oncall")
		w.wantSent("start 100 0")

		w.crash()
		w.wantStatus(w.collect(id).ID, approval.Done)
		w.wantStatus(w.collect(parked).ID, approval.Done)
	})
}

func TestDrainDoesNotWaitForABoot(t *testing.T) {
	inWorld(t, func(w *world) {
		id := w.ask("submit_change", change(step("start", plain, ""), healthCheck(600))).ID
		w.with(func() { w.beforeInspect = failing("exec", fault.New(fault.GuestAgentDown, "It is booting.")) })
		synctest.Sleep(2 * taskTime)
		began := time.Now()
		if w.shutDown(time.Minute); time.Since(began) > time.Second {
			w.t.Errorf("the shutdown took %s", time.Since(began))
		}
		w.beforeInspect = nil
		w.boot()
		w.wantStatus(w.collect(id).ID, approval.Done)
	})
}

func TestAfterAStopATaskIsFollowedAndACommandIsUnknown(t *testing.T) {
	for name, stop := range map[string]func(*world){
		"a crash":       (*world).crash,
		"a short drain": func(w *world) { w.shutDown(time.Second); w.boot() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.beforeSend = taking("exec", time.Hour)
				task, command := w.ask("start", order{VMID: plain}).ID, w.ask("exec", order{VMID: plain, Name: "rm a"}).ID
				w.vote(command, approve, "oncall")
				stop(w)
				w.wantStatus(w.collect(task).ID, approval.Done)
				w.wantStatus(w.collect(command).ID, approval.Unknown)
				w.wantSent("start 100", "exec 100 rm a")
			})
		})
	}
}

func TestNothingLeavesWhileNothingCanBeRecorded(t *testing.T) {
	inWorld(t, func(w *world) {
		done := w.do("start", order{VMID: plain}).ID
		w.disk.breakAt(0, false)
		for _, call := range []orderStep{
			step("get", plain, ""), step("get", 999, ""), step("exec", plain, "uptime"), step("start", plain, ""), step("start", snap, ""),
			step("stop", plain, ""), {Tool: "stop", Arguments: order{VMID: plain, DryRun: true}},
		} {
			answer, err := w.try(call.Tool, call.Arguments)
			if w.wantFault(err, fault.StoreUnavailable); answer.Request != nil {
				w.t.Errorf("%v was answered with %+v", call, answer.Request)
			}
		}
		_, err := w.Attend(w.assistant(), "wait_request", done)
		w.wantFault(err, fault.StoreUnavailable)
		w.wantSent("start 100", "get 100")
	})
}

// TestStoreFailsAtEachCommit breaks the store at each commit of a request's
// life in turn, for a while. A lying store commits, and then says that it has not.
func TestStoreFailsAtEachCommit(t *testing.T) {
	job := change(step("stop", plain, ""), step("exec", plain, "rm a"))
	for _, lying := range []bool{false, true} {
		for commits, reached := 0, true; reached; commits++ {
			t.Run(fmt.Sprintf("after %d lying %t", commits, lying), func(t *testing.T) {
				reached = false
				inWorld(t, func(w *world) {
					w.disk.breakAt(commits, lying)
					mended := make(chan bool, 1)
					time.AfterFunc(time.Minute, func() { mended <- w.disk.mend() })
					insist := func(try func() error) {
						for fault.Is(try(), fault.StoreUnavailable) {
							synctest.Sleep(20 * time.Second)
						}
					}
					var id string
					insist(func() error {
						answer, err := w.try("submit_change", job)
						if err == nil {
							id = answer.ID
						}
						return err
					})
					insist(func() error { _, err := w.Vote(w.person("oncall"), id, approve); return err })
					r := w.collect(id)
					reached = <-mended

					// Only a claim of which the store could not tell is given up.
					sent := []string{"stop 100", "exec 100 rm a"}
					if r.Status == approval.Unknown && lying {
						sent = sent[:r.Current()]
					} else if r.Status != approval.Done || r.Steps[1].Result.Stdout != "ran rm a" {
						w.t.Fatalf("the request is %s: %v", r.Status, r.Error)
					}
					w.wantSent(sent...)
					if starts, finishes := len(w.records(audit.Start)), len(w.records(audit.Finish)); starts != finishes || len(w.records(audit.End)) != 1 {
						w.t.Errorf("%d steps started and %d finished on the record, or it did not end once", starts, finishes)
					}
				})
			})
		}
	}
}
