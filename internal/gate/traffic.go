package gate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"interlock/internal/fault"
	"interlock/internal/identity"
)

// This file keeps one agent from using up what all share. Its refusals are not
// recorded, or they would protect nothing.

const (
	// workingCalls is how many of an agent's calls are worked on at once. Two
	// lanes of them fit in one commit, with room for everyone else.
	workingCalls = 64
	// A call with more than largeArguments bytes, such as a long change, makes
	// a commit slow for everyone, so fewer of those are worked on.
	largeArguments    = 4 << 10
	workingLargeCalls = 4
	// heldCalls is how many calls a lane holds, those that await their turn included.
	heldCalls = 512
	// maxRunning is how many requests an agent may have running that nobody was asked about.
	maxRunning = 256
	// leastPatience is how long a turn, planning and a read may take, however short an agent's wait is.
	leastPatience = 30 * time.Second
)

// traffic is what one agent has under way in this process. A call that merely
// waits for a request takes no part.
type traffic struct {
	// Calls to a backend that hangs fill their lane, and must not keep the agent
	// from collecting or withdrawing its requests in another.
	toolCalls, largeCalls, requestCalls lane
	// creating is taken before [Gate.creating], so that agents take turns at that.
	creating chan struct{}
	running  atomic.Int64

	mu      sync.Mutex
	limiter *rate.Limiter
}

// lane is a bounded queue, of which the front is worked on.
type lane struct{ places, turns chan struct{} }

func newLane(working int) lane {
	return lane{places: make(chan struct{}, heldCalls), turns: make(chan struct{}, working)}
}

func (g *Gate) trafficOf(agent identity.Agent) *traffic {
	known, ok := g.traffic.Load(agent.Name)
	if !ok {
		known, _ = g.traffic.LoadOrStore(agent.Name, &traffic{
			toolCalls: newLane(workingCalls), largeCalls: newLane(workingLargeCalls), requestCalls: newLane(workingCalls),
			creating: make(chan struct{}, 1),
		})
	}
	return known.(*traffic)
}

// inTurn does the work of a call about an agent's own requests.
func (g *Gate) inTurn(agent identity.Agent, work func() error) error {
	t := g.trafficOf(agent)
	return t.serve(context.Background(), agent, t.requestCalls, func(context.Context) error { return work() })
}

// serve does a call's work once it is that call's turn, or refuses it.
func (t *traffic) serve(ctx context.Context, agent identity.Agent, l lane, work func(context.Context) error) error {
	if !t.allows(rate.Limit(agent.CallsPerSecond)) {
		return fault.New(fault.LimitExceeded, "This agent may make %g calls a second.", agent.CallsPerSecond).Fix("Slow down, and call again.")
	}
	select {
	case l.places <- struct{}{}:
		defer func() { <-l.places }()
	default:
		return fault.New(fault.LimitExceeded, "This agent already has %d calls in flight, which is its limit.", heldCalls).Fix(slowDown)
	}
	ctx, cancel := context.WithTimeout(ctx, max(agent.Wait, leastPatience))
	defer cancel()
	if !take(ctx, l.turns) {
		return fault.New(fault.LimitExceeded, "This agent has %d slow calls in flight, and this one did not get its turn.", cap(l.turns)).Fix(slowDown)
	}
	defer func() { <-l.turns }()
	return work(ctx)
}

const slowDown = "Let some of them end, and call again."

// allows counts a call against the agent's rate, which a reload may have changed.
func (t *traffic) allows(limit rate.Limit) bool {
	if limit == 0 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.limiter == nil || t.limiter.Limit() != limit {
		t.limiter = rate.NewLimiter(limit, max(1, int(min(limit, 1e9))))
	}
	return t.limiter.Allow()
}

// take reports whether it got a place in a semaphore before ctx ended.
func take(ctx context.Context, semaphore chan<- struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
