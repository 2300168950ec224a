package gate

import (
	"context"
	"sync"
)

// crew keeps count of the requests that this process is running, so that each
// has one goroutine at most, and so that a shutdown can wait for them.
type crew struct {
	// ctx is that of all work, which belongs to no caller.
	ctx     context.Context
	abandon context.CancelFunc
	working sync.WaitGroup

	mu       sync.Mutex
	draining bool
	progress map[string]string // by request
}

func newCrew() *crew {
	ctx, cancel := context.WithCancel(context.Background())
	return &crew{ctx: ctx, abandon: cancel, progress: map[string]string{}}
}

// enlist reports whether the caller may run the request. If so, it must call dismiss.
func (c *crew) enlist(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.progress[id]; taken || c.draining {
		return false
	}
	c.progress[id] = ""
	c.working.Add(1)
	return true
}

func (c *crew) dismiss(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.progress, id)
	c.working.Done()
}

func (c *crew) has(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, taken := c.progress[id]
	return taken
}

func (c *crew) report(id, progress string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress[id] = progress
}

func (c *crew) isDraining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.draining
}

// Progress returns the latest word from a request's running task, if this replica follows it.
func (g *Gate) Progress(id string) string {
	g.crew.mu.Lock()
	defer g.crew.mu.Unlock()
	return g.crew.progress[id]
}

// Drain starts no more steps, and waits for those that are running until ctx
// ends. A task that outlasts it is followed again after the next start.
func (g *Gate) Drain(ctx context.Context) {
	g.crew.mu.Lock()
	g.crew.draining = true
	g.crew.mu.Unlock()
	defer g.crew.abandon()
	defer context.AfterFunc(ctx, g.crew.abandon)()
	g.crew.working.Wait()
}
