package mcpserver

import (
	"context"
	"crypto/subtle"
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/gate"
)

// questionKey names the one elicitation among a stateless call's input requests.
const questionKey = "approval"

// round is one question to a client, and the call that it interrupts.
type round struct {
	id      string
	purpose purpose
	repeat  bool
}

// elicitAndAwait tells the client's user of a pending request, once, and then
// waits. Whatever the client does with the question, the request stays pending
// unless a rule lets the client confirm.
func (s *Server) elicitAndAwait(c call, answer gate.Answer) (*mcp.CallToolResult, error) {
	q := s.questionFor(c, answer.Request)
	if q == nil || !s.Gate.Elicit(c.agent, answer.ID) {
		return s.await(c, answer.ID, answer.Repeat, s.progress(c))
	}
	r := round{id: answer.ID, purpose: q.purpose, repeat: answer.Repeat}
	if c.ProtocolVersion() >= statelessSince {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: q.ElicitParams}, RequestState: s.stateOf(c, r)}, nil
	}
	return s.askWhileWaiting(c, r, q.ElicitParams)
}

// withdrawalTime lets the notice that withdraws a question leave before the
// reply closes the stream. The SDK sends it from a goroutine of its own.
const withdrawalTime = 20 * time.Millisecond

// askWhileWaiting asks a legacy client during the call, which never waits for
// the answer. The question is withdrawn once it is moot.
func (s *Server) askWhileWaiting(c call, r round, params *mcp.ElicitParams) (*mcp.CallToolResult, error) {
	if r.purpose == toOpenPage {
		params.ElicitationID = r.id
	}
	ctx, withdraw := context.WithCancel(c.ctx)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer withdraw()
	asking.Go(func() {
		if response, err := c.Session.Elicit(ctx, params); err == nil {
			s.hear(c, r, response)
		} else if ctx.Err() != nil {
			time.Sleep(withdrawalTime)
		}
	})
	decided := sync.OnceFunc(func() {
		if withdraw(); r.purpose == toOpenPage {
			_ = c.Session.NotifyElicitationComplete(c.ctx, &mcp.ElicitationCompleteParams{ElicitationID: r.id}) // optional in the protocol
		}
	})
	progress := s.progress(c)
	result, err := s.await(c, r.id, r.repeat, func(request *approval.Request) {
		if request.Status != approval.Pending {
			decided()
		}
		progress(request)
	})
	if request, err := s.Gate.Request(r.id); err == nil && request.Status != approval.Pending {
		decided()
	}
	return result, err
}

// resume takes the answer that a stateless client has come back with, and waits.
func (s *Server) resume(c call, r round) (*mcp.CallToolResult, error) {
	response, _ := c.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	s.hear(c, r, response)
	if _, err := s.Gate.Attend(c.agent, c.Params.Name, r.id); err != nil {
		return s.lostSightOf(r.id, err).result()
	}
	return s.await(c, r.id, r.repeat, s.progress(c))
}

func (s *Server) hear(c call, r round, response *mcp.ElicitResult) {
	if err := s.Gate.Hear(c.agent, r.id, r.purpose.read(response)); err != nil {
		s.Log.Warn("a client's answer was lost", "request", r.id, "error", err)
	}
}

// stateOf returns what a stateless client must hand back with its answer. Only
// a holder of the key can make it, and it fits only this agent's very call.
// The gate hears one answer for each request, so a replay changes nothing.
func (s *Server) stateOf(c call, r round) string {
	arguments := c.Params.Arguments.Clone()
	_ = arguments.Canonicalize(jsontext.CanonicalizeRawInts(false)) // a question is never asked about arguments that fail this
	fields := fmt.Sprintf("%s.%s.%t", r.id, r.purpose, r.repeat)
	return fields + "." + s.Key.Fingerprint("elicitation", c.agent.Name, c.Params.Name, string(arguments), fields)
}

// roundOf returns the round that a call continues. State that is not genuine is ignored.
func (s *Server) roundOf(c call) (r round, genuine bool) {
	state := c.Params.RequestState
	if state == "" {
		return round{}, false
	}
	fields := strings.SplitN(state, ".", 4)
	if len(fields) < 4 {
		return round{}, false
	}
	r = round{id: fields[0], purpose: purpose(fields[1]), repeat: fields[2] == "true"}
	return r, subtle.ConstantTimeCompare([]byte(state), []byte(s.stateOf(c, r))) == 1
}
