package web

import (
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/store"
)

const (
	failuresAMinute = 20
	linkLife        = 12 * time.Hour
)

var (
	signInTemplate = ownTemplate("sign-in")
	linkTemplate   = ownTemplate("link")
)

func newFailureLimit() *rate.Limiter {
	return rate.NewLimiter(rate.Every(time.Minute/failuresAMinute), failuresAMinute)
}

func (s *Site) signInForm(w http.ResponseWriter, v *Visit) error {
	return s.askForToken(w, v, http.StatusOK, v.FormValue("next"), "")
}

func (s *Site) askForToken(w http.ResponseWriter, v *Visit, status int, next, problem string) error {
	form := struct{ Next, ProviderLink string }{local(next), s.providerLink}
	return s.Render(w, v, Page{Template: signInTemplate, Status: status, Title: "Sign in", Problem: problem, Data: form})
}

// signIn looks at the token before the limit. Behind a proxy everyone has one
// address, so a limit that came first would let anyone lock the approvers out.
func (s *Site) signIn(w http.ResponseWriter, v *Visit) error {
	next := v.PostFormValue("next")
	if person, known := s.Directory.PersonByToken(v.text("token")); known {
		return s.StartSession(w, v, person, "with a token", next)
	}
	if !s.failures.Allow() {
		w.Header().Set("Retry-After", "60")
		return s.askForToken(w, v, http.StatusTooManyRequests, next, "That is not a person's token, and too many sign-ins have failed. The right token still works.")
	}
	s.Log.Warn("a sign-in failed", "from", v.RemoteAddr)
	return s.askForToken(w, v, http.StatusUnauthorized, next, "That is not a person's token. An agent's token cannot sign in.")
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
	return s.askForToken(w, v, http.StatusUnauthorized, "/", "That link has been used, or has expired. Sign in with your token.")
}
