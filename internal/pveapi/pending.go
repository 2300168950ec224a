package pveapi

import (
	"encoding/json/jsontext"
	"net/url"

	"interlock/internal/plan"
)

// Call is a valid request in normal form.
type Call struct{ Endpoint *Endpoint }

// Resolve validates op.API, with the secrets in op.Sealed restored, for a major
// version of Proxmox. Its errors are invalid_argument or unsupported faults.
func Resolve(op plan.Operation, major int) (*Call, error) { panic("pending") }

// Lookup returns the endpoint that serves a concrete path.
func Lookup(method, path string) (*Endpoint, error) { panic("pending") }

// Endpoints returns the whole table.
func Endpoints() []*Endpoint { panic("pending") }

// Search returns at most limit endpoints that fit the words, the best first.
func Search(query string, limit int) []*Endpoint { panic("pending") }

// Operation returns the request in normal form, with its secrets masked and
// moved to Sealed.Params. Resolving it again gives the same.
func (c *Call) Operation() plan.Operation { panic("pending") }

// Class gives the request its action, risk and subjects.
func (c *Call) Class() Class { panic("pending") }

// Has reports whether a parameter is given, in the path or beside it.
func (c *Call) Has(name string) bool { panic("pending") }

// Text returns a parameter's true value as it is sent, or "".
func (c *Call) Text(name string) string { panic("pending") }

// List returns the items of an array or of a delimited list.
func (c *Call) List(name string) []string { panic("pending") }

// Int returns a whole-number parameter, or 0.
func (c *Call) Int(name string) int { panic("pending") }

// Flag reports whether a parameter is given and true.
func (c *Call) Flag(name string) bool { panic("pending") }

// Form returns parameters as Proxmox reads them. Give it Operation.WireParams.
func Form(params plan.Params) (url.Values, error) { panic("pending") }

// Mask returns the endpoint's reply, the value of "data", without its secrets.
func (e *Endpoint) Mask(data jsontext.Value) (jsontext.Value, error) { panic("pending") }

// MaskSetting returns the value of a guest's setting as it may be shown.
func MaskSetting(key, value string) string { panic("pending") }
