package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

// conformanceScenarios are the official suite's scenarios that fit a server
// with tools only, by revision. The others need the suite's own fixtures.
var conformanceScenarios = map[string][]string{
	"2025-11-25": {"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection", "server-session-lifecycle"},
	"2026-07-28": {"server-stateless", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection", "caching", "http-header-validation"},
}

func TestConformance(t *testing.T) {
	t.Parallel()
	nodeCommand(t)
	r := rig.Start(t, rig.Options{})
	daemon, err := url.Parse(r.URL)
	if err != nil {
		t.Fatal(err)
	}
	// The suite cannot send a token.
	proxy := testenv.Proxy(daemon)
	withToken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+rig.Token(rig.Assistant))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(withToken.Close)

	for revision, scenarios := range conformanceScenarios {
		for _, scenario := range scenarios {
			t.Run(revision+"/"+scenario, func(t *testing.T) {
				out, err := nodeCommand(t, "node_modules/.bin/conformance", "server", "--url", withToken.URL+"/mcp",
					"--spec-version", revision, "--scenario", scenario, "--expected-failures", "expected-failures.yaml").CombinedOutput()
				if err != nil {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
	}
}
