package ssh

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"interlock/internal/fault"
)

const (
	connectTimeout = 15 * time.Second
	// greetings is how often a host that hangs up at once is tried. Past
	// MaxStartups, sshd does that at random.
	greetings = 4
)

// dial connects to an endpoint and logs in.
func (h *host) dial(ctx context.Context, to endpoint) (*ssh.Client, error) {
	check, algorithms, err := h.hostKeyCheck(to)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return h.handshake(ctx, to.address, ssh.ClientConfig{
		User:              h.User,
		Auth:              h.credentials.methods(ctx),
		HostKeyCallback:   check,
		HostKeyAlgorithms: algorithms,
	})
}

func (h *host) handshake(ctx context.Context, address string, settings ssh.ClientConfig) (*ssh.Client, error) {
	var verified atomic.Bool
	check := settings.HostKeyCallback
	settings.HostKeyCallback = func(name string, remote net.Addr, key ssh.PublicKey) error {
		err := check(name, remote, key)
		verified.Store(err == nil)
		return err
	}
	for attempt := 1; ; attempt++ {
		client, err := h.connect(ctx, address, &settings)
		if err == nil {
			return client, nil
		}
		if verified.Load() || !hungUp(err) || attempt == greetings || ctx.Err() != nil {
			return nil, h.explain(ctx, address, verified.Load(), err)
		}
		time.Sleep(time.Duration(attempt) * (50*time.Millisecond + rand.N(100*time.Millisecond)))
	}
}

func (h *host) connect(ctx context.Context, address string, settings *ssh.ClientConfig) (*ssh.Client, error) {
	transport, err := h.transport(ctx, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { transport.Close() })()
	conn, channels, requests, err := ssh.NewClientConn(transport, address, settings)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// transport reaches an address, through the jump host if there is one.
func (h *host) transport(ctx context.Context, address string) (net.Conn, error) {
	if h.jump == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	to, err := h.jump.endpoint()
	if err != nil {
		return nil, err
	}
	conn, release, err := h.jump.pool.open(ctx, to, func(client *ssh.Client) (net.Conn, error) {
		return client.Dial("tcp", address)
	})
	if err != nil {
		return nil, err
	}
	return &tunnel{conn, sync.OnceFunc(release)}, nil
}

// tunnel holds a place on the jump host's connection until it is closed.
type tunnel struct {
	net.Conn
	release func()
}

func (t *tunnel) Close() error {
	defer t.release()
	return t.Conn.Close()
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// explain names the cause of a failed login.
func (h *host) explain(ctx context.Context, address string, verified bool, err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case ok && mismatch.What == "host key":
		return fault.New(fault.HostKeyUnknown, "SSH host %s at %s has no key of a type that known_hosts_file lists for it.", h.name, address)
	case ctx.Err() != nil:
		return fault.New(fault.Unreachable, "SSH host %s at %s did not answer in time.", h.name, address)
	case verified && !hungUp(err):
		return fault.New(fault.BackendAuth, "SSH host %s refused the login of %s: %v.", h.name, h.User, err)
	default:
		return fault.New(fault.Unreachable, "SSH host %s at %s cannot be reached: %v.", h.name, address, err)
	}
}
