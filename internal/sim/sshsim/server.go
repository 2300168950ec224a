// Package sshsim is a simulated SSH host for the demo and for tests. It speaks
// real SSH and SFTP on loopback, and runs nothing: commands get canned answers,
// and files live in memory.
package sshsim

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"interlock/internal/config"
)

// Command is one command that the host received.
type Command struct {
	Line  string
	Stdin []byte
}

// Reply is a command's answer.
type Reply struct {
	Stdout, Stderr string
	ExitCode       int
	// Signal, such as "KILL", is reported instead of the exit code.
	Signal string
	// Drop cuts the connection instead of reporting an exit.
	Drop bool
}

// Handler answers a command. Its context ends when the client signals the
// command or goes away.
type Handler func(context.Context, Command) Reply

// Server is a running host.
type Server struct {
	name  string
	host  config.Host
	files *files
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex
	handler  Handler
	commands []Command
}

// Start starts a host with that host name. It writes the client's key and a
// known_hosts file into dir, which several hosts may share.
func Start(dir, name string) (*Server, error) {
	hostKey, _, errHost := newKey()
	clientKey, clientPEM, errClient := newKey()
	if err := errors.Join(errHost, errClient); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{name: name, files: newFiles(name), host: config.Host{
		Address:        listener.Addr().String(),
		User:           "root",
		KeyFile:        filepath.Join(dir, name+".key"),
		KnownHostsFile: filepath.Join(dir, name+".known_hosts"),
		Shell:          config.ShellPOSIX,
	}}
	s.handler = s.Answer
	known := knownhosts.Line([]string{s.host.Address}, hostKey.PublicKey()) + "\n"
	if err := errors.Join(os.WriteFile(s.host.KeyFile, clientPEM, 0o600), os.WriteFile(s.host.KnownHostsFile, []byte(known), 0o600)); err != nil {
		listener.Close()
		return nil, err
	}
	settings := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), clientKey.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	settings.AddHostKey(hostKey)

	ctx, stop := context.WithCancel(context.Background())
	s.stop = func() {
		listener.Close()
		stop()
	}
	s.tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.tasks.Go(func() { s.serve(ctx, conn, settings) })
		}
	})
	return s, nil
}

func newKey() (ssh.Signer, []byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	return signer, pem.EncodeToMemory(block), err
}

// Host is the configuration that reaches this host.
func (s *Server) Host() config.Host { return s.host }

// Handle replaces [Server.Answer] as what answers commands.
func (s *Server) Handle(handler Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// Commands lists the commands received so far, answered or not.
func (s *Server) Commands() []Command {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Close stops the host, and waits for its handlers.
func (s *Server) Close() {
	s.stop()
	s.tasks.Wait()
}

func (s *Server) serve(ctx context.Context, transport net.Conn, settings *ssh.ServerConfig) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { transport.Close() })
	_, channels, requests, err := ssh.NewServerConn(transport, settings)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if offered.ChannelType() != "session" {
			_ = offered.Reject(ssh.Prohibited, "only sessions are simulated")
		} else if channel, requests, err := offered.Accept(); err == nil {
			s.tasks.Go(func() { s.session(ctx, transport, channel, requests) })
		}
	}
}

// session ignores failed writes, here and below: they mean that the client has gone.
func (s *Server) session(ctx context.Context, transport net.Conn, channel ssh.Channel, requests <-chan *ssh.Request) {
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	for request := range requests {
		var payload struct{ Argument string }
		_ = ssh.Unmarshal(request.Payload, &payload)
		switch {
		case request.Type == "exec":
			index := s.record(payload.Argument)
			_ = request.Reply(true, nil)
			s.tasks.Go(func() { s.exec(ctx, transport, channel, index) })
		case request.Type == "subsystem" && payload.Argument == "sftp":
			_ = request.Reply(true, nil)
			s.tasks.Go(func() { s.files.serve(channel) })
		case request.Type == "signal":
			interrupt()
		default:
			_ = request.Reply(false, nil)
		}
	}
}

func (s *Server) record(line string) (index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands = append(s.commands, Command{Line: line})
	return len(s.commands) - 1
}

func (s *Server) exec(ctx context.Context, transport net.Conn, channel ssh.Channel, index int) {
	defer channel.Close()
	stdin, _ := io.ReadAll(channel)
	s.mu.Lock()
	s.commands[index].Stdin = stdin
	command, handler := s.commands[index], s.handler
	s.mu.Unlock()

	reply := handler(ctx, command)
	_, _ = io.WriteString(channel, reply.Stdout)
	_, _ = io.WriteString(channel.Stderr(), reply.Stderr)
	switch {
	case reply.Drop:
		transport.Close()
	case reply.Signal != "":
		_, _ = channel.SendRequest("exit-signal", false, ssh.Marshal(struct {
			Signal            string
			CoreDumped        bool
			Message, Language string
		}{Signal: reply.Signal}))
	default:
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(reply.ExitCode)}))
	}
}
