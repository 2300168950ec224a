package api

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
	"uuid"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/store"
)

// The sizes of a page of requests.
const (
	DefaultLimit = 200
	MaxLimit     = 1000
)

// Request is a request with its whole plan.
type Request struct {
	approval.Request
	Summary string `json:"summary"`
	URL     string `json:"url"`
	// Needed is how many approvals it still lacks.
	Needed int `json:"needed"`
	// Description is what the page shows. Lists leave it out.
	Description describe.Description `json:"description,omitzero"`
}

// Requests is one page of a list.
type Requests struct {
	Requests   []Request `json:"requests"`
	NextCursor string    `json:"next_cursor,omitzero"`
}

// Approval is the body of an approval.
type Approval struct {
	Comment    string `json:"comment,omitzero"`
	Grant      bool   `json:"grant,omitzero"`
	BreakGlass bool   `json:"break_glass,omitzero"`
}

// Rejection is the body of a rejection.
type Rejection struct {
	Comment string `json:"comment,omitzero"`
}

// FilterOf reads the parameters status, agent, q and cursor. Pending requests
// come oldest first, as a queue does, and all others newest first.
func FilterOf(query url.Values) (store.Filter, error) {
	const longestSearch = 500
	filter := store.Filter{
		Status: approval.Status(query.Get("status")), Agent: query.Get("agent"), Text: query.Get("q"), After: query.Get("cursor"),
	}
	filter.OldestFirst = filter.Status == approval.Pending
	switch {
	case filter.Status != "" && !slices.Contains(approval.Statuses, filter.Status):
		return filter, fault.New(fault.InvalidArgument, "There is no such status. %s", fault.Choices(filter.Status, approval.Statuses))
	case len(filter.Text) > longestSearch:
		return filter, fault.New(fault.InvalidArgument, "The search is longer than %d bytes.", longestSearch)
	case filter.After != "" && !IsID(filter.After):
		return filter, fault.New(fault.InvalidArgument, "The cursor is not one that a list gave.")
	}
	return filter, nil
}

// IsID reports whether text has the form of a request's id.
func IsID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// queryOf refuses what would otherwise be ignored: a mistyped filter must not list everything.
func queryOf(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "The query is malformed: %v.", err)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, fault.New(fault.InvalidArgument, "This route takes no parameter %q. %s", name, fault.Choices(name, known))
		} else if len(values) > 1 {
			return nil, fault.New(fault.InvalidArgument, "The parameter %s is given twice.", name)
		}
	}
	return query, nil
}

func (s *Server) listRequests(w http.ResponseWriter, r *http.Request, _ gate.Actor) error {
	query, err := queryOf(r, "status", "agent", "q", "cursor", "limit")
	if err != nil {
		return err
	}
	filter, err := FilterOf(query)
	if err != nil {
		return err
	}
	limit := DefaultLimit
	if query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 || limit > MaxLimit {
			return fault.New(fault.InvalidArgument, "limit must be a number from 1 to %d.", MaxLimit)
		}
	}
	page, err := s.Gate.Requests(filter, limit)
	if err != nil {
		return err
	}
	list := Requests{NextCursor: page.Next}
	for _, request := range page.Requests {
		list.Requests = append(list.Requests, s.item(request))
	}
	return Reply(w, list)
}

func (s *Server) getRequest(w http.ResponseWriter, r *http.Request, _ gate.Actor) error {
	query, err := queryOf(r, "reveal")
	if err != nil {
		return err
	}
	load := s.Gate.Request
	if reveal := query.Get("reveal"); reveal == "true" {
		load = s.Gate.Reveal
	} else if query.Has("reveal") && reveal != "false" {
		return fault.New(fault.InvalidArgument, "reveal must be true or false.")
	}
	request, err := load(r.PathValue("id"))
	if err != nil {
		return err
	}
	return Reply(w, s.whole(request))
}

func (s *Server) approve(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
	body, err := Decode[Approval](r)
	if err != nil {
		return err
	}
	return s.vote(w, r, by, approval.Ballot{Decision: approval.Approve, Comment: body.Comment, Grant: body.Grant, BreakGlass: body.BreakGlass})
}

func (s *Server) reject(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
	body, err := Decode[Rejection](r)
	if err != nil {
		return err
	}
	return s.vote(w, r, by, approval.Ballot{Decision: approval.Reject, Comment: body.Comment})
}

func (s *Server) vote(w http.ResponseWriter, r *http.Request, by gate.Actor, ballot approval.Ballot) error {
	request, err := s.Gate.Vote(by, r.PathValue("id"), ballot)
	if err != nil {
		return err
	}
	return Reply(w, s.whole(request))
}

func (s *Server) remedy(remedy gate.Remedy) Handler {
	return func(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
		if _, err := Decode[struct{}](r); err != nil {
			return err
		}
		filed, err := s.Gate.Remedy(r.Context(), by, r.PathValue("id"), remedy)
		if err != nil {
			return err
		}
		return Reply(w, s.whole(filed))
	}
}

func (s *Server) item(r *approval.Request) Request {
	item := Request{Request: *r, Summary: describe.Escape(r.Title()), URL: s.PublicURL + "/requests/" + r.ID}
	item.Fingerprint, item.Runner = "", "" // the gate's own bookkeeping
	if r.Status == approval.Pending {
		item.Needed = r.Quorum(s.Directory.People()).Needed(r.Reviews)
	}
	return item
}

func (s *Server) whole(r *approval.Request) Request {
	item := s.item(r)
	item.Description = describe.Of(r, s.Directory.People(), time.Now())
	return item
}
