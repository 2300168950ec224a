package mcpserver

import (
	"context"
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
func (s *Server) handle(serve func(call) (*mcp.CallToolResult, error)) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		agent, known := s.Directory.Agent(request.Extra.TokenInfo.UserID)
		if !known {
			return refusal(fault.New(fault.PolicyDenied, "This agent is no longer configured.")).result()
		}
		result, err := serve(call{CallToolRequest: request, ctx: ctx, agent: agent, until: time.Now().Add(agent.Wait)})
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		return refusal(fault.From(err)).result()
	}
}

func (s *Server) callTool(c call) (*mcp.CallToolResult, error) {
	if id, resumed := s.resume(c); resumed {
		return s.await(c, id, false)
	}
	answer, err := s.Gate.Call(c.ctx, c.agent, c.Params.Name, c.Params.Arguments)
	switch {
	case err != nil:
		return nil, err
	case answer.ID == "":
		return s.replyTo(answer).result()
	case answer.Repeat && answer.Status.Open():
		if _, err := s.Gate.Attend(c.agent, c.Params.Name, answer.ID); err != nil {
			return nil, err
		}
	}
	return s.elicitAndAwait(c, answer)
}

// await holds the call until its request ends or its time is up.
func (s *Server) await(c call, id string, repeat bool) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(s.released, cancel)()
	r, err := s.Gate.Wait(ctx, c.agent, id, c.until, s.progress(c))
	if err != nil && c.ctx.Err() == nil && s.released.Err() != nil {
		r, err = s.Gate.Wait(c.ctx, c.agent, id, time.Now(), func(*approval.Request) {})
	}
	if fault.Is(err, fault.StoreUnavailable) {
		// The request lives on, so the usual advice to call again would mislead.
		lost := refusal(fault.From(err).Fix("The request may still run. Call wait_request with its request_id."))
		lost.RequestID = id
		return lost.result()
	} else if err != nil {
		return nil, err
	}
	return s.replyTo(gate.Answer{Request: r, Repeat: repeat}).result()
}

// progress returns the function that tells a client how its request stands, if it asked to be told.
func (s *Server) progress(c call) func(*approval.Request) {
	token := c.Params.GetProgressToken()
	notices := 0.0
	return func(r *approval.Request) {
		if token == nil {
			return
		}
		notices++
		// A client that has gone is noticed through the call's context.
		_ = c.Session.NotifyProgress(c.ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: notices, Message: s.summary(r)})
	}
}
