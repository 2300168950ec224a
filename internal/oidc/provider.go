// Package oidc asks an OpenID Connect provider who someone is: a person who
// signs in, or an agent that presents a JWT. The configuration says who is who,
// so an account that it does not name is nobody.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// CallbackPath is where the provider sends people back to.
const CallbackPath = "/oidc/callback"

const (
	// rediscoverAfter bounds how long a key that the provider has withdrawn is trusted.
	rediscoverAfter = 15 * time.Minute
	// askAgainAfter spares the provider when it is down, and when tokens name keys that it lacks.
	askAgainAfter = time.Second
)

// Provider is reached only when it is needed, so one that is down stops nothing else.
type Provider struct {
	config    config.OIDC
	publicURL string
	client    *http.Client
	log       *slog.Logger
	// complaints keeps strangers from filling the log.
	complaints *rate.Limiter

	mu      sync.Mutex
	found   *discovery
	failure error
	until   time.Time
}

// discovery is what the provider says of itself.
type discovery struct {
	*gooidc.Provider
	oauth oauth2.Config
	// tokens checks signature, issuer and expiry. The audience is for [Provider.verify].
	tokens *gooidc.IDTokenVerifier
}

// New returns a provider without reaching it.
func New(c config.OIDC, publicURL string, log *slog.Logger) (*Provider, error) {
	client, err := newClient(c)
	if err != nil {
		return nil, err
	}
	return &Provider{config: c, publicURL: publicURL, client: client, log: log, complaints: rate.NewLimiter(rate.Every(3*time.Second), 20)}, nil
}

// Issuer is the provider's name for itself.
func (p *Provider) Issuer() string { return p.config.Issuer }

// MaxSession is how long a sign-in lasts.
func (p *Provider) MaxSession() time.Duration { return p.config.MaxSession.Duration }

// discover shares one attempt among all who ask meanwhile, so none of them may cancel it.
func (p *Provider) discover() (*discovery, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().After(p.until) {
		p.found, p.failure = p.ask(context.Background())
		if p.until = time.Now().Add(rediscoverAfter); p.failure != nil {
			p.until = time.Now().Add(askAgainAfter)
		}
	}
	if p.failure != nil {
		return nil, p.refuse(fault.Unreachable, "The sign-in provider cannot be reached", p.failure)
	}
	return p.found, nil
}

func (p *Provider) ask(ctx context.Context) (*discovery, error) {
	found, err := gooidc.NewProvider(gooidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, err
	}
	endpoint := found.Endpoint()
	if endpoint.AuthURL == "" || endpoint.TokenURL == "" {
		return nil, errors.New("its discovery document lacks authorization_endpoint or token_endpoint")
	}
	if p.config.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &discovery{
		Provider: found,
		oauth: oauth2.Config{
			ClientID: p.config.ClientID, ClientSecret: string(p.config.ClientSecret),
			Endpoint: endpoint, RedirectURL: p.publicURL + CallbackPath, Scopes: p.config.Scopes,
		},
		tokens: found.VerifierContext(gooidc.ClientContext(ctx, paced(p.client)), &gooidc.Config{SkipClientIDCheck: true}),
	}, nil
}

// refuse logs a cause that is for the operator alone, since whoever asks is still a stranger.
func (p *Provider) refuse(code fault.Code, what string, cause error) error {
	if p.complaints.Allow() {
		p.log.Warn("OIDC failed", "what", what, "error", fmt.Sprintf("%.500v", cause))
	}
	return fault.New(code, "%s. Interlock's log has the cause.", what)
}
