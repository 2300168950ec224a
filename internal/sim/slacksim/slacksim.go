// Package slacksim is a simulated Slack workspace with one app, for slack-go's
// client and its Socket Mode client to talk to. It follows Slack's published
// types and references and has not been compared with the real service. Where
// those leave doubt it refuses, as it does any block that it does not know.
package slacksim

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"interlock/internal/config"
)

// The workspace's fixed identities.
const (
	BotToken  = "xoxb-simulated-bot-token"
	AppToken  = "xapp-simulated-app-token"
	TeamID    = "T0000000001"
	AppID     = "A0000000001"
	BotID     = "B0000000001"
	BotUserID = "U0000000BOT"
	// DefaultChannel exists from the start, with the bot and everyone else in it.
	DefaultChannel = "C0000000001"
)

// Channel is a conversation. Given only an ID, it is public, and the bot and
// every user are in it.
type Channel struct {
	ID, Name string
	Private  bool
	Archived bool
	// External says that it is shared with another organization.
	External bool
	// BotAbsent says that the bot has not been invited.
	BotAbsent bool
	// Members are the users in it; nil is everyone.
	Members []string
}

// Server is a running simulation. Its methods are safe for concurrent use.
type Server struct {
	address string
	http    *http.Server

	mu sync.Mutex
	// changed is closed and replaced whenever the state changes.
	changed chan struct{}
	closed  bool
	serial  int
	skew    time.Duration
	lastTS  int64

	scopes   []string
	channels map[string]Channel
	teams    map[string]string
	messages []Message
	modals   []Modal
	triggers map[string]*trigger

	tickets     map[string]bool
	connections []*connection
	turn        int
	acks        map[string]chan acknowledgement

	faults
}

// Start serves a new workspace on a free loopback port.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the simulated Slack: %w", err)
	}
	s := &Server{
		address:  listener.Addr().String(),
		changed:  make(chan struct{}),
		scopes:   []string{"chat:write", "channels:read", "channels:history", "groups:read", "groups:history", "commands"},
		channels: map[string]Channel{DefaultChannel: {ID: DefaultChannel, Name: "approvals"}},
		teams:    map[string]string{},
		triggers: map[string]*trigger{},
		tickets:  map[string]bool{},
		acks:     map[string]chan acknowledgement{},
		faults:   newFaults(),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveMethod)
	mux.HandleFunc("GET /link", s.serveSocket)
	s.http = &http.Server{Handler: mux}
	go s.http.Serve(listener) //nolint:errcheck // It ends with Close.
	return s, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() {
	s.http.Close()
	defer s.change()()
	s.closed = true
	s.dropConnections()
}

// Config returns settings that reach this workspace and its [DefaultChannel].
func (s *Server) Config() config.Slack {
	return config.Slack{BotToken: BotToken, AppToken: AppToken, Channel: DefaultChannel, APIURL: "http://" + s.address + "/api/"}
}

// SetChannel adds a channel, or replaces the one with its ID.
func (s *Server) SetChannel(c Channel) {
	defer s.change()()
	s.channels[c.ID] = c
}

// SetScopes replaces the bot's scopes. At first it has all that the simulated methods need.
func (s *Server) SetScopes(scopes ...string) {
	defer s.change()()
	s.scopes = slices.Clone(scopes)
}

// SetTeam makes a user a member of another workspace. Any other ID is a user of [TeamID].
func (s *Server) SetTeam(user, team string) {
	defer s.change()()
	s.teams[user] = team
}

// Advance moves Slack's clock forward, which ages triggers and rate limits.
func (s *Server) Advance(d time.Duration) {
	defer s.change()()
	s.skew += d
}

// Wait blocks until done reports true, asking it again after each change of
// state. done may call the server's methods that only read.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for Slack: %w (refused calls: %v)", ctx.Err(), s.Refusals())
		}
	}
}

// change locks the state, and returns a function that unlocks it and wakes those who wait.
func (s *Server) change() (done func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew) }

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%010d", prefix, s.serial)
}

// newTS returns a message timestamp that is later than all before it.
func (s *Server) newTS() string {
	now := max(s.now().UnixMicro(), s.lastTS+1)
	s.lastTS = now
	return fmt.Sprintf("%d.%06d", now/1e6, now%1e6)
}
