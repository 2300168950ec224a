package web

import (
	"net/http"
	"time"

	"interlock/internal/api"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/store"
)

const linkLife = 12 * time.Hour

var (
	signInTemplate = ownTemplate("sign-in")
	linkTemplate   = ownTemplate("link")
)

func (s *Site) signInForm(w http.ResponseWriter, v *Visit) error {
	return s.askForToken(w, v, http.StatusOK, v.FormValue("next"), "")
}

func (s *Site) askForToken(w http.ResponseWriter, v *Visit, status int, next, problem string) error {
	form := struct{ Next, ProviderLink string }{local(next), s.providerLink}
	return s.Render(w, v, Page{Template: signInTemplate, Status: status, Title: "Sign in", Problem: problem, Data: form})
}

func (s *Site) signIn(w http.ResponseWriter, v *Visit) error {
	next := v.PostFormValue("next")
	if person, known := s.Directory.PersonByToken(v.text("token")); known {
		return s.StartSession(w, v, person, "with a token", next)
	}
	return s.turnAway(w, v, next, "That is not a person's token. An agent's token cannot sign in.")
}

// turnAway answers a sign-in that has failed.
func (s *Site) turnAway(w http.ResponseWriter, v *Visit, next, problem string) error {
	if !s.Failures.Allow() {
		return s.askForToken(w, v, http.StatusTooManyRequests, next, api.TooManyFailures(w.Header()).Message)
	}
	s.Log.Warn("a sign-in failed", "from", v.RemoteAddr, "route", v.Pattern)
	return s.askForToken(w, v, http.StatusUnauthorized, next, problem)
}

// SignInLink returns an address that signs the person in, once.
func (s *Site) SignInLink(name string) (link string, err error) {
	person, known := s.Directory.People()[name]
	if !known {
		return "", fault.New(fault.NotFound, "There is no person named %q.", name)
	}
	err = s.Store.Update(func(tx *store.Tx) error {
		link = s.PublicURL + "/sign-in/" + issue(tx, links, person, linkLife)
		return nil
	})
	return link, err
}

// linkForm spends nothing, since previews and prefetches GET a link too.
func (s *Site) linkForm(w http.ResponseWriter, v *Visit) error {
	var person identity.Person
	var live bool
	err := s.Store.View(func(tx *store.Tx) error { person, live = s.bearer(tx, links, v.PathValue("code")); return nil })
	switch {
	case err != nil:
		return err
	case !live:
		return s.spentLink(w, v)
	}
	return s.Render(w, v, Page{Template: linkTemplate, Title: "Sign in", Data: person.Name})
}

func (s *Site) useLink(w http.ResponseWriter, v *Visit) error {
	var person identity.Person
	var live bool
	err := s.Store.Update(func(tx *store.Tx) error {
		if person, live = s.bearer(tx, links, v.PathValue("code")); live {
			links.Delete(tx, identity.HashToken(v.PathValue("code")))
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !live:
		return s.spentLink(w, v)
	}
	return s.StartSession(w, v, person, "with a link", "/")
}

func (s *Site) spentLink(w http.ResponseWriter, v *Visit) error {
	if v.session != "" {
		return seeOther(w, v, "/")
	}
	return s.turnAway(w, v, "/", "That link has been used, or has expired. Sign in with your token.")
}
