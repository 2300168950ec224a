package doctor

import (
	"context"
	"fmt"
	"log/slog"

	"interlock/internal/config"
	"interlock/internal/oidc"
)

func examineProvider(ctx context.Context, cfg *config.Config) []Finding {
	const about subject = "oidc"
	provider, err := oidc.New(*cfg.OIDC, cfg.PublicURL, slog.New(slog.DiscardHandler))
	if err != nil {
		return []Finding{about.fail(err, "Put the certificate of the provider's CA there, in PEM.")}
	}
	if err := provider.Check(ctx); err != nil {
		return []Finding{about.fail(fmt.Errorf("%s: %.500s", cfg.OIDC.Issuer, err.Error()),
			"Write issuer exactly as the provider does, set ca_file if its CA is private, and for invalid_client check client_id and client_secret.")}
	}
	return []Finding{about.ok("%s has keys and does not refuse the client; it must allow the redirect URI %s", cfg.OIDC.Issuer, cfg.PublicURL+oidc.CallbackPath)}
}
