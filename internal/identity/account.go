package identity

import (
	"strings"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// Account is someone at an OIDC provider. The configuration gives a subject or
// an address; a token may give both.
type Account struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject,omitzero"`
	// Email has been verified by the provider.
	Email string `json:"email,omitzero"`
}

// Membership is the groups that the provider put an account in, and until when that holds.
type Membership struct {
	Groups []string
	Until  time.Time
}

func accountAt(provider *config.OIDC, subject, email string) Account {
	if provider == nil || subject+email == "" {
		return Account{}
	}
	return Account{Issuer: provider.Issuer, Subject: subject, Email: email}
}

// Key names the account in a form that fits any store. It is empty for the zero account.
func (a Account) Key() string {
	if a == (Account{}) {
		return ""
	}
	return HashToken(a.Issuer + "\n" + a.Subject + "\n" + a.Email)
}

func (a Account) bySubject() Account { return Account{Issuer: a.Issuer, Subject: a.Subject} }

// byEmail folds ASCII alone: Unicode would turn a Kelvin sign into someone else's k.
func (a Account) byEmail() Account {
	lower := func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}
	return Account{Issuer: a.Issuer, Email: strings.Map(lower, a.Email)}
}

// PersonByAccount finds the one person that an account belongs to, and adds
// the groups that the provider has just named to those of their entry.
func (d *Directory) PersonByAccount(a Account, groups []string) (Person, error) {
	l := d.listing()
	_, isAgent := l.agentsByAccount[a.bySubject()]
	bySubject, hasSubject := l.peopleByAccount[a.bySubject()]
	byEmail, hasEmail := l.peopleByAccount[a.byEmail()]
	switch {
	case isAgent:
		return Person{}, fault.New(fault.Forbidden, "That account is an agent's, and an agent cannot sign in.")
	case hasSubject && hasEmail:
		return Person{}, fault.New(fault.Forbidden, "That account fits two people, %s and %s. Ask the operator to remove one.", bySubject.Name, byEmail.Name)
	case hasSubject:
		return bySubject.joining(groups), nil
	case hasEmail:
		return byEmail.joining(groups), nil
	case a.Email == "":
		return Person{}, fault.New(fault.Forbidden, "No person has the subject %q, and the provider gave no verified email address. Ask the operator to add you.", a.Subject)
	}
	return Person{}, fault.New(fault.Forbidden, "No person has the subject %q or the address %q. Ask the operator to add you.", a.Subject, a.Email)
}

// AgentByAccount finds the agent that an account belongs to, unless it is a person's too.
func (d *Directory) AgentByAccount(a Account) (Agent, bool) {
	l := d.listing()
	if _, isPerson := l.peopleByAccount[a.byEmail()]; isPerson {
		return Agent{}, false
	}
	agent, ok := l.agentsByAccount[a.bySubject()]
	return agent, ok
}
