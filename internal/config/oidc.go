package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// OIDC is the provider through which people sign in, and from which agents get JWTs.
type OIDC struct {
	// Issuer is as the provider writes it, since a final slash counts.
	Issuer   string `toml:"issuer"`
	ClientID string `toml:"client_id"`
	// ClientSecret is empty for a public client.
	ClientSecret Secret `toml:"client_secret"`
	// With no CAFile, the system's roots are trusted.
	CAFile string `toml:"ca_file"`
	// Scopes always has openid.
	Scopes      []string `toml:"scopes"`
	GroupsClaim string   `toml:"groups_claim"`
	// Groups maps a group of people to the value in GroupsClaim that puts a person in it.
	Groups map[string]string `toml:"groups"`
	// KeepGroups is how long those groups hold after a sign-in.
	KeepGroups Duration `toml:"keep_groups"`
	MaxSession Duration `toml:"max_session"`
	// Audience is what an agent's JWT must be addressed to.
	Audience string `toml:"audience"`
}

const (
	defaultOIDCSession = 12 * time.Hour
	defaultKeepGroups  = day
)

var (
	// opaque is a value that only the provider gives meaning to.
	opaque     = regexp.MustCompile(`^[^\s[:cntrl:]]([^[:cntrl:]]*[^\s[:cntrl:]])?$`)
	scopeShape = regexp.MustCompile(`^[!#-\[\]-~]+$`)
	emailShape = regexp.MustCompile(`^[!-?A-~]+@[!-?A-~]+$`)
)

func (o *OIDC) complete(k key, publicURL string) {
	const example = "https://login.example.com/realms/ops"
	issuer := k.at("issuer")
	if o.Issuer = strings.TrimSpace(o.Issuer); o.Issuer == "" {
		issuer.fail("is missing; it must be a URL such as %s", example)
	}
	if u := issuer.publicURL(o.Issuer, example); strings.Contains(u.Path, "/.well-known/") || u.Fragment != "" {
		issuer.fail("must end before any /.well-known/ or #, like %s", example)
	}
	k.at("client_id").match(o.ClientID, opaque, "the ID under which the provider knows Interlock")
	o.CAFile = k.at("ca_file").file(o.CAFile)

	if !k.at("scopes").written() {
		o.Scopes = []string{"email"}
	}
	for i, scope := range o.Scopes {
		k.at("scopes").index(i).match(scope, scopeShape, `one scope, such as "groups"`)
	}
	if !slices.Contains(o.Scopes, "openid") {
		o.Scopes = slices.Insert(o.Scopes, 0, "openid")
	}

	o.Audience = cmp.Or(o.Audience, publicURL+"/mcp")
	if o.Audience == o.ClientID {
		k.at("audience").fail("is the same as client_id, so a token made for signing in would pass for an agent's; give each its own")
	}
	o.completeGroups(k)
}

func (o *OIDC) completeGroups(k key) {
	if o.GroupsClaim != "" && len(o.Groups) == 0 {
		k.at("groups").fail(`is missing; groups_claim needs it, to say which of the provider's groups count, like { dba = "database-admins" }`)
	}
	o.GroupsClaim = cmp.Or(o.GroupsClaim, "groups")
	completeEach(k.at("groups"), o.Groups, func(value *string, k key) {
		k.match(*value, opaque, "a group as the provider writes it in the claim")
	})

	if session := k.at("max_session"); !session.written() {
		o.MaxSession.Duration = defaultOIDCSession
	} else if o.MaxSession.Duration == 0 {
		session.fail("must be longer than zero")
	}
	if keep := k.at("keep_groups"); !keep.written() {
		o.KeepGroups.Duration = max(defaultKeepGroups, o.MaxSession.Duration)
	} else if o.KeepGroups.Duration < o.MaxSession.Duration {
		keep.fail("must be at least max_session, %s, or people would lose their groups while signed in", o.MaxSession.Duration)
	}
}

// Fills reports whether anyone is in a group, or could be by signing in.
func (c *Config) Fills(group string) bool {
	for _, p := range c.People {
		if slices.Contains(p.Groups, group) || p.OIDCSubject+p.OIDCEmail != "" && c.OIDC.Groups[group] != "" {
			return true
		}
	}
	return false
}

// claimSubject shares one name space between agents and people, so that no subject is both.
func (taken credentials) claimSubject(k key, subject string, provider *OIDC) {
	k.match(subject, opaque, "the sub claim of the provider's tokens, with no space around it")
	k.needs(provider)
	taken.claim(k, "subject "+subject)
}

func (taken credentials) claimEmail(k key, email string, provider *OIDC) string {
	k.match(strings.TrimSpace(email), emailShape, `an address in ASCII, such as "oncall@example.com"`)
	k.needs(provider)
	email = strings.ToLower(strings.TrimSpace(email))
	taken.claim(k, "email "+email)
	return email
}

func (k key) needs(provider *OIDC) {
	if provider == nil {
		k.fail("needs an [oidc] table, which names the provider")
	}
}
