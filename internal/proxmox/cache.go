package proxmox

import (
	"context"
	"sync"
	"time"
)

// cache holds one value, and lets all who want it share one load. Loads run one
// at a time, so a crowd that wants a fresh value costs two of them, not one each.
type cache[T any] struct {
	mu      sync.Mutex
	current *load[T]
	loading sync.Mutex
}

type load[T any] struct {
	begun   time.Time // guarded by cache.mu
	done    chan struct{}
	value   T
	err     error
	expires time.Time
}

func (l *load[T]) usable() bool {
	select {
	case <-l.done:
		return l.err == nil && time.Now().Before(l.expires)
	default:
		return true
	}
}

func (c *cache[T]) get(ctx context.Context, lifetime time.Duration, fetch func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	if c.current == nil || !c.current.usable() {
		c.current = &load[T]{done: make(chan struct{})}
		go c.run(context.WithoutCancel(ctx), c.current, lifetime, fetch) // others may be waiting too
	}
	l := c.current
	c.mu.Unlock()
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (c *cache[T]) run(ctx context.Context, l *load[T], lifetime time.Duration, fetch func(context.Context) (T, error)) {
	defer close(l.done)
	c.loading.Lock()
	defer c.loading.Unlock()
	c.mu.Lock()
	l.begun = time.Now()
	c.mu.Unlock()
	l.value, l.err = fetch(ctx)
	l.expires = time.Now().Add(lifetime)
}

// drop makes the next get use a load that begins after this call.
func (c *cache[T]) drop() { c.dropOlder(time.Now()) }

// dropOlder makes the next get use a load that began after a time.
func (c *cache[T]) dropOlder(than time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.current; l != nil && !l.begun.IsZero() && !l.begun.After(than) {
		c.current = nil
	}
}
