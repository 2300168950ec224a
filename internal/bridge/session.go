package bridge

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
)

// sessionID is what each message of a legacy session carries. It is zero where there is none.
type sessionID struct{ id, version string }

// session is a legacy client's session with the daemon, which forgets it when
// it restarts or when the session idles. The client never learns of that.
type session struct {
	live atomic.Pointer[sessionID]
	// opening guards greeting, and makes calls that lost the session share the next one.
	opening sync.Mutex
	// greeting is the client's initialize.
	greeting *call
}

func (s *session) current() sessionID {
	if live := s.live.Load(); live != nil {
		return *live
	}
	return sessionID{}
}

func (s *session) lose(lost sessionID) {
	if live := s.live.Load(); live != nil && *live == lost {
		s.live.CompareAndSwap(live, nil)
	}
}

// beginSession relays the client's initialize.
func (b *bridge) beginSession(ctx context.Context, greeting *call) (message, error) {
	b.session.opening.Lock()
	defer b.session.opening.Unlock()
	response, in, err := b.greet(ctx, greeting)
	if err == nil && response.Error == nil {
		b.session.greeting = greeting
		b.session.live.Store(&in)
	}
	return response, err
}

// liveSession returns the session, after opening it anew if it was lost.
func (b *bridge) liveSession(ctx context.Context) (sessionID, error) {
	b.session.opening.Lock()
	defer b.session.opening.Unlock()
	if b.session.live.Load() != nil || b.session.greeting == nil {
		return b.session.current(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, in, err := b.greet(ctx, b.session.greeting)
	switch {
	case errors.Is(err, errCutOff):
		return sessionID{}, errors.Join(errUndelivered, err)
	case err != nil:
		return sessionID{}, err
	case response.Error != nil:
		return sessionID{}, fmt.Errorf("the daemon refused a new session: %w", response.Error)
	}
	b.tell(ctx, in, message{Version: jsonRPC, Method: initialized})
	b.session.live.Store(&in)
	return in, nil
}

func (b *bridge) greet(ctx context.Context, greeting *call) (message, sessionID, error) {
	response, header, err := b.exchange(ctx, sessionID{}, greeting, func(message) {})
	var result struct {
		Version string `json:"protocolVersion"`
	}
	_ = json.Unmarshal(response.Result, &result) // a refusal has no result
	return response, sessionID{id: header.Get(sessionHeader), version: result.Version}, err
}

// tell sends a notification or a response, once. Outside its session it means nothing.
func (b *bridge) tell(ctx context.Context, in sessionID, m message) {
	b.sendBriefly(ctx, http.MethodPost, in, encode(m))
}

func (b *bridge) endSession() {
	b.sendBriefly(context.Background(), http.MethodDelete, b.session.current(), nil)
}

func (b *bridge) sendBriefly(ctx context.Context, method string, in sessionID, body []byte) {
	if in.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*briefly)
	defer cancel()
	response, err := b.send(ctx, method, in.header(), body)
	if err != nil {
		b.Log.Warn("a message did not reach the daemon", "error", err)
		return
	}
	response.Body.Close()
}
