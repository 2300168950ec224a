package mcpserver

import (
	"cmp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/arguments"
	"interlock/internal/gate"
	"interlock/internal/store"
	"interlock/internal/tools"
)

// requestTool is a tool about the agent's own requests. It builds no plan.
type requestTool struct {
	tools.Definition
	serve func(*Server, call) (*mcp.CallToolResult, error)
}

type requestArguments struct {
	RequestID string `json:"request_id" max:"64" about:"From a reply."`
}

type listArguments struct {
	Status approval.Status `json:"status,omitzero" enum:"pending,running,done,failed,denied,rejected,expired,cancelled,stale,unknown" about:"Only these."`
	Limit  int             `json:"limit,omitzero" min:"1" max:"100" about:"Default 20."`
	Cursor string          `json:"cursor,omitzero" max:"64" about:"The last next_cursor."`
}

type requestList struct {
	Items      []requestItem `json:"items"`
	Total      int           `json:"total"`
	NextCursor string        `json:"next_cursor,omitzero"`
}

type requestItem struct {
	RequestID string          `json:"request_id"`
	Status    approval.Status `json:"status"`
	Tool      string          `json:"tool"`
	Summary   string          `json:"summary"`
	CreatedAt time.Time       `json:"created_at"`
}

var (
	oneRequest   = arguments.For[requestArguments]()
	someRequests = arguments.For[listArguments]()
)

var requestTools = []requestTool{
	{tools.Definition{
		Name: "wait_request", Title: "Wait for a request",
		Description: "Wait for a pending or running request, or collect an ended one; never repeat its call. Returns what that call would have, or pending or running: wait again.",
		Input:       oneRequest.Schema, Result: arguments.Outline[underWay](), ReadOnly: true, Idempotent: true,
	}, (*Server).waitRequest},
	{tools.Definition{
		Name: "cancel_request", Title: "Withdraw a request",
		Description: "Withdraw your request, so that what has not been sent never runs; leaving wait_request does not. A running step is not stopped. Returns the request's status.",
		Input:       oneRequest.Schema, Result: arguments.Outline[underWay](), Idempotent: true,
	}, (*Server).cancelRequest},
	{tools.Definition{
		Name: "list_requests", Title: "List your requests",
		Description: "List your requests, newest first, to find a lost request_id for wait_request. Finished reads are left out. Returns each one's id, status, tool and summary.",
		Input:       someRequests.Schema, Result: arguments.Outline[requestList](), ReadOnly: true, Idempotent: true,
	}, (*Server).listRequests},
}

func (s *Server) waitRequest(c call) (*mcp.CallToolResult, error) {
	a, err := oneRequest.Decode(c.Params.Arguments)
	if err != nil {
		return nil, err
	}
	r, err := s.Gate.Attend(c.agent, c.Params.Name, a.RequestID)
	if err != nil {
		return nil, err
	}
	return s.elicitAndAwait(c, gate.Answer{Request: r})
}

func (s *Server) cancelRequest(c call) (*mcp.CallToolResult, error) {
	a, err := oneRequest.Decode(c.Params.Arguments)
	if err != nil {
		return nil, err
	}
	r, err := s.Gate.Cancel(c.agent, a.RequestID)
	if err != nil {
		return nil, err
	}
	out := s.replyTo(gate.Answer{Request: r})
	if r.Status.Open() {
		out.Next = "The step that is running goes on, and no other will start. Call wait_request for the outcome."
	}
	return out.result()
}

func (s *Server) listRequests(c call) (*mcp.CallToolResult, error) {
	a, err := someRequests.Decode(c.Params.Arguments)
	if err != nil {
		return nil, err
	}
	page, total, err := s.Gate.List(c.agent, c.Params.Name, store.Filter{Status: a.Status, After: a.Cursor}, cmp.Or(a.Limit, 20))
	if err != nil {
		return nil, err
	}
	list := requestList{Total: total, NextCursor: page.Next}
	for _, r := range page.Requests {
		list.Items = append(list.Items, requestItem{r.ID, r.Status, r.Tool, r.Title(), r.CreatedAt.Truncate(time.Second)})
	}
	return reply{Status: approval.Done, Summary: "Done: List your requests", Result: list}.result()
}
