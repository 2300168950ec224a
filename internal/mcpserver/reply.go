package mcpserver

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/plan"
	"interlock/policy"
)

// reply is the one envelope of every tool.
type reply struct {
	Status    approval.Status `json:"status"`
	RequestID string          `json:"request_id,omitzero"`
	Summary   string          `json:"summary,omitzero"`
	// Result is one of the result types, or an object that is already JSON.
	Result   any           `json:"result,omitempty"`
	Error    *problem      `json:"error,omitzero"`
	Rules    []policy.Rule `json:"rules,omitempty"`
	Approval *standing     `json:"approval,omitzero"`
	Plan     *rehearsal    `json:"plan,omitzero"`
	Repeat   bool          `json:"repeat,omitzero"`
	Next     string        `json:"next,omitzero"`
}

const dryRun approval.Status = "dry_run"

type problem struct {
	Code      fault.Code `json:"code"`
	Message   string     `json:"message"`
	Retryable bool       `json:"retryable"`
}

// standing is how a request stands with the people who were asked.
type standing struct {
	URL       string    `json:"url"`
	Needed    int       `json:"needed"`
	Votes     []vote    `json:"votes,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

type vote struct {
	Person   string            `json:"person"`
	Decision approval.Decision `json:"decision"`
	Comment  string            `json:"comment,omitzero"`
}

type rehearsal struct {
	Steps  []plan.Step   `json:"steps"`
	Effect policy.Effect `json:"effect"`
}

// result gives the same JSON as text and as structure, since clients read one or the other.
func (r reply) result() (*mcp.CallToolResult, error) {
	data, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	fine := r.Status == approval.Done || r.Status == dryRun || r.Status.Open()
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: string(data)}},
		StructuredContent: jsontext.Value(data),
		IsError:           !fine,
	}, nil
}

// refusal is the reply to a call that never became a request.
func refusal(cause *fault.Error) reply {
	status := approval.Failed
	if approval.StatusOf(cause) == approval.Denied {
		status = approval.Denied
	}
	return reply{Status: status, Summary: firstLine(cause.Message), Error: problemOf(cause), Next: cause.Next}
}

func problemOf(cause *fault.Error) *problem {
	if cause == nil {
		return nil
	}
	return &problem{Code: cause.Code, Message: cause.Message, Retryable: cause.Retryable}
}

func (s *Server) replyTo(answer gate.Answer) reply {
	r := answer.Request
	if answer.DryRun {
		return rehearsalOf(r)
	}
	out := reply{
		Status: r.Status, RequestID: r.ID, Summary: s.summary(r), Result: s.resultOf(r),
		Error: problemOf(r.Error), Rules: r.Rules(), Repeat: answer.Repeat,
	}
	if r.Parked() {
		out.Approval = &standing{URL: s.pageOf(r), Needed: r.Quorum(s.Directory.People()).Needed(r.Reviews), ExpiresAt: r.ExpiresAt.Truncate(time.Second)}
		for _, v := range r.Votes {
			out.Approval.Votes = append(out.Approval.Votes, vote{Person: v.Person, Decision: v.Decision, Comment: v.Comment})
		}
	}
	switch {
	case r.Status == approval.Pending:
		out.Next = "Nothing has run yet. Call wait_request with this request_id; do not repeat the call. It runs once approved, even if you have left; cancel_request withdraws it."
	case r.Status == approval.Running:
		out.Next = "It is running. Call wait_request with this request_id; do not repeat the call."
	case r.Error != nil:
		out.Next = r.Error.Next
	case answer.Repeat:
		out.Next = "This is the outcome of your earlier, identical call. To run it once more, pass again: true."
	}
	return out
}

func rehearsalOf(r *approval.Request) reply {
	steps := r.Plan()
	for i := range steps {
		if steps[i].File != nil {
			// These tell of the file's present content, which the agent may not be allowed to read.
			steps[i].Preconditions, steps[i].Impact, steps[i].Changes = nil, nil, nil
		}
	}
	out := reply{Status: dryRun, Rules: r.Rules(), Plan: &rehearsal{Steps: steps}}
	switch r.Status {
	case approval.Running:
		out.Plan.Effect, out.Summary = policy.Allow, "Would run at once: "+r.Title()
		out.Next = "Nothing ran. Call again without dry_run to run it."
	case approval.Pending:
		out.Plan.Effect, out.Summary = policy.Review, "Would wait for approval: "+r.Title()
		out.Next = "Nothing ran. Call again without dry_run, and with a reason, to ask."
	default:
		out.Plan.Effect, out.Summary = policy.Deny, "Would be denied: "+r.Title()
		out.Next = r.Error.Message + " " + r.Error.Next
	}
	return out
}

func (s *Server) pageOf(r *approval.Request) string { return s.PublicURL + "/requests/" + r.ID }

// summary says in one line how a request stands.
func (s *Server) summary(r *approval.Request) string {
	switch r.Status {
	case approval.Pending:
		quorum := r.Quorum(s.Directory.People())
		var needed string
		switch n := quorum.Needed(r.Reviews); n {
		case 0: // the votes have come to suffice since they were cast
			needed = "one of its approvers to approve again, which starts it"
		case 1:
			needed = "1 approval"
		default:
			needed = fmt.Sprint(n, " approvals")
		}
		return fmt.Sprintf("Waiting for %s%s: %s", needed, from(quorum.Awaited(r.Reviews)), r.Title())
	case approval.Running:
		step := r.Current()
		line := "Running: " + r.Steps[step].Summary
		if len(r.Steps) > 1 {
			line = fmt.Sprintf("Running step %d of %d: %s", step+1, len(r.Steps), r.Steps[step].Summary)
		}
		if progress := s.Gate.Progress(r.ID); progress != "" {
			line += " (" + firstLine(progress) + ")"
		}
		return line
	default:
		return strings.ToUpper(string(r.Status[:1])) + string(r.Status[1:]) + ": " + r.Title()
	}
}

// from names those who could still approve. There may be none, where only the
// agent's client or a breaker of the glass can.
func from(names []string) string {
	const most = 5
	switch {
	case len(names) == 0:
		return ""
	case len(names) > most:
		return fmt.Sprintf(" from %s or %d more", strings.Join(names[:most], ", "), len(names)-most)
	default:
		return " from " + strings.Join(names, " or ")
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
