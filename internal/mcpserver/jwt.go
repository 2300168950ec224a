package mcpserver

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/oidc"
)

// metadataPath is where RFC 9728 puts the description of /mcp.
const metadataPath = "/.well-known/oauth-protected-resource/mcp"

// Metadata returns the route that names the provider to clients. The server must have one.
func (s *Server) Metadata() (pattern string, handler http.Handler) {
	return metadataPath, auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: s.PublicURL + "/mcp", ResourceName: "Interlock",
		AuthorizationServers: []string{s.Provider.Issuer()}, BearerMethodsSupported: []string{"header"},
	})
}

// metadataURL is empty with no provider, or a 401 would send clients looking for one.
func (s *Server) metadataURL() string {
	if s.Provider == nil {
		return ""
	}
	return s.PublicURL + metadataPath
}

// agentOf finds the agent behind its own token or a JWT. A provider that is
// down is no [auth.ErrInvalidToken], which makes a client throw its token away.
func (s *Server) agentOf(ctx context.Context, token string) (identity.Agent, error) {
	if agent, ok := s.Directory.AgentByToken(token); ok {
		return agent, nil
	}
	if s.Provider == nil || !oidc.IsJWT(token) {
		return identity.Agent{}, fmt.Errorf("%w: its SHA-256 is no agent's token_sha256", auth.ErrInvalidToken)
	}
	account, err := s.Provider.VerifyAccessToken(ctx, token)
	if fault.Is(err, fault.Forbidden) {
		return identity.Agent{}, fmt.Errorf("%w: %w", auth.ErrInvalidToken, err)
	} else if err != nil {
		return identity.Agent{}, err
	}
	agent, ok := s.Directory.AgentByAccount(account)
	if !ok {
		return identity.Agent{}, fmt.Errorf("%w: the subject %q is not an agent's", auth.ErrInvalidToken, account.Subject)
	}
	return agent, nil
}
