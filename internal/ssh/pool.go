package ssh

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"interlock/internal/fault"
)

const (
	// channelsPerConnection stays under sshd's default MaxSessions of 10, which
	// also counts sessions that have ended and are not yet cleared away.
	channelsPerConnection = 8
	// handshakesAtOnce stays under the default MaxStartups of 10.
	handshakesAtOnce = 4
	maxConnections   = 64

	// openTimeout is how long a connection may stay silent before another is tried.
	openTimeout = 5 * time.Second
	// A connection that misses a keepalive is dead. One without work is closed.
	keepalive   = 30 * time.Second
	idleTimeout = 10 * time.Minute
)

var (
	// errFull is a host's refusal to open one more session on a connection.
	errFull   = errors.New("it refused to open a session")
	errSilent = errors.New("it stopped answering")
)

// pool shares one host's connections.
type pool struct {
	life       context.Context
	dial       func(context.Context, endpoint) (*ssh.Client, error)
	handshakes chan struct{}

	mu          sync.Mutex
	connections []*connection
}

type connection struct {
	to endpoint
	// ready is closed once client or err is set.
	ready  chan struct{}
	client *ssh.Client
	err    error
	close  context.CancelFunc

	// The pool's mutex guards the rest.
	used, limit int
	lastUsed    time.Time
	retired     bool
}

func newPool(life context.Context, dial func(context.Context, endpoint) (*ssh.Client, error)) *pool {
	return &pool{life: life, dial: dial, handshakes: make(chan struct{}, handshakesAtOnce)}
}

// open opens a channel, which has no effect on the host and proves that the
// connection is alive. That makes it the one step that is safe to repeat on
// another connection. The caller must call release once.
func (p *pool) open[C io.Closer](ctx context.Context, to endpoint, start func(*ssh.Client) (C, error)) (channel C, release func(), err error) {
	const freshAttempts = 3
	for failures := 0; failures < freshAttempts; {
		c, reused, refused := p.acquire(ctx, to)
		if refused != nil {
			return channel, nil, refused
		}
		if channel, err = within(ctx, func() (C, error) { return start(c.client) }); err == nil {
			return channel, func() { p.release(c) }, nil
		}
		if _, forbidden := errors.AsType[*ssh.OpenChannelError](err); forbidden || ctx.Err() != nil {
			p.release(c)
			break
		}
		if errors.Is(err, errFull) && p.shrink(c) {
			continue
		}
		p.retire(c)
		p.release(c)
		if errors.Is(err, errSilent) {
			p.retireIdle() // whatever cut one off has cut them all off
		}
		if !reused {
			failures++
		}
	}
	return channel, nil, err
}

// within gives up on a call that cannot be interrupted, and closes what it may yet return.
func within[C io.Closer](ctx context.Context, start func() (C, error)) (none C, err error) {
	type opened struct {
		channel C
		err     error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, errSilent)
	defer cancel()
	result := make(chan opened)
	go func() {
		channel, err := start()
		select {
		case result <- opened{channel, err}:
		case <-ctx.Done():
			if err == nil {
				channel.Close()
			}
		}
	}()
	select {
	case r := <-result:
		return r.channel, r.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// acquire takes a place on a connection. Callers that arrive together share
// one handshake, and its failure.
func (p *pool) acquire(ctx context.Context, to endpoint) (c *connection, reused bool, err error) {
	if c, reused, err = p.reserve(to); err != nil {
		return nil, false, err
	}
	select {
	case <-c.ready:
		err = c.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		p.release(c)
	}
	return c, reused, err
}

func (p *pool) reserve(to endpoint) (c *connection, reused bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		if c.to == to && c.used < c.limit {
			c.used++
			return c, !c.lastUsed.IsZero(), nil
		}
	}
	if len(p.connections) == maxConnections {
		return nil, false, fault.New(fault.LimitExceeded, "Interlock already has %d connections for that SSH host.", maxConnections)
	}
	life, cancel := context.WithCancel(p.life)
	c = &connection{to: to, ready: make(chan struct{}), close: cancel, used: 1, limit: channelsPerConnection}
	p.connections = append(p.connections, c)
	go p.maintain(life, c)
	return c, false, nil
}

func (p *pool) release(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.used--
	c.lastUsed = time.Now()
	if c.retired && c.used == 0 {
		c.close()
	}
}

// shrink gives up a place that the host would not honour, unless it is the only one.
func (p *pool) shrink(c *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.used == 1 {
		return false
	}
	c.used--
	c.limit = c.used
	return true
}

func (p *pool) retire(c *connection) {
	p.retireIf(func(other *connection) bool { return other == c })
}

func (p *pool) retireIdle() {
	p.retireIf(func(c *connection) bool { return c.used == 0 })
}

// retireIf gives connections no more work. What runs on them may finish.
func (p *pool) retireIf(match func(*connection) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connections = slices.DeleteFunc(p.connections, func(c *connection) bool {
		if c.retired = match(c); c.retired && c.used == 0 {
			c.close()
		}
		return c.retired
	})
}

// maintain is a connection's life, from the handshake to its end.
func (p *pool) maintain(life context.Context, c *connection) {
	defer c.close()
	p.handshakes <- struct{}{}
	c.client, c.err = p.dial(life, c.to)
	<-p.handshakes
	if c.err != nil {
		p.retire(c)
		close(c.ready)
		return
	}
	close(c.ready)
	defer p.retire(c)
	context.AfterFunc(life, func() { c.client.Close() })
	go func() {
		_ = c.client.Wait() // whoever is using the connection reports its loss
		c.close()
	}()
	for {
		select {
		case <-life.Done():
			return
		case <-time.After(keepalive):
		}
		p.retireIf(func(c *connection) bool { return c.used == 0 && time.Since(c.lastUsed) > idleTimeout })
		silence := time.AfterFunc(keepalive, c.close)
		_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
		silence.Stop()
	}
}
