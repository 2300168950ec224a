package ssh

import (
	"context"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"interlock/internal/clip"
	"interlock/internal/fault"
	"interlock/internal/plan"
)

const (
	// MaxLine is the longest command. Linux passes no longer argument to a shell.
	MaxLine = 128<<10 - 1
	// grace is how long a command has to end after each signal.
	grace = time.Second
)

// Command is one line for a host's shell.
type Command struct {
	Line    string
	Stdin   []byte
	Timeout time.Duration
}

// Run sends a command at most once, and waits for it to end. An exit code other
// than zero is no error. With the codes timeout and outcome_unknown it also
// returns what had been printed; after any other error, nothing ran.
func (h *Hosts) Run(ctx context.Context, route plan.SSHRoute, command Command) (*plan.Output, error) {
	var streams clip.Streams
	end, err := h.run(ctx, route, command, &streams.Stdout, &streams.Stderr)
	if end == nil {
		return nil, err
	}
	output := streams.Output()
	output.ExitCode, output.Signal, output.MayBeRunning = end.code, end.signal, end.mayBeRunning
	return output, err
}

// ending is what is known of the end of a command that was sent.
type ending struct {
	code         *int
	signal       string
	mayBeRunning bool
}

// run may go on writing to stdout and stderr if the command may be running.
func (h *Hosts) run(ctx context.Context, route plan.SSHRoute, command Command, stdout, stderr io.Writer) (*ending, error) {
	s, err := h.session(ctx, route)
	if err != nil {
		return nil, err
	}
	defer s.close()
	closed := make(chan error, 1)
	go func() { closed <- s.exec(command.Line, command.Stdin, stdout, stderr) }()

	select {
	case err := <-closed:
		if err != nil {
			return nil, fault.New(fault.BackendError, "SSH host %s refused to start the command.", route.Host)
		}
		if code, signal := s.exit(); code != nil || signal != "" {
			return &ending{code: code, signal: signal}, nil
		}
		return &ending{mayBeRunning: true}, fault.New(fault.OutcomeUnknown, "The connection to SSH host %s was lost after the command was sent.", route.Host)
	case <-ctx.Done():
		return &ending{mayBeRunning: true}, fault.New(fault.OutcomeUnknown, "Interlock stopped waiting for the command on SSH host %s.", route.Host)
	case <-time.After(command.Timeout):
	}
	if code, _ := s.exit(); code != nil {
		// The command ended in time, and left a process behind that holds its output open.
		return &ending{code: code, mayBeRunning: true}, nil
	}
	stopped := s.stop(closed)
	_, signal := s.exit()
	return &ending{signal: signal, mayBeRunning: !stopped}, TimedOut(command.Timeout, stopped)
}

// stop signals the process, and reports whether it was seen to end.
func (s *session) stop(closed <-chan error) bool {
	for _, signal := range []ssh.Signal{ssh.SIGTERM, ssh.SIGKILL} {
		go func() { _, _ = s.request("signal", false, string(signal)) }() // a host may ignore it, or be gone
		select {
		case refused := <-closed:
			code, signal := s.exit()
			return refused != nil || code != nil || signal != ""
		case <-time.After(grace):
		}
	}
	return false
}

// TimedOut is the error for a command that outlasted its limit.
func TimedOut(limit time.Duration, stopped bool) error {
	if stopped {
		return fault.New(fault.Timeout, "The command did not end within %s, and was stopped.", limit).
			Fix("Read what it printed. If it needs longer, raise timeout_seconds.")
	}
	return fault.New(fault.Timeout, "The command did not end within %s, and may still be running.", limit)
}

// printable makes a host's words fit for a message: one short line of valid UTF-8.
func printable(text string) string {
	const longest = 300
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), longest)], "")), " ")
}
