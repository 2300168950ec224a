package web

import (
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"interlock/internal/api"
	"interlock/internal/fault"
	"interlock/internal/oidc"
	"interlock/internal/store"
)

const (
	// beginPath is reached by a link: the content policy stops a form that is redirected to another site.
	beginPath = "/oidc/begin"
	// maxNext keeps an errand within what browsers allow a cookie.
	maxNext     = 400
	errandLabel = "oidc sign-in"
)

// errand is what a browser holds, sealed, while it is at the provider.
type errand struct {
	Attempt oidc.Attempt `json:"attempt"`
	Next    []byte       `json:"next"`
}

// providerPages sign people in through the provider.
type providerPages struct {
	*Site
	provider *oidc.Provider
	groups   *oidc.Groups
}

// ServeOIDC lets people sign in through a provider, beside their tokens.
func (s *Site) ServeOIDC(provider *oidc.Provider, groups *oidc.Groups) {
	p := providerPages{s, provider, groups}
	// The provider answers at the public address, so the errand's cookie must be set there.
	s.providerLink = s.PublicURL + beginPath
	s.HandleOpen("GET "+beginPath, p.begin)
	s.HandleOpen("GET "+oidc.CallbackPath, p.finish)
}

func (p providerPages) begin(w http.ResponseWriter, v *Visit) error {
	next := local(v.FormValue("next"))
	if len(next) > maxNext {
		next = "/"
	}
	address, attempt, err := p.provider.Begin()
	if err != nil {
		return p.turnBack(w, v, next, err)
	}
	plain, err := json.Marshal(errand{Attempt: attempt, Next: []byte(next)})
	if err != nil {
		return err
	}
	cookie := p.errandCookie(base64.RawURLEncoding.EncodeToString(p.Store.Key().Seal(errandLabel, plain)))
	cookie.MaxAge = int(oidc.AttemptLife.Seconds())
	http.SetCookie(w, cookie)
	return seeOther(w, v, address)
}

// errandCookie is Lax as the session's is, or it would not come back from the provider's site.
func (p providerPages) errandCookie(value string) *http.Cookie {
	cookie := p.cookie(value)
	cookie.Name += "-oidc"
	return cookie
}

func (p providerPages) errandOf(v *Visit) (e errand, ok bool) {
	cookie, err := v.Cookie(p.errandCookie("").Name)
	if err != nil {
		return e, false
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // what does not decode does not open
	plain, err := p.Store.Key().Open(errandLabel, sealed)
	ok = err == nil && json.Unmarshal(plain, &e) == nil
	return e, ok
}

func (p providerPages) finish(w http.ResponseWriter, v *Visit) error {
	e, ok := p.errandOf(v)
	if !ok {
		return p.turnBack(w, v, "/", fault.New(fault.Forbidden, "That sign-in is over, or did not begin in this browser. Try again."))
	}
	http.SetCookie(w, p.errandCookie(""))
	session, err := p.letIn(v, e.Attempt)
	if err != nil {
		return p.turnBack(w, v, string(e.Next), err)
	}
	// The next page must not race with the store's signal, which makes good a failure here.
	_ = p.groups.Load()
	return p.enter(w, v, session, string(e.Next))
}

// letIn commits the session, the groups and their record together.
func (p providerPages) letIn(v *Visit, attempt oidc.Attempt) (session string, err error) {
	in, err := p.provider.Finish(v.Context(), attempt, v.URL.Query())
	if err != nil {
		return "", err
	}
	person, err := p.Directory.PersonByAccount(in.Account, p.groups.Of(in.Claimed))
	if err != nil {
		return "", err
	}
	how := fmt.Sprintf("through %s as %q", in.Account.Issuer, in.Account.Subject)
	err = p.Store.Update(func(tx *store.Tx) error {
		p.groups.Remember(tx, person, in.Claimed)
		session = openSession(tx, v, person, how, p.provider.MaxSession())
		return nil
	})
	return session, err
}

// turnBack shows the sign-in page again, where a token still works.
func (p providerPages) turnBack(w http.ResponseWriter, v *Visit, next string, err error) error {
	told := p.explain(err)
	if p.Failures.Allow() {
		p.Log.Warn("a sign-in failed", "from", v.RemoteAddr, "problem", told.Message)
	}
	return p.askForToken(w, v, api.StatusOf(told), next, told.Message)
}
