package api

import (
	"net/http"

	"interlock/internal/approval"
	"interlock/internal/gate"
)

// Grants lists the grants in force.
type Grants struct {
	Grants []approval.Grant `json:"grants"`
}

// Freezes lists the freezes in force.
type Freezes struct {
	Freezes []approval.Freeze `json:"freezes"`
}

// Freeze is the body of a freeze. With no agent, it is of all.
type Freeze struct {
	Agent  string `json:"agent,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// Unfreeze is the body that lifts a freeze. With no agent, it lifts the one of all.
type Unfreeze struct {
	Agent string `json:"agent,omitzero"`
}

func (s *Server) listGrants(w http.ResponseWriter, _ *http.Request, _ gate.Actor) error {
	grants, err := s.Gate.Grants()
	if err != nil {
		return err
	}
	return Reply(w, Grants{grants})
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
	if _, err := Decode[struct{}](r); err != nil {
		return err
	}
	if err := s.Gate.Revoke(by, r.PathValue("id")); err != nil {
		return err
	}
	return s.listGrants(w, r, by)
}

func (s *Server) listFreezes(w http.ResponseWriter, _ *http.Request, _ gate.Actor) error {
	freezes, err := s.Gate.Freezes()
	if err != nil {
		return err
	}
	return Reply(w, Freezes{freezes})
}

func (s *Server) freeze(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
	body, err := Decode[Freeze](r)
	if err != nil {
		return err
	}
	if err := s.Gate.Freeze(by, body.Agent, body.Reason); err != nil {
		return err
	}
	return s.listFreezes(w, r, by)
}

func (s *Server) unfreeze(w http.ResponseWriter, r *http.Request, by gate.Actor) error {
	body, err := Decode[Unfreeze](r)
	if err != nil {
		return err
	}
	if err := s.Gate.Unfreeze(by, body.Agent); err != nil {
		return err
	}
	return s.listFreezes(w, r, by)
}
