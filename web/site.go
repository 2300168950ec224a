// Package web is the page on which people answer requests. It is rendered on
// the server and works without JavaScript, which only keeps it up to date. It
// translates, and the gate decides.
package web

import (
	"crypto/subtle"
	"embed"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/time/rate"

	"interlock/internal/api"
	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/store"
)

//go:embed assets templates
var files embed.FS

// Options are what a site needs.
type Options struct {
	Gate      *gate.Gate
	Directory *identity.Directory
	Store     *store.Store
	PublicURL string
	// Warnings returns what everyone should know, such as that the policy failed to reload.
	Warnings func() []string
	// Failures comes from [api.NewFailureLimit], and is shared with the API.
	Failures *rate.Limiter
	Log      *slog.Logger
}

// Site is the page, as an [http.Handler].
type Site struct {
	Options
	routes  *http.ServeMux
	origins *http.CrossOriginProtection
	streams api.Streams
	// providerLink begins a sign-in through the OIDC provider, if there is one.
	providerLink string
}

// New returns a site.
func New(o Options) *Site {
	s := &Site{Options: o, routes: http.NewServeMux(), origins: http.NewCrossOriginProtection()}
	s.HandleOpen("GET /assets/{name}", serveAsset)
	s.HandleOpen("GET /sign-in", s.signInForm)
	s.HandleOpen("POST /sign-in", s.signIn)
	s.HandleOpen("GET /sign-in/{code}", s.linkForm)
	s.HandleOpen("POST /sign-in/{code}", s.useLink)
	s.HandleOpen("/", func(http.ResponseWriter, *Visit) error { return errNoSuchPage })
	s.HandleOpen("POST /sign-out", s.signOut)
	s.Handle("GET /{$}", s.pending)
	s.Handle("GET /history", s.history)
	s.Handle("GET /requests/{id}", s.request)
	s.Handle("POST /requests/{id}", s.answer)
	s.Handle("GET /grants", s.grants)
	s.Handle("POST /grants", s.revoke)
	s.Handle("GET /freeze", s.freezes)
	s.Handle("POST /freeze", s.changeFreeze)
	s.Handle("GET /events", s.events)
	return s
}

var errNoSuchPage = fault.New(fault.NotFound, "There is no such page.")

// contentPolicy allows nothing inline, and nothing from elsewhere.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	s.routes.ServeHTTP(w, r)
}

// Visit is a request for a page.
type Visit struct {
	*http.Request
	// By is who is signed in. Its Person has no name if nobody is.
	By gate.Actor
	// session is the cookie's value, if it is that of a live session.
	session string
}

// CSRF is the value of the field "csrf", which every form of a signed-in person must post.
func (v *Visit) CSRF() string { return identity.HashToken("csrf " + v.session) }

// text returns a posted field as a person typed it.
func (v *Visit) text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(v.PostFormValue(name), "\uFFFD"), "\r\n", "\n"))
}

// Handler answers a visit. An error that it returns is shown as a page, so it
// must not have begun the reply.
type Handler func(http.ResponseWriter, *Visit) error

// Handle adds a route for signed-in people. Others sign in, and then come back to it.
func (s *Site) Handle(pattern string, handle Handler) {
	s.HandleOpen(pattern, func(w http.ResponseWriter, v *Visit) error {
		reading := v.Method == http.MethodGet || v.Method == http.MethodHead
		switch {
		case v.session == "" && !reading:
			return s.askForToken(w, v, http.StatusUnauthorized, v.URL.RequestURI(), "You are not signed in, so nothing was done.")
		case v.session == "":
			http.Redirect(w, v.Request, "/sign-in?"+url.Values{"next": {v.URL.RequestURI()}}.Encode(), http.StatusSeeOther)
			return nil
		case !reading && subtle.ConstantTimeCompare([]byte(v.PostFormValue("csrf")), []byte(v.CSRF())) != 1:
			return fault.New(fault.Forbidden, "The form is not from this sign-in, so nothing was done. Open the page again.")
		}
		return handle(w, v)
	})
}

// HandleOpen adds a route that needs no sign-in.
func (s *Site) HandleOpen(pattern string, handle Handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &Visit{Request: r, By: gate.Actor{Channel: approval.Page}}
		err := s.admit(w, v)
		if err == nil {
			err = handle(w, v)
		}
		if err != nil {
			s.fail(w, v, err)
		}
	})
}

func (s *Site) admit(w http.ResponseWriter, v *Visit) error {
	if s.origins.Check(v.Request) != nil {
		return fault.New(fault.Forbidden, "The form came from another site, so nothing was done.")
	}
	v.Body = http.MaxBytesReader(w, v.Body, api.MaxBody)
	if v.ParseForm() != nil {
		return fault.New(fault.InvalidArgument, "The form is malformed, or larger than %d KiB.", api.MaxBody>>10)
	}
	return s.recognise(v)
}

func (s *Site) fail(w http.ResponseWriter, v *Visit, err error) {
	told := s.explain(err)
	status := api.StatusOf(told)
	if s.Render(w, v, Page{Template: errorTemplate, Status: status, Title: http.StatusText(status), Data: told.Message}) != nil {
		http.Error(w, told.Message, status)
	}
}

// explain returns what a person may be told of an error, and logs what they may not.
func (s *Site) explain(err error) *fault.Error {
	told := fault.From(err)
	if told.Code == fault.Internal {
		s.Log.Error("the page failed", "error", err)
	}
	return told
}

func seeOther(w http.ResponseWriter, v *Visit, path string) error {
	http.Redirect(w, v.Request, path, http.StatusSeeOther)
	return nil
}
