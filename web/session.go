package web

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// sessionLife is long enough that nobody must find their token each night of a week on call.
const sessionLife = 7 * 24 * time.Hour

// pass lets its bearer in as a person, for as long as that person's token and account stay the same.
type pass struct {
	Person string `json:"person"`
	// Credential is a hash of [identity.Person.Credential].
	Credential string `json:"credential"`
}

// The tables are keyed by the hash of a secret, so the store's file signs nobody in.
const (
	sessions store.Table[pass] = "sessions"
	links    store.Table[pass] = "sign_in_links"
)

// DropSignIns ends every session and sign-in link.
func DropSignIns(tx *store.Tx) {
	for _, table := range []store.Table[pass]{sessions, links} {
		for key := range table.Scan(tx, store.Span{}) {
			table.Delete(tx, key)
		}
	}
}

func passOf(person identity.Person) pass {
	return pass{Person: person.Name, Credential: identity.HashToken(person.Credential)}
}

// issue stores a pass, and returns its secret.
func issue(tx *store.Tx, table store.Table[pass], person identity.Person, life time.Duration) string {
	secret := rand.Text()
	table.PutUntil(tx, identity.HashToken(secret), passOf(person), tx.Now.Add(life))
	return secret
}

// bearer returns the person whom a secret lets in.
func (s *Site) bearer(tx *store.Tx, table store.Table[pass], secret string) (identity.Person, bool) {
	held, live := table.Get(tx, identity.HashToken(secret))
	person, known := s.Directory.People()[held.Person]
	if !live || !known || held != passOf(person) {
		return identity.Person{}, false
	}
	return person, true
}

// recognise fills in who is signed in now, if anyone is.
func (s *Site) recognise(v *Visit) error {
	v.By.Person, v.session = identity.Person{}, ""
	cookies := v.CookiesNamed(s.cookie("").Name)
	if len(cookies) == 0 {
		return nil
	}
	return s.Store.View(func(tx *store.Tx) error {
		if person, ok := s.bearer(tx, sessions, cookies[0].Value); ok {
			v.By.Person, v.session = person, cookies[0].Value
		}
		return nil
	})
}

// cookie is Lax, not Strict, so that a link in chat opens signed in.
func (s *Site) cookie(session string) *http.Cookie {
	cookie := &http.Cookie{
		Name: "interlock", Value: session, Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if strings.HasPrefix(s.PublicURL, "https:") {
		cookie.Name, cookie.Secure = "__Host-interlock", true
	}
	if session == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// StartSession signs in a person of the directory who has proved who they are,
// and sends them on to next, if that is a path of this site. The record says how: "with a token".
func (s *Site) StartSession(w http.ResponseWriter, v *Visit, person identity.Person, how, next string) error {
	var session string
	err := s.Store.Update(func(tx *store.Tx) error { session = openSession(tx, v, person, how, sessionLife); return nil })
	if err != nil {
		return err
	}
	return s.enter(w, v, session, next)
}

// openSession replaces the visitor's session, on the record, and returns the new one's secret.
func openSession(tx *store.Tx, v *Visit, person identity.Person, how string, life time.Duration) string {
	if v.session != "" {
		sessions.Delete(tx, identity.HashToken(v.session))
	}
	record := gate.Actor{Person: person, Channel: approval.Page}.Record(audit.SignIn)
	record.Note = how + ", from " + v.RemoteAddr
	tx.Record(record)
	return issue(tx, sessions, person, life)
}

func (s *Site) enter(w http.ResponseWriter, v *Visit, session, next string) error {
	http.SetCookie(w, s.cookie(session))
	return seeOther(w, v, local(next))
}

// local returns next if no browser could read it as another site's address.
func local(next string) string {
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}

func (s *Site) signOut(w http.ResponseWriter, v *Visit) error {
	err := s.Store.Update(func(tx *store.Tx) error { sessions.Delete(tx, identity.HashToken(v.session)); return nil })
	if err != nil {
		return err
	}
	http.SetCookie(w, s.cookie(""))
	return seeOther(w, v, "/sign-in")
}
