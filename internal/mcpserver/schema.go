package mcpserver

import (
	"maps"

	"github.com/google/jsonschema-go/jsonschema"

	"interlock/internal/arguments"
	"interlock/policy"
)

// replySchema outlines a [reply] around one tool's result. It forbids nothing,
// and names only the chief members of a plan, since every tool repeats it.
func replySchema(result *jsonschema.Schema) *jsonschema.Schema {
	type outline struct {
		Status    string        `json:"status"`
		RequestID string        `json:"request_id"`
		Summary   string        `json:"summary"`
		Error     problem       `json:"error"`
		Rules     []policy.Rule `json:"rules"`
		Approval  standing      `json:"approval"`
		Plan      struct {
			Steps []struct {
				Summary string `json:"summary"`
				Action  string `json:"action"`
				Risk    string `json:"risk"`
			} `json:"steps"`
			Effect string `json:"effect"`
		} `json:"plan"`
		Repeat bool   `json:"repeat"`
		Next   string `json:"next"`
	}
	schema := *arguments.Outline[outline]()
	schema.Properties = maps.Clone(schema.Properties)
	schema.Properties["result"] = result
	schema.Required = []string{"status"}
	return &schema
}
