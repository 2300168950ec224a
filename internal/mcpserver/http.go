package mcpserver

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// statelessSince is the revision that did away with sessions.
	statelessSince = "2026-07-28"
	// idleSession is how long a legacy session is kept with no call.
	idleSession = 30 * time.Minute
	// keepAlive keeps bytes flowing to clients that give up on a silent response.
	keepAlive = 10 * time.Second
)

type endpoint = http.Handler

// newEndpoint joins two of the SDK's handlers, since neither serves both eras in full.
func (s *Server) newEndpoint(server *mcp.Server) endpoint {
	serve := func(*http.Request) *mcp.Server { return server }
	// The SDK refuses a public name on a loopback listener, which is just what a proxy sends.
	proxied := !isLoopback(s.PublicURL)
	legacy := mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{
		SessionTimeout: idleSession, StreamKeepAlive: keepAlive, DisableLocalhostProtection: proxied,
	})
	stateless := mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true, StreamKeepAlive: keepAlive, DisableLocalhostProtection: proxied,
	})
	eitherEra := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isStateless(r) {
			stateless.ServeHTTP(w, r)
		} else {
			legacy.ServeHTTP(w, r)
		}
	})
	authenticate := auth.RequireBearerToken(s.verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true, ResourceMetadataURL: s.metadataURL()})
	return promptBodyOnly(s.ownOriginOnly(s.limitGuesses(authenticate(wholeBodyOnly(eitherEra)))))
}

func isStateless(r *http.Request) bool { return r.Header.Get("Mcp-Protocol-Version") >= statelessSince }

// connectionKey finds the HTTP request's context among a token's extras, which
// are all that the SDK carries from a legacy request to its handler.
const connectionKey = "connection"

// verify accepts agents' tokens only. The name binds a legacy session to its agent.
func (s *Server) verify(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	agent, err := s.agentOf(ctx, token)
	if err != nil {
		return nil, err
	}
	return &auth.TokenInfo{UserID: agent.Name, Extra: map[string]any{connectionKey: ctx}}, nil
}

// connectionOf returns a context that ends when the call's reply can no longer be delivered.
func connectionOf(request *mcp.CallToolRequest) context.Context {
	return request.Extra.TokenInfo.Extra[connectionKey].(context.Context)
}

// ownOriginOnly keeps other sites' pages out, on every method.
func (s *Server) ownOriginOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && origin != s.PublicURL && (!isLoopback(origin) || origin != "http://"+r.Host) {
			refuse(w, http.StatusForbidden, nil, jsonrpc.CodeInvalidRequest, "Pages of another origin may not call Interlock.")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}
