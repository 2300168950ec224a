package pvesim

import (
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync/atomic"
)

// Request is one request as it was received, whatever became of it.
type Request struct {
	// Via is the node whose URL received it.
	Via    string
	Method string
	// Path is decoded, and lacks the prefix /api2/json.
	Path string
	// Params holds the body's parameters and the query's. JSON booleans are 0 or 1.
	Params url.Values
}

func (r Request) String() string { return r.Method + " " + r.Path }

// Is reports whether r has the method and a path that matches the pattern, in
// which * stands for one segment or part of one: "/nodes/*/qemu/100".
func (r Request) Is(method, pattern string) bool {
	matched, _ := path.Match(pattern, r.Path)
	return matched && r.Method == method
}

// Requests returns all requests received, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Writes returns the requests that were not GETs.
func (s *Server) Writes() []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Method == http.MethodGet })
}

// Count returns how many requests match, as in [Request.Is].
func (s *Server) Count(method, pattern string) int {
	return len(slices.DeleteFunc(s.Requests(), func(r Request) bool { return !r.Is(method, pattern) }))
}

// ClearRequests forgets the requests received so far.
func (s *Server) ClearRequests() { s.change(func() { s.requests = nil }) }

// Violations describes each request that broke the schema.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// ClearViolations forgets the violations, for a test that caused them on purpose.
func (s *Server) ClearViolations() { s.change(func() { s.violations = nil }) }

// A Fault answers in the cluster's place. It may call serve to let the cluster
// act on the request and answer to the writer that it is given.
type Fault func(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter))

// Intercept shows each request to choose, after it is logged. If choose
// returns nil the request is served as usual. It may block, and may call the
// server's methods. Intercept(nil) ends the interception.
func (s *Server) Intercept(choose func(Request) Fault) { s.change(func() { s.intercept = choose }) }

// Once is an argument for [Server.Intercept]: the first matching request meets the fault.
func Once(method, pattern string, fault Fault) func(Request) Fault {
	var spent atomic.Bool
	return func(r Request) Fault {
		if r.Is(method, pattern) && !spent.Swap(true) {
			return fault
		}
		return nil
	}
}

// Hang neither acts nor answers, until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ func(http.ResponseWriter)) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// Drop closes the connection without acting on the request.
func Drop(http.ResponseWriter, *http.Request, func(http.ResponseWriter)) {
	panic(http.ErrAbortHandler)
}

// HTML answers as a reverse proxy does when it has lost Proxmox.
func HTML(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(http.StatusBadGateway)
	_, _ = io.WriteString(w, "<html><body><h1>502 Bad Gateway</h1></body></html>\n")
}

// Status answers with a status line of Proxmox's kind, without acting on the request.
func Status(code int, reason string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
		(&statusError{status: code, reason: reason}).write(w)
	}
}

// After lets the cluster act on the request, discards its answer, and then
// applies the fault: After(Drop) loses the answer to a write that ran.
func After(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) {
		serve(discard{})
		fault(w, r, serve)
	}
}

// discard is an answer that goes nowhere.
type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}
