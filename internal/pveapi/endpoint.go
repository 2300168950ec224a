// Package pveapi knows the Proxmox VE API: which endpoints there are, what they
// accept, which of their values are secret, and what a request would do to
// whom. It does no I/O.
//
// [Resolve] validates a request, [Call.Class] gives it its action, risk and
// subjects, and [Search] finds endpoints by words.
package pveapi

import (
	"regexp"

	"interlock/internal/plan"
)

// The major versions of Proxmox VE that the table describes. An older one is
// taken for Oldest, and a newer one for Newest.
const (
	Oldest = 8
	Newest = 9
	// AnyVersion accepts what either of them accepts.
	AnyVersion = 0
)

// Endpoint is one method on one path. Callers must not change it.
type Endpoint struct {
	Method string `json:"method"`
	// Path is a template, such as /nodes/{node}/status.
	Path string `json:"path"`
	// Only is the one major version that has the endpoint, or 0 if both do.
	Only int `json:"only_in_version,omitzero"`
	// NoToken is set if Proxmox lets no API token call it.
	NoToken bool `json:"no_token,omitzero"`
	// Action and Risk are those of its plainest use. [Call.Class] has the last word.
	Action plan.Action `json:"action"`
	Risk   plan.Risk   `json:"risk"`

	segments    []string
	returnsText bool
	params      func() []Param
	rule        *rule
}

// Params returns the endpoint's parameters by name, those in its path too. One
// that differs between the versions is there twice, the newer form first.
func (e *Endpoint) Params() []Param { return e.params() }

func (e *Endpoint) String() string { return e.Method + " " + e.Path }

// Type is the type of a parameter's value.
type Type string

// The types.
const (
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
)

// Param is one parameter of an endpoint.
type Param struct {
	// Name ends in [n] for a family: net[n] stands for net0, net1 and so on.
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Array is set if it takes several values of that type.
	Array    bool `json:"array,omitzero"`
	Required bool `json:"required,omitzero"`
	InPath   bool `json:"in_path,omitzero"`
	Secret   bool `json:"secret,omitzero"`
	// Only is the one major version that has it in this form, or 0.
	Only      int      `json:"only_in_version,omitzero"`
	Enum      []string `json:"enum,omitempty"`
	Min       *float64 `json:"min,omitzero"`
	Max       *float64 `json:"max,omitzero"`
	MinLength int      `json:"min_length,omitzero"`
	MaxLength int      `json:"max_length,omitzero"`
	// Format is Proxmox's name for the value's syntax, such as pve-vmid-list.
	Format  string `json:"format,omitzero"`
	Pattern string `json:"pattern,omitzero"`
	// Keys is set for a property string: key=value,key=value.
	Keys []string `json:"keys,omitempty"`

	pattern *regexp.Regexp
}
