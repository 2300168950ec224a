package ssh

import (
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// session is an open channel on which nothing has been started. It is built on
// the bare channel because ssh.Session does not tell a refused command from a
// lost one, and reports the exit only once the output has ended.
type session struct {
	ssh.Channel
	release func()
	// ended is closed with the channel, by either side or by a lost connection.
	ended chan struct{}

	mu       sync.Mutex
	exitCode *int
	signal   string
}

func (h *Hosts) session(ctx context.Context, route plan.SSHRoute) (*session, error) {
	host, err := h.find(route.Host)
	if err != nil {
		return nil, err
	}
	s, release, err := host.pool.open(ctx, endpoint{route.Address, route.HostKey}, openSession)
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return nil, known
	}
	if err != nil {
		return nil, fault.New(fault.Unreachable, "Nothing was sent to SSH host %s: %v.", route.Host, err)
	}
	s.release = release
	return s, nil
}

func openSession(client *ssh.Client) (*session, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return nil, errFull
	}
	if err != nil {
		return nil, err
	}
	s := &session{Channel: channel, ended: make(chan struct{})}
	go s.listen(requests)
	return s, nil
}

// listen notes how the process ended (RFC 4254, section 6.10).
func (s *session) listen(requests <-chan *ssh.Request) {
	defer close(s.ended)
	for request := range requests {
		var status struct{ Code uint32 }
		var death struct {
			Signal string
			Rest   []byte `ssh:"rest"`
		}
		s.mu.Lock()
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &status) == nil:
			s.exitCode = new(int(status.Code))
		case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &death) == nil:
			s.signal = printable(death.Signal)
		}
		s.mu.Unlock()
		_ = request.Reply(false, nil) // a lost connection ends the loop
	}
}

func (s *session) exit() (code *int, signal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exitCode, s.signal
}

// request sends a request whose one argument is a string.
func (s *session) request(name string, wantReply bool, argument string) (bool, error) {
	return s.SendRequest(name, wantReply, ssh.Marshal(struct{ Argument string }{argument}))
}

// errRefused means that the host did not start the command.
var errRefused = errors.New("refused")

// exec sends the command, and returns when the channel has closed.
func (s *session) exec(line string, stdin []byte, stdout, stderr io.Writer) error {
	started, err := s.request("exec", true, line)
	if err == nil && !started {
		return errRefused
	}
	// A command need not read its input, and a broken stream shows as a missing exit.
	go func() {
		_, _ = s.Write(stdin)
		_ = s.CloseWrite()
	}()
	var streams sync.WaitGroup
	streams.Go(func() { drain(stderr, s.Stderr()) })
	drain(stdout, s)
	streams.Wait()
	<-s.ended
	return nil
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func drain(to io.Writer, from io.Reader) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, _ = io.CopyBuffer(to, from, buffer[:])
}

// close never waits for the host. The session keeps its place on the connection
// until the host lets go of it, since it counts towards MaxSessions until then.
func (s *session) close() {
	select {
	case <-s.ended:
		s.release()
	default:
		go func() {
			s.Close()
			<-s.ended
			s.release()
		}()
	}
}
