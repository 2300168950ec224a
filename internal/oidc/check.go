package oidc

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Check tries all that can be tried with no person at hand: discovery, the
// keys, and the client's credentials. Its errors are for the operator.
func (p *Provider) Check(ctx context.Context) error {
	found, err := p.ask(ctx)
	if err != nil {
		return err
	}
	if err := p.checkKeys(ctx, found); err != nil {
		return fmt.Errorf("its keys cannot be read: %w", err)
	}
	// A code that was never issued is an invalid_grant, unless the client is refused first.
	_, err = found.oauth.Exchange(gooidc.ClientContext(ctx, p.client), "interlock-doctor", oauth2.VerifierOption(oauth2.GenerateVerifier()))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return nil
	}
	return withoutBody(err)
}

func (p *Provider) checkKeys(ctx context.Context, found *discovery) error {
	var document gooidc.ProviderConfig
	if err := found.Claims(&document); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, document.JWKSURL, nil)
	if err != nil {
		return err
	}
	reply, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	var set struct {
		Keys []struct{} `json:"keys"`
	}
	if json.UnmarshalRead(reply.Body, &set) != nil || len(set.Keys) == 0 {
		return fmt.Errorf("%s answered %d with none", document.JWKSURL, reply.StatusCode)
	}
	return nil
}
