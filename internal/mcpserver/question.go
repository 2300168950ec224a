package mcpserver

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/gate"
)

// purpose is what an elicitation asks for. An answer counts for nothing else.
type purpose string

const (
	toOpenPage purpose = "page"
	toExplain  purpose = "reason"
	toInform   purpose = "notice"
	toConfirm  purpose = "confirm"
)

// question is the one elicitation of a request.
type question struct {
	purpose purpose
	*mcp.ElicitParams
}

const (
	reasonField  = "reason"
	confirmField = "confirm"
	yes          = "yes"
	maxReason    = 1000
	// maxForm is the most characters that a client's dialog is trusted to show whole.
	maxForm = 4000
)

// questionFor returns what to ask in a mode that the client declared, or nil.
func (s *Server) questionFor(c call, r *approval.Request) *question {
	if r.Status != approval.Pending || r.Elicited || !c.agent.Elicitation {
		return nil
	}
	capabilities := c.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil {
		return nil
	}
	canOpen := capabilities.Elicitation.URL != nil
	canFill := capabilities.Elicitation.Form != nil || !canOpen // an empty declaration means forms
	if canFill && r.AsksClient() {
		if confirmation := s.confirmation(r); confirmation != nil {
			return confirmation
		}
	}
	waiting := describe.Escape(s.summary(r))
	switch {
	case canOpen:
		return &question{toOpenPage, &mcp.ElicitParams{
			Mode: "url", URL: s.pageOf(r), Message: waiting + ". Open its page to follow it, or sign in there to vote.",
		}}
	case r.Reason == "":
		return &question{toExplain, &mcp.ElicitParams{
			Mode: "form", RequestedSchema: formFor(r), Message: waiting + ". Say why, for the approver. This form approves nothing.",
		}}
	default:
		return &question{toInform, &mcp.ElicitParams{
			Mode: "form", RequestedSchema: formFor(r), Message: waiting + ". This form approves nothing, and closing it withdraws nothing.",
		}}
	}
}

// confirmation returns nil unless a form can show all that would run. Stdin
// and file content are shown on the page only.
func (s *Server) confirmation(r *approval.Request) *question {
	description := describe.Of(r, s.Directory.People(), time.Now())
	var rules []string
	for _, review := range r.Reviews {
		if review.ConfirmInClient {
			rules = append(rules, describe.Escape(review.Rule))
		}
	}
	effect := "Yes runs this."
	if len(rules) < len(r.Reviews) {
		effect = fmt.Sprintf("Yes satisfies only %s. People must still answer the other rules.", strings.Join(rules, " and "))
	}
	message := description.Text() + "\n" + effect + " Any other answer leaves it pending."
	if description.HasInput || utf8.RuneCountInString(message) > maxForm {
		return nil
	}
	form := formFor(r)
	// It is required and has no default, since some clients accept an empty form unseen.
	form.Properties[confirmField] = &jsonschema.Schema{Type: "string", Title: "Confirm?", Enum: []any{"no", yes}}
	form.Required = []string{confirmField}
	return &question{toConfirm, &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: form}}
}

func formFor(r *approval.Request) *jsonschema.Schema {
	form := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	if r.Reason == "" {
		form.Properties[reasonField] = &jsonschema.Schema{Type: "string", Title: "Reason", Description: "Why this is needed.", MaxLength: new(maxReason)}
	}
	return form
}

// read takes from a response only what was asked for.
func (p purpose) read(response *mcp.ElicitResult) gate.Elicited {
	if p == toOpenPage || p == toInform || response == nil || response.Action != "accept" {
		return gate.Elicited{}
	}
	reason, _ := response.Content[reasonField].(string)
	return gate.Elicited{
		Reason:    fmt.Sprintf("%.*s", maxReason, strings.TrimSpace(reason)),
		Confirmed: p == toConfirm && response.Content[confirmField] == yes,
	}
}
