package mcpserver

import (
	"context"
	"crypto/subtle"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/gate"
)

// The names of the one elicitation, and of its form's fields.
const (
	questionKey  = "approval"
	reasonField  = "reason"
	confirmField = "confirm"
	yes          = "yes"
	maxReason    = 1000
)

// elicitAndAwait tells the client's user of a pending request, once, and then
// waits. Whatever the client does with the question, the request stays pending
// unless a rule lets the client confirm.
func (s *Server) elicitAndAwait(c call, answer gate.Answer) (*mcp.CallToolResult, error) {
	id := answer.ID
	question := s.question(c, answer.Request)
	if question == nil || !s.Gate.Elicit(c.agent, id) {
		return s.await(c, id, answer.Repeat)
	}
	if c.ProtocolVersion() >= statelessSince {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: question}, RequestState: s.state(c, id, question.Mode)}, nil
	}

	// A legacy client is asked during the call, which must not wait for it.
	if question.Mode == "url" {
		question.ElicitationID = id
	}
	ctx, cancel := context.WithCancel(c.ctx)
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		if response, err := c.Session.Elicit(ctx, question); err == nil {
			s.hear(c, id, question.Mode, response)
		}
	}()
	result, err := s.await(c, id, answer.Repeat)
	cancel()
	<-asked
	if r, _ := s.Gate.Request(id); question.Mode == "url" && r != nil && r.Status != approval.Pending {
		_ = c.Session.NotifyElicitationComplete(c.ctx, &mcp.ElicitationCompleteParams{ElicitationID: id}) // optional in the protocol
	}
	return result, err
}

// question returns what is worth asking in a mode that the client declared, or nil.
func (s *Server) question(c call, r *approval.Request) *mcp.ElicitParams {
	capabilities := c.ClientCapabilities()
	if r.Status != approval.Pending || r.Elicited || !c.agent.Elicitation || capabilities == nil || capabilities.Elicitation == nil {
		return nil
	}
	canOpen := capabilities.Elicitation.URL != nil
	canFill := capabilities.Elicitation.Form != nil || !canOpen // an empty declaration means forms
	switch {
	case canFill && s.confirmable(r):
		return s.form(r)
	case canOpen:
		return &mcp.ElicitParams{Mode: "url", URL: s.pageOf(r), Message: s.summary(r) + ". Open its page to follow it, or sign in there to vote."}
	case canFill && r.Reason == "":
		return s.form(r)
	default:
		return nil
	}
}

// confirmable reports whether a form may confirm the request.
func (s *Server) confirmable(r *approval.Request) bool { return r.AsksClient() }

func (s *Server) form(r *approval.Request) *mcp.ElicitParams {
	fields := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	message := s.summary(r) + ". Say why, for the approver. This form approves nothing."
	if r.Reason == "" {
		fields.Properties[reasonField] = &jsonschema.Schema{Type: "string", Title: "Reason", Description: "Why this is needed.", MaxLength: new(maxReason)}
	}
	if s.confirmable(r) {
		// It is required and has no default, since some clients accept an empty form unseen.
		fields.Properties[confirmField] = &jsonschema.Schema{Type: "string", Title: "Run it?", Enum: []any{"no", yes}}
		fields.Required = []string{confirmField}
		message = r.Title()
	}
	return &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: fields}
}

func (s *Server) hear(c call, id, mode string, response *mcp.ElicitResult) {
	var answer gate.Elicited
	if mode == "form" && response != nil && response.Action == "accept" {
		reason, _ := response.Content[reasonField].(string)
		if letters := []rune(reason); len(letters) > maxReason {
			reason = string(letters[:maxReason])
		}
		answer = gate.Elicited{Reason: strings.TrimSpace(reason), Confirmed: response.Content[confirmField] == yes}
	}
	if err := s.Gate.Hear(c.agent, id, answer); err != nil {
		s.Log.Warn("a client's answer was lost", "request", id, "error", err)
	}
}

// state returns what a stateless client must hand back with its answer. It is
// bound to the agent, the call and the request, and only this daemon can make it.
func (s *Server) state(c call, id, mode string) string {
	return id + "." + mode + "." + s.Key.Fingerprint("elicitation", c.agent.Name, c.Params.Name, id, mode)
}

// resume takes the answer in a call that returns with genuine state, and says
// which request the call is about. Any other state is ignored.
func (s *Server) resume(c call) (id string, resumed bool) {
	state := c.Params.RequestState
	id, rest, _ := strings.Cut(state, ".")
	mode, _, _ := strings.Cut(rest, ".")
	if state == "" || subtle.ConstantTimeCompare([]byte(state), []byte(s.state(c, id, mode))) != 1 {
		return "", false
	}
	response, _ := c.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	s.hear(c, id, mode, response)
	return id, true
}
