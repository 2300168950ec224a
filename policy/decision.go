package policy

import "time"

// Effect is what policy says of a step.
type Effect string

// The effects.
const (
	Allow  Effect = "allow"
	Review Effect = "review"
	Deny   Effect = "deny"
)

// Decision is policy's answer for one input.
type Decision struct {
	Effect Effect `json:"effect"`
	// Rules holds the rules that denied or allowed the step. It is empty for Review.
	Rules []Rule `json:"rules,omitempty"`
	// Reviews holds the reviews that were not waived, if the effect is Review.
	Reviews []Terms `json:"reviews,omitempty"`
	// Waived names the reviews that were asked for and lifted.
	Waived []string `json:"waived,omitempty"`
	// IsRead is set for a read, and for a command or file read that is proved harmless.
	IsRead bool `json:"is_read,omitzero"`
}

// Rule is one entry of a set.
type Rule struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

// Terms is one entry of the review set, with its defaults filled in.
type Terms struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Approvals is how many different people must approve.
	Approvals int `json:"approvals"`
	// Groups says who may approve; empty means any person.
	Groups       []string `json:"groups,omitempty"`
	ExcludeOwner bool     `json:"exclude_owner,omitzero"`
	Expires      Duration `json:"expires"`
	// Slack says whether a vote given in Slack counts.
	Slack bool `json:"slack"`
	// Snapshot asks for a snapshot of the guest first.
	Snapshot bool `json:"snapshot,omitzero"`
	// Grant is the longest time for which approvers may also allow this agent
	// this action on this target.
	Grant Duration `json:"grant,omitzero"`
	// BreakGlass lists groups whose one member may stand in for the quorum.
	BreakGlass []string `json:"break_glass,omitempty"`
	// ConfirmInClient lets a form in the agent's client satisfy the review.
	ConfirmInClient bool `json:"confirm_in_client,omitzero"`
}

// Duration is a length of time that reads and writes as text, such as "1h30m".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
