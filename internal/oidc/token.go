package oidc

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"

	gooidc "github.com/coreos/go-oidc/v3/oidc"

	"interlock/internal/fault"
	"interlock/internal/identity"
)

// IsJWT reports whether a bearer token is worth asking the provider about.
func IsJWT(token string) bool { return strings.Count(token, ".") == 2 }

// VerifyAccessToken returns the account of a JWT that the provider made for
// this server. The error's code is [fault.Forbidden] if the token is to blame.
func (p *Provider) VerifyAccessToken(ctx context.Context, jwt string) (identity.Account, error) {
	found, err := p.discover()
	if err != nil {
		return identity.Account{}, err
	}
	token, said, err := p.verify(ctx, found, jwt, p.config.Audience)
	if err != nil {
		return identity.Account{}, err
	}
	return identity.Account{Issuer: p.config.Issuer, Subject: token.Subject, Email: said.verifiedEmail()}, nil
}

func (p *Provider) verify(ctx context.Context, found *discovery, jwt, audience string) (token *gooidc.IDToken, said claims, err error) {
	if token, err = found.tokens.Verify(ctx, jwt); err == nil {
		err = token.Claims(&said)
	}
	_, expired := errors.AsType[*gooidc.TokenExpiredError](err)
	switch {
	case expired:
		return nil, nil, fault.New(fault.Forbidden, "The token has expired.")
	case err != nil:
		return nil, nil, p.refuse(fault.Forbidden, "The token could not be verified as the provider's", err)
	case !slices.Contains(token.Audience, audience):
		return nil, nil, fault.New(fault.Forbidden, "The token's audience is not %q.", audience)
	case token.Subject == "":
		return nil, nil, fault.New(fault.Forbidden, "The token has no subject.")
	}
	return token, said, nil
}

// claims is what the provider says of someone.
type claims map[string]jsontext.Value

// verifiedEmail also takes "true" in quotes, as some providers write it.
func (c claims) verifiedEmail() (email string) {
	if strings.Trim(string(c["email_verified"]), `"`) != "true" || json.Unmarshal(c["email"], &email) != nil {
		return ""
	}
	return email
}

// list reads a claim that is absent, one string or a list of them.
func (c claims) list(name string) (values []string, err error) {
	switch value := c[name]; {
	case value == nil:
	case value.Kind() == '"':
		values = make([]string, 1)
		err = json.Unmarshal(value, &values[0])
	default:
		err = json.Unmarshal(value, &values)
	}
	return values, err
}
