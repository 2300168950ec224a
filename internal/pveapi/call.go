package pveapi

import (
	"encoding/json/jsontext"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// Call is a valid request in normal form.
type Call struct {
	Endpoint *Endpoint

	major   int
	request plan.Request // with its secrets masked
	secrets plan.Params
	values  map[string][]string // every parameter as it is sent, the path's too
}

// Resolve validates op.API, with the secrets in op.Sealed restored, for a major
// version of Proxmox. Its errors are invalid_argument or unsupported faults.
func Resolve(op plan.Operation, major int) (*Call, error) {
	e, err := Lookup(strings.ToUpper(op.API.Method), op.API.Path)
	if err != nil {
		return nil, err
	}
	if err := e.usable(major); err != nil {
		return nil, err
	}
	c := &Call{
		Endpoint: e,
		major:    major,
		request:  plan.Request{Cluster: op.API.Cluster, Method: e.Method, Path: op.API.Path},
		values:   map[string][]string{},
	}
	inPath := e.pathValues(op.API.Path)
	for _, name := range sortedKeys(inPath) {
		if err := c.setFromPath(name, inPath[name]); err != nil {
			return nil, err
		}
	}
	given := op.WireParams()
	for _, name := range sortedKeys(given) {
		if err := c.set(name, given[name]); err != nil {
			return nil, err
		}
	}
	// Version 9's default is spelled out, since in the middle of an upgrade the
	// node may still run 8, which would make a privileged container.
	if e.String() == "POST "+nodePath+"/lxc" && major >= Newest && !c.Has("unprivileged") && !c.Flag("restore") {
		if err := c.set("unprivileged", jsontext.Value("true")); err != nil {
			return nil, err
		}
	}
	for _, p := range e.Params() {
		if p.Required && !c.Has(p.Name) && (p.Only == 0 || major != AnyVersion && available(p.Only, major)) {
			return nil, invalid("%s needs the parameter %s.", e, p.Name)
		}
	}
	return c, nil
}

func (e *Endpoint) usable(major int) error {
	switch {
	case !available(e.Only, major):
		return needsVersion(e.String(), e.Only, major)
	case e.NoToken:
		return fault.New(fault.Unsupported, "Proxmox lets no API token call %s.", e).Fix("Ask a person to do it in Proxmox.")
	case e.under(storagePath + "/upload"):
		return fault.New(fault.Unsupported, "%s takes a file, which Interlock cannot send.", e).Fix("Use POST %s/download-url.", storagePath)
	}
	return nil
}

func needsVersion(what string, only, major int) error {
	return fault.New(fault.Unsupported, "%s needs Proxmox %d, and this cluster runs Proxmox %d.", what, only, major)
}

func (c *Call) setFromPath(name, text string) error {
	p, err := c.param(name)
	if err != nil {
		return err
	}
	normal, err := p.normal(name, text)
	if err != nil {
		return err
	}
	// The path is sent as it is, so it has to be in normal form already.
	if normal != text || name != "volume" && strings.Contains(text, " ") {
		return invalid("The %s in the path must be written plainly, with no spaces, sign or leading zeros.", name)
	}
	c.values[name] = []string{text}
	return nil
}

func (c *Call) set(name string, raw jsontext.Value) error {
	p, err := c.param(name)
	if err != nil {
		return err
	}
	texts, err := p.read(name, raw)
	if err != nil {
		return err
	}
	if p.InPath {
		if !slices.Equal(texts, c.values[name]) {
			return invalid("The parameter %s differs from the one in the path.", name)
		}
		return nil
	}
	if len(texts) == 0 {
		return nil // an empty array has no form on the wire
	}
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = c.Endpoint.maskValue(name, text)
		if c.Endpoint.holdsMask(name, text) {
			return invalid("The parameter %s holds the mask %s in place of a secret. Give the true value, or leave it out.", name, plan.Masked)
		}
	}
	c.values[name] = texts
	if c.request.Params == nil {
		c.request.Params = plan.Params{}
	}
	c.request.Params[name] = p.encode(shown)
	if !slices.Equal(shown, texts) {
		if c.secrets == nil {
			c.secrets = plan.Params{}
		}
		c.secrets[name] = p.encode(texts)
	}
	return nil
}

// param finds the form of a parameter that the call's version has.
func (c *Call) param(name string) (*Param, error) {
	params, wanted := c.Endpoint.Params(), family(name)
	if _, bare := lastIndex[name]; bare {
		wanted = "" // net[n] is no name; net0 is
	}
	only := 0
	for i := range params {
		if params[i].Name == wanted {
			if only = params[i].Only; available(only, c.major) {
				return &params[i], nil
			}
		}
	}
	if only != 0 {
		return nil, needsVersion("The parameter "+name, only, c.major)
	}
	var valid []string
	for _, p := range params {
		stem, indexed := strings.CutSuffix(p.Name, "[n]")
		if indexed && stem == strings.TrimRight(strings.TrimSuffix(name, "[n]"), "0123456789") {
			return nil, invalid("%s has no parameter %.64q. That family runs from %s0 to %[3]s%d.", c.Endpoint, name, stem, lastIndex[p.Name])
		}
		if !p.InPath && available(p.Only, c.major) {
			valid = append(valid, strings.Replace(p.Name, "[n]", "0", 1))
		}
	}
	return nil, invalid("%s has no parameter %.64q. %s", c.Endpoint, name, fault.Choices(name, slices.Compact(valid)))
}

// Operation returns the request in normal form, with its secrets masked and
// moved to Sealed.Params. Resolving it again gives the same.
func (c *Call) Operation() plan.Operation {
	request := c.request
	request.Params = maps.Clone(request.Params)
	return plan.Operation{API: &request, Sealed: plan.Sealed{Params: maps.Clone(c.secrets)}}
}

// Has reports whether a parameter is given, in the path or beside it.
func (c *Call) Has(name string) bool { return c.values[name] != nil }

// Text returns a parameter's true value as it is sent, or "".
func (c *Call) Text(name string) string { return strings.Join(c.values[name], ",") }

// List returns the items of an array or of a delimited list.
func (c *Call) List(name string) []string {
	if !c.Has(name) {
		return nil
	}
	if p, err := c.param(name); err == nil && p.Array {
		return slices.Clone(c.values[name])
	}
	return splitList(c.Text(name))
}

// Int returns a whole-number parameter, or 0.
func (c *Call) Int(name string) int {
	n, _ := strconv.Atoi(c.Text(name))
	return n
}

// Flag reports whether a parameter is given and true.
func (c *Call) Flag(name string) bool { return c.Text(name) == "1" }

// Form returns parameters as Proxmox reads them. Give it Operation.WireParams.
func Form(params plan.Params) (url.Values, error) {
	form := make(url.Values, len(params))
	for name, raw := range params {
		texts, err := wireTexts(name, raw)
		if err != nil {
			return nil, err
		}
		form[name] = texts
	}
	return form, nil
}

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }
