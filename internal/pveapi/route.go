package pveapi

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"interlock/internal/fault"
)

const longestPath = 1024

// route is a place in the tree of paths.
type route struct {
	named     map[string]*route
	wild      *route
	takesRest bool // a value here may hold slashes
	endpoints []*Endpoint
}

var routes = sync.OnceValue(func() *route {
	root := &route{}
	for _, e := range table() {
		at := root
		for _, segment := range e.segments {
			at = at.grow(segment)
		}
		at.endpoints = append(at.endpoints, e)
	}
	return root
})

func (r *route) grow(segment string) *route {
	if name, ok := placeholder(segment); ok {
		if r.wild == nil {
			r.wild = &route{takesRest: name == "volume" || name == "cidr"}
		}
		return r.wild
	}
	if r.named == nil {
		r.named = map[string]*route{}
	}
	if r.named[segment] == nil {
		r.named[segment] = &route{}
	}
	return r.named[segment]
}

// Lookup returns the endpoint that serves a concrete path.
func Lookup(method, path string) (*Endpoint, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	at, walked := routes(), 0
	for segment := range strings.SplitSeq(path[1:], "/") {
		switch {
		case at.takesRest:
		case at.named[segment] != nil:
			at = at.named[segment]
		case at.wild != nil:
			at = at.wild
		default:
			return nil, noPath("The API has nothing named %.64q below %q. %s", segment, path[:walked+1], fault.Choices(segment, sortedKeys(at.named)))
		}
		walked += 1 + len(segment)
	}
	var methods []string
	for _, e := range at.endpoints {
		if e.Method == method {
			return e, nil
		}
		methods = append(methods, e.Method)
	}
	if methods == nil {
		return nil, noPath("The path %q is incomplete.", path)
	}
	return nil, noPath("The path %q has no method %.16q. %s", path, method, fault.Choices(method, methods))
}

// checkPath refuses every path that Proxmox might read otherwise than Interlock
// does: it decodes a path before it splits it, and skips empty segments. The
// messages leave the path out, as a query string may hold a secret.
func checkPath(path string) error {
	switch {
	case len(path) > longestPath:
		return invalid("The path is longer than %d bytes.", longestPath)
	case !strings.HasPrefix(path, "/"), strings.HasPrefix(path, "/api2/"):
		return invalid("The path must start with a slash and leave out /api2/json, as in /cluster/status.")
	case strings.ContainsAny(path, "?#"):
		return invalid("The path must not hold ? or #. Give parameters in params.")
	case strings.Contains(path, "%"):
		return invalid("The path must not hold %%. Write it without percent-encoding.")
	case strings.ContainsAny(path, "{}"):
		return invalid("The path still holds a placeholder in braces. Put the value in its place.")
	case strings.Contains(path, ".."), slices.Contains(strings.Split(path, "/"), "."):
		return invalid(`The path must not hold ".." or a segment ".".`)
	case strings.Contains(path, "//"), strings.HasSuffix(path, "/"):
		return invalid("The path must not hold a doubled slash, or end with a slash.")
	case !utf8.ValidString(path), strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' }):
		return invalid("The path must not hold a backslash, or a control or invisible character.")
	}
	return nil
}

// pathValues returns what stands in a path for each of the endpoint's placeholders.
func (e *Endpoint) pathValues(path string) map[string]string {
	values := map[string]string{}
	for i, value := range strings.SplitN(path[1:], "/", len(e.segments)) {
		if name, ok := placeholder(e.segments[i]); ok {
			values[name] = value
		}
	}
	return values
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidArgument, format, args...)
}

func noPath(format string, args ...any) error {
	return invalid(format, args...).Fix("Call search_api to find the method and path.")
}
