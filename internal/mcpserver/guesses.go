package mcpserver

import (
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"interlock/internal/api"
	"interlock/internal/oidc"
)

// limitGuesses logs wrong tokens, and refuses them with 429 once too many have
// come. The allowance is not the people's, whom a misconfigured agent should not trouble.
func (s *Server) limitGuesses(next http.Handler) http.Handler {
	failures := api.NewFailureLimit()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, wrong := s.guessIn(r); wrong {
			if !failures.Allow() {
				refuse(w, http.StatusTooManyRequests, nil, jsonrpc.CodeInvalidRequest, api.TooManyFailures(w.Header()).Message)
				return
			}
			log := s.Log.With("from", r.RemoteAddr, "route", "/mcp")
			if agent, echoed := s.Directory.AgentByToken(token + "\n"); echoed {
				log = log.With("agent", agent.Name, "cause", "its token_sha256 is of the token and a newline; hash it with printf %s, not echo")
			}
			log.Warn("a sign-in failed")
		}
		next.ServeHTTP(w, r)
	})
}

// guessIn finds a bearer token that is no agent's. Neither a missing token nor
// a JWT is a guess: only a 401 sends their client to the provider for a new one.
func (s *Server) guessIn(r *http.Request) (token string, wrong bool) {
	fields := strings.Fields(r.Header.Get("Authorization")) // as the SDK reads it
	if len(fields) != 2 || s.Provider != nil && oidc.IsJWT(fields[1]) {
		return "", false
	}
	_, known := s.Directory.AgentByToken(fields[1])
	return fields[1], !known
}
