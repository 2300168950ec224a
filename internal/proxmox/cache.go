package proxmox

import (
	"context"
	"sync"
	"time"
)

// cache holds one value, and lets all who want it share one load.
type cache[T any] struct {
	mu      sync.Mutex
	current *load[T]
}

type load[T any] struct {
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
	l := c.current
	if l == nil || !l.usable() {
		l = &load[T]{done: make(chan struct{})}
		c.current = l
		go func() {
			defer close(l.done)
			l.value, l.err = fetch(context.WithoutCancel(ctx)) // others may be waiting too
			l.expires = time.Now().Add(lifetime)
		}()
	}
	c.mu.Unlock()
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// drop makes the next get load anew, even if a load is under way.
func (c *cache[T]) drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = nil
}
