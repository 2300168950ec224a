//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/sshsim"
)

var (
	crashKills = flag.Int("kills", 20, "how often TestCrashes kills a daemon, on each store")
	crashSeed  = flag.Uint64("crash-seed", 1, "the seed of TestCrashes")
)

const (
	// crashGuests is so many that no two open requests meet on one guest.
	crashGuests = 500
	// longPause outlasts the silence after which a replica is taken for dead.
	longPause = 13 * time.Second

	crashRules = `waive contains "runaway"

review contains {"rule": "changes", "message": "A change takes two.", "approvals": 2} if input.change.steps > 1`
)

// TestCrashes kills daemons under load, and then compares what clients were
// told and what the trail says with what the backends received.
func TestCrashes(t *testing.T) {
	t.Parallel()
	for store, daemons := range map[string]int{rig.Bolt: 1, rig.Postgres: 3} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			s := newSiege(t, store, daemons)
			var over atomic.Bool
			var clients sync.WaitGroup
			ctx, abandon := context.WithCancel(t.Context())
			defer clients.Wait()
			defer abandon()
			for client := range uint64(6) {
				clients.Go(func() {
					for random := rand.New(rand.NewPCG(*crashSeed, client+1)); !over.Load() && ctx.Err() == nil; {
						s.work(ctx, random)
					}
				})
			}
			s.attack(rand.New(rand.NewPCG(*crashSeed, 0)))
			over.Store(true)
			defer time.AfterFunc(rig.Patience, abandon).Stop()
			clients.Wait()
			s.reckon()
		})
	}
}

// siege is daemons under load, and the ledger of what they acknowledged.
type siege struct {
	*rig.Rig
	t       *testing.T
	daemons []*rig.Daemon
	// asleep is the daemon that clients avoid, as a load balancer would.
	asleep         atomic.Pointer[rig.Daemon]
	marks, answers atomic.Int32

	mu     sync.Mutex
	ledger []job
}

// job is one request. Each of its steps carries a mark of its own to the backend.
type job struct {
	id     string
	marks  []string
	voters []string
	// refused is set if it was rejected or cancelled in place of being approved.
	refused bool
}

func newSiege(t *testing.T, store string, daemons int) *siege {
	t.Helper()
	r := rig.Start(t, rig.Options{
		Store: store, Rules: crashRules, Agent: "max_pending = 1000",
		Cluster: pvesim.Options{Guests: crashGuests, TaskDuration: 50 * time.Millisecond},
	})
	// Slow backends give a kill more chance to fall between the sending of a step and its record.
	const latency = 30 * time.Millisecond
	r.Host.Handle(func(context.Context, sshsim.Command) sshsim.Reply { time.Sleep(latency); return sshsim.Reply{} })
	r.PVE.Intercept(func(request pvesim.Request) pvesim.Fault {
		if request.Method != http.MethodGet {
			time.Sleep(latency)
		}
		return nil
	})
	s := &siege{Rig: r, t: t, daemons: []*rig.Daemon{r.Daemon}}
	for range daemons - 1 {
		replica := r.Replica()
		replica.Start()
		s.daemons = append(s.daemons, replica)
	}
	return s
}

func (s *siege) attack(random *rand.Rand) {
	linger := func(most int) { time.Sleep(time.Duration(random.IntN(most)) * time.Millisecond) }
	var sleeper int
	var wakeAt time.Time
	wake := func() {
		if d := s.asleep.Swap(nil); d != nil {
			d.Signal(syscall.SIGCONT)
		}
	}
	defer wake()
	for kill := range *crashKills {
		// Counting answers, and not time, gives a slow machine as much load between kills.
		enough := s.answers.Load() + random.Int32N(40)
		rig.Eventually(s.t, "the daemons answer", func() bool {
			if time.Now().After(wakeAt) {
				wake()
			}
			return s.answers.Load() >= enough
		})
		linger(50)
		victim := random.IntN(len(s.daemons))
		switch {
		case s.Postgres == nil:
		case kill%10 == 3:
			s.Postgres.Crash()
			linger(500)
			s.Postgres.Start()
		case kill%20 == 8 && s.asleep.Load() == nil:
			sleeper, wakeAt = victim, time.Now().Add(longPause)
			s.daemons[sleeper].Signal(syscall.SIGSTOP)
			s.asleep.Store(s.daemons[sleeper])
		case kill%3 == 1 && s.daemons[victim] != s.asleep.Load():
			s.daemons[victim].Signal(syscall.SIGSTOP)
			linger(1000)
			s.daemons[victim].Signal(syscall.SIGCONT)
		}
		if s.asleep.Load() != nil {
			victim = (sleeper + 1) % len(s.daemons) // the third must live long enough to miss the sleeper
		}
		s.daemons[victim].Kill()
		s.daemons[victim].Start()
	}
	time.Sleep(time.Until(wakeAt))
}

// insist tries one daemon after another, until one has answered.
func (s *siege) insist(ctx context.Context, random *rand.Rand, answered func(*rig.Daemon) bool) {
	for ctx.Err() == nil {
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		if d := s.daemons[random.IntN(len(s.daemons))]; d != s.asleep.Load() && answered(d) {
			s.answers.Add(1)
			return
		}
	}
	s.t.Error("a client never got its answer")
}

func (s *siege) call(ctx context.Context, random *rand.Rand, tool, arguments string) (reply rig.Reply) {
	s.insist(ctx, random, func(d *rig.Daemon) bool {
		var err error
		reply, err = d.CallAs(ctx, rig.Assistant, tool, arguments)
		unavailable := reply.Error.Code == "store_unavailable"
		if unavailable && reply.RequestID != "" && tool != "cancel_request" { // as the reply advises
			tool, arguments = "wait_request", fmt.Sprintf(`{"request_id": %q}`, reply.RequestID)
		}
		return err == nil && !unavailable && (reply.RequestID != "" || !reply.Error.Retryable)
	})
	return reply
}

// work reads, or makes one request and sees that it is answered.
func (s *siege) work(ctx context.Context, random *rand.Rand) {
	var j job
	mark := func() (string, int32) {
		n := s.marks.Add(1)
		j.marks = append(j.marks, fmt.Sprint("mark", n))
		return j.marks[len(j.marks)-1], n
	}
	command := func() string {
		mark, _ := mark()
		return fmt.Sprintf(`{"host": "web1", "command": "deploy %s"}`, mark)
	}
	snapshot := func() string {
		mark, n := mark()
		return fmt.Sprintf(`{"vmid": %d, "name": %q}`, 100+n%crashGuests, mark)
	}
	var reply rig.Reply
	switch random.IntN(4) {
	case 0:
		s.call(ctx, random, "get_guest", `{"vmid": 100}`)
		return
	case 1:
		reply = s.call(ctx, random, "create_snapshot", snapshot())
	case 2:
		reply = s.call(ctx, random, "ssh_exec", command())
	case 3:
		reply = s.call(ctx, random, "submit_change", fmt.Sprintf(`{"steps": [{"tool": "create_snapshot", "arguments": %s},
			{"tool": "ssh_exec", "arguments": %s}, {"tool": "create_snapshot", "arguments": %s}]}`, snapshot(), command(), snapshot()))
	}
	if j.id = reply.RequestID; j.id == "" {
		s.t.Errorf("a call for %v got %s", j.marks, reply.Text)
		return
	}
	if reply.Status == "pending" {
		s.answer(ctx, random, &j, reply.Approval.Needed)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger = append(s.ledger, j)
}

func (s *siege) answer(ctx context.Context, random *rand.Rand, j *job, needed int) {
	vote := func(person, decision string) {
		s.insist(ctx, random, func(d *rig.Daemon) bool {
			status := d.Vote(person, j.id, decision)
			return status != 0 && status != http.StatusServiceUnavailable
		})
		// Even a conflict acknowledges it: that can only be with the same vote, whose reply was lost.
		j.voters = append(j.voters, person)
	}
	switch random.IntN(8) {
	case 0:
		j.refused = true
		vote(rig.Oncall, "reject")
	case 1:
		j.refused = true
		s.call(ctx, random, "cancel_request", fmt.Sprintf(`{"request_id": %q}`, j.id))
	default:
		for _, person := range []string{rig.Oncall, rig.DBA}[:needed] {
			vote(person, "approve")
		}
	}
}

var markPattern = regexp.MustCompile(`mark\d+`)

// received counts the marks that have reached a backend.
func (s *siege) received() map[string]int {
	counts := map[string]int{}
	for _, write := range s.PVE.Writes() {
		counts[write.Params.Get("snapname")]++
	}
	for _, command := range s.Host.Commands() {
		counts[markPattern.FindString(command.Line)]++
	}
	return counts
}

func (s *siege) reckon() {
	t := s.t
	ended := map[string]approval.Request{}
	for _, j := range s.ledger {
		rig.Eventually(t, j.id+" has ended", func() bool { ended[j.id] = s.Request(j.id); return !ended[j.id].Status.Open() })
	}
	received, claims := s.received(), map[string]int{}
	for _, start := range s.Records(audit.Start) {
		claims[fmt.Sprint(start.Request, start.Step)]++
	}
	statuses, sent := map[approval.Status]int{}, 0
	for _, j := range s.ledger {
		r := ended[j.id]
		statuses[r.Status]++
		if j.refused != (r.Status == approval.Rejected || r.Status == approval.Cancelled) {
			t.Errorf("%+v ended %s", j, r.Status)
		}
		if !slices.EqualFunc(r.Votes, j.voters, func(v approval.Vote, person string) bool { return v.Person == person }) {
			t.Errorf("%+v has the votes %+v", j, r.Votes)
		}
		for i, mark := range j.marks {
			status, runs, claimed := r.Steps[i].Status, received[mark], claims[fmt.Sprint(j.id, i+1)]
			if runs > claimed || claimed > 1 || status == approval.Done && runs == 0 || (status == approval.Skipped || j.refused) && claimed > 0 {
				t.Errorf("step %d of %+v is %s, was claimed %d times and received %d times", i+1, j, status, claimed, runs)
			}
			sent += runs
			delete(received, mark)
		}
	}
	if len(received) > 0 {
		t.Errorf("the backends received what no acknowledged request asked for: %v", received)
	}
	if statuses[approval.Done] == 0 {
		t.Error("no request got through, so the run shows nothing")
	}
	t.Logf("seed %d, %d kills: %d steps sent, requests %v; %s", *crashSeed, *crashKills, sent, statuses, strings.TrimSpace(s.VerifyTrail()))
}
