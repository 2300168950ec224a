package config

import (
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

var (
	slackUserID = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)
	// emptyTokenHashes are what comes of hashing a shell variable that is not set, with printf and with echo.
	emptyTokenHashes = []string{fmt.Sprintf("%x", sha256.Sum256(nil)), fmt.Sprintf("%x", sha256.Sum256([]byte("\n")))}
)

// credentials maps each token hash, Slack id and account at the provider to the key that holds it.
type credentials map[string]key

func (c *Config) completeIdentities(top key) {
	taken := credentials{}
	completeEach(top.at("agents"), c.Agents, func(a *Agent, k key) { a.complete(k, c, taken) })
	completeEach(top.at("people"), c.People, func(p *Person, k key) { p.complete(k, c, taken) })
}

func (a *Agent) complete(k key, c *Config, taken credentials) {
	subject := k.at("oidc_subject")
	if a.TokenSHA256 != "" || !subject.given(a.OIDCSubject) {
		a.TokenSHA256 = taken.claimToken(k.at("token_sha256"), a.TokenSHA256)
	}
	if a.OIDCSubject != "" {
		taken.claimSubject(subject, a.OIDCSubject, c.OIDC)
	}
	if a.Owner != "" {
		k.at("owner").refer(a.Owner, "people", c.People)
	}
	k.at("groups").names(a.Groups)
	if !k.at("wait").written() {
		a.Wait = c.Wait
	}
	if !k.at("max_pending").written() {
		a.MaxPending = DefaultMaxPending
	} else if a.MaxPending < 1 {
		k.at("max_pending").fail("must be at least 1")
	}
	if rate := a.CallsPerSecond; rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		k.at("calls_per_second").fail("must be a positive number, or 0 for no limit")
	}
}

func (p *Person) complete(k key, c *Config, taken credentials) {
	token, slack, subject, email := k.at("token_sha256"), k.at("slack_id"), k.at("oidc_subject"), k.at("oidc_email")
	if p.TokenSHA256 != "" {
		p.TokenSHA256 = taken.claimToken(token, p.TokenSHA256)
	} else if !slack.given(p.SlackID) && !subject.given(p.OIDCSubject) && !email.given(p.OIDCEmail) {
		token.fail("is missing; a person needs it, an oidc_subject, an oidc_email or a slack_id, and `interlock token` makes one")
	}
	switch {
	case p.OIDCSubject != "" && p.OIDCEmail != "":
		email.fail("a person has one account at the provider; keep one of oidc_subject and oidc_email")
	case p.OIDCSubject != "":
		taken.claimSubject(subject, p.OIDCSubject, c.OIDC)
	case p.OIDCEmail != "":
		p.OIDCEmail = taken.claimEmail(email, p.OIDCEmail, c.OIDC)
	}
	if p.SlackID != "" {
		slack.match(p.SlackID, slackUserID, `a member ID such as "U0123456789" (in Slack: Profile, Copy member ID)`)
		taken.claim(slack, p.SlackID)
	}
	k.at("groups").names(p.Groups)
}

func (taken credentials) claimToken(k key, hash string) string {
	hash = strings.ToLower(strings.TrimSpace(hash))
	hash = strings.TrimSuffix(hash, "  -") // as sha256sum prints it
	k.match(hash, sha256Hex, "the token's SHA-256 in 64 hex digits, as `interlock token` prints it, not the token")
	if slices.Contains(emptyTokenHashes, hash) {
		k.fail("is the hash of an empty token; `interlock token` makes a real one")
	}
	taken.claim(k, hash)
	return hash
}

func (taken credentials) claim(k key, credential string) {
	if first, ok := taken[credential]; ok {
		k.fail("is the same as %s on line %d; each identity needs its own", first.path, first.line)
		return
	}
	taken[credential] = k
}
