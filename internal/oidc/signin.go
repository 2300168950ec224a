package oidc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"interlock/internal/fault"
	"interlock/internal/identity"
)

// AttemptLife is how long a person has at the provider.
const AttemptLife = 15 * time.Minute

// Attempt is a sign-in that has begun. It is a secret that the browser keeps,
// so that any replica can finish it.
type Attempt struct {
	State    string    `json:"state"`
	Nonce    string    `json:"nonce"`
	Verifier string    `json:"verifier"`
	Until    time.Time `json:"until"`
}

// SignIn is the provider's word on who has signed in.
type SignIn struct {
	Account identity.Account
	// Claimed has the values of the groups claim.
	Claimed []string
}

// Begin starts the authorization code flow, and returns where to send the browser.
func (p *Provider) Begin() (address string, a Attempt, err error) {
	found, err := p.discover()
	if err != nil {
		return "", a, err
	}
	a = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Until: time.Now().Add(AttemptLife)}
	return found.oauth.AuthCodeURL(a.State, gooidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish takes the query with which the browser came back.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (SignIn, error) {
	if time.Now().After(a.Until) || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(a.State)) != 1 {
		return SignIn{}, fault.New(fault.Forbidden, "That sign-in is not the last that this browser began, or it took too long. Try again.")
	}
	if refusal := answer.Get("error"); refusal != "" {
		return SignIn{}, fault.New(fault.Forbidden, "The provider did not sign you in: %.64q %.200s", refusal, answer.Get("error_description"))
	}
	found, err := p.discover()
	if err != nil {
		return SignIn{}, err
	}
	ctx = gooidc.ClientContext(ctx, p.client)
	tokens, err := found.oauth.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return SignIn{}, p.refuse(fault.BackendError, "The provider did not complete the sign-in", withoutBody(err))
	}
	jwt, _ := tokens.Extra("id_token").(string)
	token, said, err := p.verify(ctx, found, jwt, p.config.ClientID)
	if err != nil {
		return SignIn{}, err
	}
	if token.Nonce != a.Nonce {
		return SignIn{}, fault.New(fault.Forbidden, "The provider's token belongs to another sign-in. Try again.")
	}
	if err := p.complete(ctx, found, tokens, token.Subject, said); err != nil {
		return SignIn{}, p.refuse(fault.BackendError, "The provider did not say who you are", err)
	}
	in := SignIn{Account: identity.Account{Issuer: p.config.Issuer, Subject: token.Subject, Email: said.verifiedEmail()}}
	if in.Claimed, err = said.list(p.config.GroupsClaim); err != nil && len(p.config.Groups) > 0 {
		return SignIn{}, fault.New(fault.BackendError, "The provider's claim %q is not a list of names.", p.config.GroupsClaim)
	}
	return in, nil
}

// complete asks for the claims that the ID token lacks: the standard lets a
// provider give them at its UserInfo endpoint alone.
func (p *Provider) complete(ctx context.Context, found *discovery, tokens *oauth2.Token, subject string, said claims) error {
	lacksEmail := said["email_verified"] == nil && slices.Contains(p.config.Scopes, gooidc.ScopeEmail)
	lacksGroups := said[p.config.GroupsClaim] == nil && len(p.config.Groups) > 0
	if !lacksEmail && !lacksGroups || found.UserInfoEndpoint() == "" {
		return nil
	}
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("UserInfo is about another subject than the ID token")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	if lacksEmail {
		said["email"], said["email_verified"] = more["email"], more["email_verified"]
	}
	if lacksGroups {
		said[p.config.GroupsClaim] = more[p.config.GroupsClaim]
	}
	return nil
}

// withoutBody drops the text of a token endpoint's refusal, which may quote the client's secret.
func withoutBody(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("its token endpoint answered %d %.64q", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	return err
}
