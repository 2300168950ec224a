package gate_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
)

// This file holds what agents and people do in a world, and what tests expect of it.

func (w *world) agent(name string) identity.Agent {
	agent, _ := w.directory.Agent(name)
	return agent
}

func (w *world) assistant() identity.Agent { return w.agent("assistant") }

func (w *world) person(name string) gate.Actor {
	person := w.directory.People()[name]
	person.Name = name // also of someone who has been removed
	return gate.Actor{Person: person, Channel: approval.Page}
}

// try makes a call as the assistant, from any goroutine.
func (w *world) try(tool string, o order) (gate.Answer, error) {
	return w.Call(context.Background(), w.assistant(), tool, encode(o))
}

// ask makes a call, and lets all happen that takes no time.
func (w *world) ask(tool string, o order) gate.Answer {
	w.t.Helper()
	answer, err := w.try(tool, o)
	w.check(err)
	synctest.Wait()
	return answer
}

// do makes a call that needs nobody, and collects its outcome.
func (w *world) do(tool string, o order) *approval.Request {
	w.t.Helper()
	return w.collect(w.ask(tool, o).ID)
}

// collect waits as the agent does, and so is given the outcome.
func (w *world) collect(id string) *approval.Request {
	w.t.Helper()
	r, err := w.Wait(context.Background(), w.assistant(), id, time.Now().Add(30*time.Minute), func(*approval.Request) {})
	w.check(err)
	synctest.Wait()
	return r
}

var (
	approve = approval.Ballot{Decision: approval.Approve}
	grant   = approval.Ballot{Decision: approval.Approve, Grant: true}
	reject  = approval.Ballot{Decision: approval.Reject, Comment: "Not today."}
)

func (w *world) vote(id string, ballot approval.Ballot, people ...string) {
	w.t.Helper()
	for _, name := range people {
		_, err := w.Vote(w.person(name), id, ballot)
		w.check(err)
	}
	synctest.Wait()
}

func (w *world) request(id string) *approval.Request {
	w.t.Helper()
	r, err := w.Request(id)
	w.check(err)
	return r
}

// wantStatus also checks the statuses of the steps, if any are given.
func (w *world) wantStatus(id string, want approval.Status, steps ...approval.Status) *approval.Request {
	w.t.Helper()
	r := w.request(id)
	var got []approval.Status
	for _, step := range r.Steps {
		got = append(got, step.Status)
	}
	if r.Status != want || len(steps) > 0 && !slices.Equal(got, steps) {
		w.t.Fatalf("the request is %s %s (%v), want %s %s", r.Status, got, r.Error, want, steps)
	}
	return r
}

func (w *world) wantSent(want ...string) {
	w.t.Helper()
	if got := w.received(); !slices.Equal(got, want) {
		w.t.Fatalf("the lab received %q, want %q", got, want)
	}
}

func (w *world) wantFault(err error, code fault.Code) {
	w.t.Helper()
	if !fault.Is(err, code) {
		w.t.Fatalf("got the error %v, want %s", err, code)
	}
}

// atOnce is a burst, and all that follows from it in no time.
func (w *world) atOnce(n int, tool string, orderFor func(int) order) ([]gate.Answer, []error) {
	defer synctest.Wait()
	return w.burst(n, tool, orderFor)
}

// burst makes calls at the same time, and returns the answers and the errors.
func (w *world) burst(n int, tool string, orderFor func(int) order) (answers []gate.Answer, refusals []error) {
	var mu sync.Mutex
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			answer, err := w.try(tool, orderFor(i))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				refusals = append(refusals, err)
			} else {
				answers = append(answers, answer)
			}
		})
	}
	calls.Wait()
	return answers, refusals
}

// distinct gives calls on one guest that are no repeats of each other.
func distinct(vmid int) func(int) order {
	return func(i int) order { return order{VMID: vmid, Name: fmt.Sprint(i)} }
}

func countStatus(answers []gate.Answer, status approval.Status) (n int) {
	for _, answer := range answers {
		if answer.Status == status {
			n++
		}
	}
	return n
}

func step(tool string, vmid int, name string) orderStep {
	return orderStep{Tool: tool, Arguments: order{VMID: vmid, Name: name}}
}

func change(steps ...orderStep) order { return order{Steps: steps} }
