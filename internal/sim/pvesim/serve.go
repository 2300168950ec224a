package pvesim

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const contentType = "application/json;charset=UTF-8"

// object is a JSON object. Proxmox's answers have no fixed set of keys or types.
type object map[string]any

// setText sets a key unless the value is empty.
func (o object) setText(key, value string) {
	if value != "" {
		o[key] = value
	}
}

// paged is an answer that has a total beside its data.
type paged struct {
	rows  []object
	total int
}

// stream is an answer that takes over the connection. It runs without the lock.
type stream func(http.ResponseWriter, *http.Request)

// call is a request on its way to a handler.
type call struct {
	Request
	// args holds the parameters, those of the path too.
	args url.Values
	// node, guestType and guest are set where the path names them.
	node      *node
	guestType string
	guest     *Guest
}

func (c *call) text(name string) string { return c.args.Get(name) }
func (c *call) number(name string) int  { return number(c.text(name)) }
func (c *call) flag(name string) bool   { return c.text(name) == "1" }

// numberOr reads a parameter that has a default.
func (c *call) numberOr(name string, fallback int) int {
	if !c.args.Has(name) {
		return fallback
	}
	return c.number(name)
}

func (c *call) require(names ...string) error {
	for _, name := range names {
		if !c.args.Has(name) {
			return badParameter(name, missing)
		}
	}
	return nil
}

// page applies the parameters start and limit.
func (c *call) page(rows []object) paged {
	rest := rows[min(max(c.number("start"), 0), len(rows)):]
	if limit := c.numberOr("limit", 50); limit > 0 {
		rest = rest[:min(limit, len(rest))]
	}
	return paged{rest, len(rows)}
}

func (s *Server) receive(via *node, w http.ResponseWriter, r *http.Request) {
	params, err := readParams(r)
	path, isAPI := strings.CutPrefix(r.URL.Path, "/api2/json")
	request := Request{Via: via.name, Method: r.Method, Path: path, Params: params}
	if !isAPI {
		err = failf("no such file '%s'", path)
	}
	if err == nil {
		err = s.authenticate(r.Header.Get("Authorization"))
	}
	serve := func(w http.ResponseWriter) {
		failure := err
		if failure == nil {
			failure = s.serve(w, r, request)
		}
		if refused, ok := errors.AsType[*statusError](failure); ok {
			refused.write(w)
		} else if failure != nil {
			panic(http.ErrAbortHandler) // The client has gone.
		}
	}
	if choose := s.record(request); choose != nil {
		if fault := choose(request); fault != nil {
			fault(w, r, serve)
			return
		}
	}
	serve(w)
}

// record logs a request and returns the interceptor, if there is one.
func (s *Server) record(r Request) func(Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.noLog {
		s.requests = append(s.requests, r)
	}
	return s.intercept
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, request Request) error {
	if err := s.validate(request); err != nil {
		return err
	}
	body, takeOver, err := s.answer(request, r.RequestURI)
	switch {
	case err != nil:
		return err
	case takeOver != nil:
		takeOver(w, r)
		return nil
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, err = w.Write(body)
	return err
}

func (s *Server) validate(r Request) error {
	if s.schema == nil {
		return nil
	}
	err := s.schema.check(r)
	if refused, ok := errors.AsType[*statusError](err); ok {
		s.change(func() {
			s.violations = append(s.violations, fmt.Sprintf("%s: %d %s %v", r, refused.status, refused.reason, refused.errors))
		})
	}
	return err
}

func (s *Server) answer(r Request, uri string) ([]byte, stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet {
		clear(s.cache)
	} else if body, ok := s.cache[uri]; ok {
		return body, nil, nil
	}
	data, err := s.dispatch(r)
	if err != nil {
		return nil, nil, err
	}
	switch data := data.(type) {
	case stream:
		return nil, data, nil
	case paged:
		return encode(object{"data": data.rows, "total": data.total}), nil, nil
	}
	body := encode(object{"data": data})
	if r.Path == "/nodes" || r.Path == "/cluster/resources" {
		s.cache[uri] = body
	}
	return body, nil, nil
}

// dispatch checks what Proxmox checks before a handler runs, in its order.
func (s *Server) dispatch(r Request) (any, error) {
	route, pathParams := routes.find(r.Method, r.Path)
	if route == nil {
		return nil, notImplemented(r)
	}
	args, err := mergeParams(r.Params, pathParams)
	if err != nil {
		return nil, err
	}
	c := &call{Request: r, args: args, guestType: route.guestType}
	if err := s.authorize(aclPath(pathParams), route.privilege); err != nil {
		return nil, err
	}
	if name, ok := pathParams["node"]; ok {
		if c.node, err = s.reach(name); err != nil {
			return nil, err
		}
	}
	if c.flag("skiplock") {
		return nil, badParameter("skiplock", onlyRoot)
	}
	if vmid, ok := pathParams["vmid"]; ok {
		c.guest = s.guests[number(vmid)]
		if c.guest == nil || c.guest.Node != c.node.name || c.guest.Type != c.guestType {
			return nil, noConfigFile(c.node.name, c.guestType, vmid)
		}
	}
	return route.handle(s, c)
}

func mergeParams(params url.Values, pathParams map[string]string) (url.Values, error) {
	args := url.Values{}
	maps.Copy(args, params)
	for name, value := range pathParams {
		if args.Has(name) && args.Get(name) != value {
			return nil, badParameter(name, "duplicate parameter (already defined in URI) with conflicting values!")
		}
		args.Set(name, value)
	}
	return args, nil
}

func noConfigFile(nodeName, guestType, vmid string) error {
	folder := map[string]string{QEMU: "qemu-server", LXC: "lxc"}[guestType]
	return failf("Configuration file 'nodes/%s/%s/%s.conf' does not exist", nodeName, folder, vmid)
}
