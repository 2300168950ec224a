package web

import (
	"net/http"

	"interlock/internal/approval"
	"interlock/internal/identity"
)

var (
	grantsTemplate = ownTemplate("grants")
	freezeTemplate = ownTemplate("freeze")
)

func (s *Site) grants(w http.ResponseWriter, v *Visit) error {
	grants, err := s.Gate.Grants()
	if err != nil {
		return err
	}
	return s.Render(w, v, Page{Template: grantsTemplate, Title: "Grants", Events: "/events", Data: grants})
}

func (s *Site) revoke(w http.ResponseWriter, v *Visit) error {
	if err := s.Gate.Revoke(v.By, v.PostFormValue("id")); err != nil {
		return err
	}
	return seeOther(w, v, "/grants")
}

func (s *Site) freezes(w http.ResponseWriter, v *Visit) error {
	freezes, err := s.Gate.Freezes()
	if err != nil {
		return err
	}
	return s.Render(w, v, Page{Template: freezeTemplate, Title: "Freeze", Events: "/events", Data: struct {
		Freezes   []approval.Freeze
		Agents    []string
		MayLift   bool
		MaxReason int
	}{freezes, s.Directory.AgentNames(), v.By.Person.In(identity.AdminGroup), approval.MaxComment}})
}

func (s *Site) changeFreeze(w http.ResponseWriter, v *Visit) (err error) {
	switch v.PostFormValue("do") {
	case "freeze":
		err = s.Gate.Freeze(v.By, v.PostFormValue("agent"), v.text("reason"))
	case "unfreeze":
		err = s.Gate.Unfreeze(v.By, v.PostFormValue("agent"))
	default:
		err = errNoSuchButton
	}
	if err != nil {
		return err
	}
	return seeOther(w, v, "/freeze")
}
