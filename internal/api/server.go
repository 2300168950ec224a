// Package api is the JSON way in for people, and its client. It translates,
// and the gate decides.
package api

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
)

// MaxBody is the most bytes in the body of a person's request.
const MaxBody = 64 << 10

// Options are what a server needs.
type Options struct {
	Gate      *gate.Gate
	Directory *identity.Directory
	PublicURL string
	// Failures comes from [NewFailureLimit], and is shared with the page.
	Failures *rate.Limiter
	Log      *slog.Logger
}

// Server answers below /api/.
type Server struct {
	Options
	routes  *http.ServeMux
	exports Streams
}

// New returns a server with the routes for requests, grants and freezes.
func New(o Options) *Server {
	s := &Server{Options: o, routes: http.NewServeMux()}
	s.Handle("GET /api/requests", s.listRequests)
	s.Handle("GET /api/requests/{id}", s.getRequest)
	s.Handle("POST /api/requests/{id}/approve", s.approve)
	s.Handle("POST /api/requests/{id}/reject", s.reject)
	s.Handle("POST /api/requests/{id}/undo", s.remedy(gate.Undo))
	s.Handle("POST /api/requests/{id}/remove-snapshot", s.remedy(gate.RemoveSnapshot))
	s.Handle("GET /api/grants", s.listGrants)
	s.Handle("POST /api/grants/{id}/revoke", s.revoke)
	s.Handle("GET /api/freezes", s.listFreezes)
	s.Handle("POST /api/freeze", s.freeze)
	s.Handle("POST /api/unfreeze", s.unfreeze)
	s.routes.HandleFunc(anyRoute, s.noSuchRoute)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.routes.ServeHTTP(w, r)
}

const anyRoute = "/"

// noSuchRoute refuses in JSON what the mux would refuse in plain text.
func (s *Server) noSuchRoute(w http.ResponseWriter, r *http.Request) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyRoute {
			w.Header().Set("Allow", method)
			refuse(w, http.StatusMethodNotAllowed, fault.New(fault.InvalidArgument, "This route takes only %s.", method).Fix("Use that method."))
			return
		}
	}
	refuse(w, http.StatusNotFound, fault.New(fault.NotFound, "The API has no such route.").Fix("See docs/api.md for the routes."))
}

// Handler answers a person who has shown their token. If it returns an error,
// it must not have begun the reply.
type Handler func(w http.ResponseWriter, r *http.Request, by gate.Actor) error

// Handle adds a route that only a person's bearer token opens.
func (s *Server) Handle(pattern string, handle Handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		person, known := s.Directory.PersonByToken(bearerToken(r))
		if !known {
			s.turnAway(w, r)
			return
		}
		if err := handle(w, r, gate.Actor{Person: person, Channel: approval.API}); err != nil {
			told := fault.From(err)
			if told.Code == fault.Internal {
				s.Log.Error("the API failed", "route", pattern, "error", err)
			}
			refuse(w, StatusOf(told), told)
		}
	})
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// turnAway counts only guesses as failed sign-ins. No token, or an agent's, is always told the plain cause.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request) {
	token := bearerToken(r)
	if _, agent := s.Directory.AgentByToken(token); token != "" && !agent {
		if !s.Failures.Allow() {
			refuse(w, http.StatusTooManyRequests, TooManyFailures(w.Header()))
			return
		}
		s.Log.Warn("a sign-in failed", "from", r.RemoteAddr, "route", r.Pattern)
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="interlock"`)
	refuse(w, http.StatusUnauthorized, fault.New(fault.Forbidden, "That is not the token of a person.").
		Fix("Use the token of someone in the configuration's [people]. An agent's token opens only /mcp."))
}

// StatusOf returns the HTTP status with which a person is refused.
func StatusOf(cause *fault.Error) int {
	switch cause.Code {
	case fault.InvalidArgument:
		return http.StatusBadRequest
	case fault.Forbidden:
		return http.StatusForbidden
	case fault.RequestNotFound, fault.NotFound, fault.GuestNotFound:
		return http.StatusNotFound
	case fault.TooLate, fault.Conflict, fault.Busy, fault.Frozen, fault.Unsupported:
		return http.StatusConflict
	case fault.LimitExceeded:
		return http.StatusTooManyRequests
	case fault.StoreUnavailable:
		return http.StatusServiceUnavailable
	case fault.Internal:
		return http.StatusInternalServerError
	default:
		return http.StatusBadGateway
	}
}

// refusal is the body of every reply that is not 200.
type refusal struct {
	Error *fault.Error `json:"error"`
}

func refuse(w http.ResponseWriter, status int, cause *fault.Error) {
	_ = write(w, status, refusal{cause}) // strings alone always encode
}

// Reply sends a value as JSON.
func Reply(w http.ResponseWriter, value any) error { return write(w, http.StatusOK, value) }

func write(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has left needs no answer
	return nil
}

// Decode reads a body strictly. An empty one gives the zero value.
func Decode[T any](r *http.Request) (value T, err error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxBody+1))
	switch {
	case err != nil:
		return value, fault.New(fault.InvalidArgument, "The body could not be read.")
	case len(body) > MaxBody:
		return value, fault.New(fault.InvalidArgument, "The body is larger than %d KiB.", MaxBody>>10)
	case len(bytes.TrimSpace(body)) == 0:
		return value, nil
	}
	err = json.Unmarshal(body, &value, json.RejectUnknownMembers(true))
	wrong, wellFormed := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return value, nil
	case !wellFormed:
		return value, fault.New(fault.InvalidArgument, "The body is not valid JSON: %v.", err)
	case wrong.JSONPointer == "":
		return value, fault.New(fault.InvalidArgument, "The body must be a JSON object.")
	case errors.Is(err, json.ErrUnknownName):
		return value, fault.New(fault.InvalidArgument, "This route takes no member %q.", wrong.JSONPointer.LastToken())
	default:
		return value, fault.New(fault.InvalidArgument, "The member %q must be a %s.", wrong.JSONPointer.LastToken(), wrong.GoType)
	}
}
