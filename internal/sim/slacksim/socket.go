package slacksim

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxConnections = 10
	pingInterval   = 5 * time.Second
	// ackTimeout is how long Slack waits before it shows the user an error.
	ackTimeout = 3 * time.Second
	// maxAckBytes is the size from which Slack drops a reply without a word.
	maxAckBytes = 20 << 10
)

// The ways in which a click or a submission gets lost. Neither is sent again.
var (
	ErrNotConnected    = errors.New("the app has no Socket Mode connection")
	ErrNotAcknowledged = errors.New("the app did not acknowledge within 3 seconds")
)

// connection is one websocket. Messages are written to it with the server locked.
type connection struct{ *websocket.Conn }

type acknowledgement struct {
	EnvelopeID string         `json:"envelope_id"`
	Payload    jsontext.Value `json:"payload"`
}

// Connections counts the open Socket Mode connections.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections)
}

// WaitConnections waits until at least n connections are open.
func (s *Server) WaitConnections(ctx context.Context, n int) error {
	return s.Wait(ctx, func() bool { return s.Connections() >= n })
}

// Disconnect ends every connection with a reason, such as "refresh_requested".
func (s *Server) Disconnect(reason string) {
	defer s.change()()
	for _, c := range s.connections {
		c.send(object{"type": "disconnect", "reason": reason, "debug_info": object{"host": "simulated"}})
	}
	s.dropConnections()
}

func (s *Server) dropConnections() {
	for _, c := range s.connections {
		c.Close()
	}
	s.connections = nil
}

func (s *Server) openConnection(call) (object, *Refusal) {
	ticket := s.newID("ticket-")
	s.tickets[ticket] = true
	return object{"url": "ws://" + s.address + "/link?app_id=" + AppID + "&ticket=" + ticket}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	c := s.accept(w, r)
	if c == nil {
		return
	}
	go c.ping(r.Context())
	for {
		_, message, err := c.ReadMessage()
		if err != nil {
			break
		}
		s.acknowledge(message)
	}
	c.Close()
	defer s.change()()
	s.connections = slices.DeleteFunc(s.connections, func(open *connection) bool { return open == c })
}

// accept spends a ticket and greets the new connection, or answers with an error and returns nil.
func (s *Server) accept(w http.ResponseWriter, r *http.Request) *connection {
	defer s.change()()
	ticket := r.FormValue("ticket")
	switch {
	case s.down || s.closed:
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
		return nil
	case !s.tickets[ticket]:
		http.Error(w, "the ticket is unknown or spent", http.StatusUnauthorized)
		return nil
	case len(s.connections) == maxConnections:
		s.refusals = append(s.refusals, Refusal{Method: "socket", Code: "too_many_websockets"})
		http.Error(w, "too many websockets", http.StatusTooManyRequests)
		return nil
	}
	delete(s.tickets, ticket)

	// Clients name Slack's own host as their origin.
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil
	}
	c := &connection{socket}
	s.connections = append(s.connections, c)
	c.send(object{
		"type": "hello", "num_connections": len(s.connections), "connection_info": object{"app_id": AppID},
		"debug_info": object{"host": "simulated", "build_number": 1, "approximate_connection_time": 18060},
	})
	return c
}

// send closes a connection that cannot be written to, which its reader then notices.
func (c *connection) send(message object) {
	if c.SetWriteDeadline(time.Now().Add(ackTimeout)) != nil || c.WriteMessage(websocket.TextMessage, encode(message)) != nil {
		c.Close()
	}
}

func (c *connection) ping(ctx context.Context) {
	for c.WriteControl(websocket.PingMessage, []byte("ping"), time.Now().Add(ackTimeout)) == nil {
		select {
		case <-time.After(pingInterval):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) acknowledge(message []byte) {
	defer s.change()()
	var ack acknowledgement
	if len(message) >= maxAckBytes || json.Unmarshal(message, &ack) != nil || ack.EnvelopeID == "" {
		s.refusals = append(s.refusals, Refusal{Method: "socket", Code: "invalid_acknowledgement"})
	} else if waiting, ok := s.acks[ack.EnvelopeID]; ok {
		delete(s.acks, ack.EnvelopeID)
		waiting <- ack
	}
}

// deliver sends an interaction down one connection, taking them in turn, and
// returns the payload of its acknowledgement.
func (s *Server) deliver(ctx context.Context, kind string, payload object) (jsontext.Value, error) {
	acknowledged := make(chan acknowledgement, 1)
	if !s.sendEnvelope(kind, payload, acknowledged) {
		return nil, ErrNotConnected
	}
	select {
	case ack := <-acknowledged:
		return ack.Payload, nil
	case <-time.After(ackTimeout):
		return nil, ErrNotAcknowledged
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Server) sendEnvelope(kind string, payload object, acknowledged chan acknowledgement) bool {
	defer s.change()()
	if len(s.connections) == 0 {
		return false
	}
	envelope := s.newID("envelope-")
	s.acks[envelope] = acknowledged
	s.turn++
	s.connections[s.turn%len(s.connections)].send(object{
		"type": kind, "envelope_id": envelope, "payload": payload,
		"accepts_response_payload": payload["type"] != "block_actions",
	})
	return true
}
