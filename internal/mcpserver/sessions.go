package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mostSessions is how many legacy sessions one agent may hold.
const mostSessions = 1024

// sessions bounds each agent's legacy sessions. Many clients never end theirs,
// so a new one takes the place of the one that has been idle longest, whose
// client, if it is still there, starts another.
type sessions struct {
	mu      sync.Mutex
	byAgent map[string]map[*mcp.ServerSession]*usage
	// clock counts finished calls, which puts them in order.
	clock uint64
}

type usage struct {
	calls int
	last  uint64
}

func (s *sessions) bound(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		session := request.GetSession().(*mcp.ServerSession)
		if session.ID() == "" {
			return next(ctx, method, request)
		}
		use, err := s.enter(request.GetExtra().TokenInfo.UserID, session)
		if err != nil {
			return nil, err
		}
		defer s.leave(use)
		return next(ctx, method, request)
	}
}

func (s *sessions) enter(agent string, session *mcp.ServerSession) (*usage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.byAgent[agent]
	if held == nil {
		held = map[*mcp.ServerSession]*usage{}
		s.byAgent[agent] = held
	}
	if held[session] == nil {
		if len(held) >= mostSessions && !evictOne(held) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("This agent has %d busy sessions, which is its limit.", mostSessions)}
		}
		held[session] = new(usage)
		go func() {
			_ = session.Wait() // however it ended
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(held, session)
		}()
	}
	held[session].calls++
	return held[session], nil
}

func (s *sessions) leave(use *usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	use.calls, use.last = use.calls-1, s.clock
}

func evictOne(held map[*mcp.ServerSession]*usage) bool {
	var idlest *mcp.ServerSession
	for session, use := range held {
		if use.calls == 0 && (idlest == nil || use.last < held[idlest].last) {
			idlest = session
		}
	}
	if idlest == nil {
		return false
	}
	delete(held, idlest)
	go idlest.Close() // it would wait for a call that has just arrived, and that call for the lock
	return true
}
