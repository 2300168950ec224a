package mcpserver

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
)

// call is one tool call by a known agent.
type call struct {
	*mcp.CallToolRequest
	ctx   context.Context
	agent identity.Agent
	// until is when the call must be answered.
	until time.Time
}

// handle gives every outcome, errors too, the form of a reply.
func (s *Server) handle(serve func(*Server, call) (*mcp.CallToolResult, error)) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		agent, known := s.Directory.Agent(request.Extra.TokenInfo.UserID)
		if !known {
			return refusal(fault.New(fault.PolicyDenied, "This agent is no longer configured.")).result()
		}
		c := call{CallToolRequest: request, ctx: ctx, agent: agent, until: time.Now().Add(agent.Wait)}
		if round, genuine := s.roundOf(c); genuine {
			result, err = s.resume(c, round)
		} else {
			result, err = serve(s, c)
		}
		if err == nil || errors.Is(err, context.Canceled) {
			return result, err
		}
		return refusal(s.explain(err)).result()
	}
}

// explain returns what an agent may be told of an error, and logs what it may not.
func (s *Server) explain(err error) *fault.Error {
	if _, told := errors.AsType[*fault.Error](err); !told {
		s.Log.Error("internal error", "error", err)
	}
	return fault.From(err)
}

func (s *Server) callTool(c call) (*mcp.CallToolResult, error) {
	answer, err := s.Gate.Call(c.ctx, c.agent, c.Params.Name, c.Params.Arguments)
	switch {
	case err != nil:
		return nil, err
	case answer.Whole:
		return s.replyTo(answer).result()
	}
	return s.elicitAndAwait(c, answer)
}

// await holds the call until its request ends or its time is up, and passes on each piece of news.
func (s *Server) await(c call, id string, repeat bool, news func(*approval.Request)) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	// The SDK lets a legacy call outlive its connection. An outcome that it then
	// got would count as delivered, and a late repeat would run again.
	connection := connectionOf(c.CallToolRequest)
	if err := connection.Err(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(connection, cancel)()
	defer context.AfterFunc(s.released, cancel)()

	r, err := s.Gate.Wait(ctx, c.agent, id, c.until, news)
	if errors.Is(err, context.Canceled) && c.ctx.Err() == nil && connection.Err() == nil {
		r, err = s.Gate.Wait(c.ctx, c.agent, id, time.Now(), func(*approval.Request) {})
	}
	switch {
	case errors.Is(err, context.Canceled):
		return nil, err
	case err != nil:
		return s.lostSightOf(id, err).result()
	}
	return s.replyTo(gate.Answer{Request: r, Repeat: repeat}).result()
}

// lostSightOf is the reply to a call that failed although its request lives
// on, so that the usual advice to call again would mislead.
func (s *Server) lostSightOf(id string, err error) reply {
	out := refusal(s.explain(err).Fix("The request may still run. Call wait_request with this request_id; do not repeat the call."))
	out.RequestID = id
	return out
}
