package mcpserver

import (
	"encoding/json/jsontext"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"interlock/internal/api"
	"interlock/internal/config"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/oidc"
	"interlock/internal/plan"
)

// brokenTools panic on every call.
type brokenTools struct{}

func (brokenTools) Decode(string, jsontext.Value) (plan.Call, error) { panic("top secret") }

// inMemory runs a test on a fake clock, against a server whose tools are broken.
func inMemory(t *testing.T, test func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := New(Options{
			Gate: gate.New(gate.Options{Tools: brokenTools{}}), Directory: identity.NewDirectory(testConfig()),
			PublicURL: "https://interlock.example.com", Log: slog.New(slog.DiscardHandler),
		})
		test(&world{T: t, Server: s, client: httptest.NewTestServer(t, s).Client(), url: "http://interlock.example.com/mcp"})
		synctest.Sleep(2 * idleSession) // a session that is not freed by then fails the test
	})
}

const ping = `{"jsonrpc": "2.0", "id": 7, "method": "ping"}`

func (w *world) alive(agent string, session []string) bool {
	synctest.Wait()
	r := w.post(agent, ping, session...)
	return r.status == http.StatusOK && r.Error == nil
}

func TestBadInputGetsAProtocolError(t *testing.T) {
	inMemory(t, func(w *world) {
		session := w.greet(hasty, noElicitation)
		calling := func(tool string) string {
			return `{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "` + tool + `"}}`
		}
		type want struct {
			status int
			code   int64
			id     string
		}
		check := func(name string, got response, want want) {
			if got.status != want.status || got.Error == nil || got.Error.Code != want.code || string(got.ID) != want.id || strings.Contains(got.Error.Message, "top secret") {
				w.Errorf("%s: got HTTP %d, id %s and %+v; want %+v", name, got.status, got.ID, got.Error, want)
			}
			if !w.alive(hasty, session) {
				w.Fatalf("%s ended the session", name)
			}
		}
		for era, header := range map[string][]string{"no session": nil, "legacy": session, "stateless": {"Mcp-Protocol-Version", statelessSince}} {
			for name, c := range map[string]struct {
				body string
				want
			}{
				"empty":        {``, want{400, jsonrpc.CodeParseError, "null"}},
				"not JSON":     {`{"jsonrpc": "2.0", "id": 7,`, want{400, jsonrpc.CodeParseError, "null"}},
				"two messages": {ping + ping, want{400, jsonrpc.CodeParseError, "null"}},
				"not JSON-RPC": {`{"hello": "world"}`, want{400, jsonrpc.CodeInvalidRequest, "null"}},
				"a number":     {`7`, want{400, jsonrpc.CodeInvalidRequest, "null"}},
				"empty batch":  {`[]`, want{400, jsonrpc.CodeInvalidRequest, "null"}},
				"no params":    {`{"jsonrpc": "2.0", "id": 7, "method": "tools/call"}`, want{400, jsonrpc.CodeInvalidRequest, "7"}},
				"oversized":    {calling(strings.Repeat("x", MaxMessage)), want{413, jsonrpc.CodeInvalidRequest, "null"}},
			} {
				check(era+", "+name, w.post(hasty, c.body, header...), c.want)
			}
		}
		for _, params := range []string{`null`, `[]`, `{"capabilities": 7}`} {
			check("greeting with "+params, w.post(hasty, `{"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": `+params+`}`), want{400, jsonrpc.CodeInvalidParams, "7"})
		}
		check("legacy, unknown method", w.post(hasty, `{"jsonrpc": "2.0", "id": "a", "method": "tasks/get"}`, session...), want{200, jsonrpc.CodeMethodNotFound, `"a"`})
		check("legacy, unknown tool", w.post(hasty, calling("approve"), session...), want{200, jsonrpc.CodeInvalidParams, "7"})
		check("legacy, panic", w.post(hasty, calling("list_guests"), session...), want{200, jsonrpc.CodeInternalError, "7"})
		check("stateless, unknown tool", w.call(hasty, "approve", `{}`), want{400, jsonrpc.CodeInvalidParams, "1"})
		check("stateless, panic", w.call(hasty, "list_guests", `{}`), want{200, jsonrpc.CodeInternalError, "1"})
		for _, origin := range []string{"https://evil.example.com", "null", "http://interlock.example.com", "http://localhost:3000"} {
			check(origin, w.post(hasty, ping, append(session, "Origin", origin)...), want{403, jsonrpc.CodeInvalidRequest, "null"})
		}
		if !w.alive(hasty, append(session, "Origin", w.PublicURL)) {
			w.Error("the daemon's own origin is refused")
		}
	})
}

func TestSessionBelongsToItsAgent(t *testing.T) {
	inMemory(t, func(w *world) {
		session := w.greet(hasty, noElicitation)
		for agent, want := range map[string]int{patient: http.StatusForbidden, "nobody": http.StatusUnauthorized, "": http.StatusUnauthorized} {
			if got := w.post(agent, ping, session...).status; got != want {
				w.Errorf("%q got %d", agent, got)
			}
		}
	})
}

func TestWrongTokensAreLimitedAndLockNobodyOut(t *testing.T) {
	inMemory(t, func(w *world) {
		session := w.greet(hasty, noElicitation)
		want := func(token string, status int) {
			w.Helper()
			if got := w.post(token, ping, session...).status; got != status {
				w.Errorf("the token %q got %d, want %d", token, got, status)
			}
		}
		for range api.MaxFailures {
			want("wrong", http.StatusUnauthorized)
		}
		want("wrong", http.StatusTooManyRequests)
		want("with.no.provider", http.StatusTooManyRequests)
		want(hasty, http.StatusOK)
		want("", http.StatusUnauthorized)
		synctest.Sleep(time.Minute)
		want("wrong", http.StatusUnauthorized)
	})
}

func TestStaleJWTIsNoGuess(t *testing.T) {
	s := &Server{Directory: identity.NewDirectory(testConfig()), Provider: new(oidc.Provider)}
	if _, wrong := s.guessIn(&http.Request{Header: http.Header{"Authorization": {"Bearer an.expired.jwt"}}}); wrong {
		t.Error("a flood of guesses would keep its client from the 401 that makes it get a new one")
	}
}

func TestLogNamesAHashMadeWithEcho(t *testing.T) {
	cfg, log := testConfig(), new(strings.Builder)
	cfg.Agents["echoed"] = config.Agent{TokenSHA256: identity.HashToken("top-secret\n")}
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer top-secret")
	New(Options{Directory: identity.NewDirectory(cfg), Log: slog.New(slog.NewTextHandler(log, nil))}).ServeHTTP(reply, request)
	if text := log.String(); reply.Code != http.StatusUnauthorized || !strings.Contains(text, "agent=echoed") || strings.Contains(text, "top-secret") {
		t.Errorf("it got %d, and the log says %s", reply.Code, text)
	}
}

func TestIdleSessionsAreFreed(t *testing.T) {
	inMemory(t, func(w *world) {
		idle, used := w.greet(hasty, noElicitation), w.greet(hasty, noElicitation)
		for range 2 {
			if synctest.Sleep(idleSession - time.Second); !w.alive(hasty, used) {
				w.Error("a session in use was freed")
			}
		}
		if got := w.post(hasty, ping, idle...).status; got != http.StatusNotFound {
			w.Errorf("the idle session answers %d", got)
		}
	})
}

func TestNewSessionDisplacesTheIdlest(t *testing.T) {
	inMemory(t, func(w *world) {
		others := w.greet(patient, noElicitation)
		first, second := w.greet(hasty, noElicitation), w.greet(hasty, noElicitation)
		for range mostSessions - 2 {
			w.greet(hasty, noElicitation)
		}
		w.alive(hasty, first)
		newest := w.greet(hasty, noElicitation)
		if w.alive(hasty, second) || !w.alive(hasty, first) || !w.alive(hasty, newest) || !w.alive(patient, others) {
			w.Error("another session than the agent's idlest was displaced")
		}
	})
}

func TestSlowBodyIsGivenUpOn(t *testing.T) {
	inMemory(t, func(w *world) {
		for agent, want := range map[string]int{hasty: http.StatusRequestTimeout, "nobody": http.StatusUnauthorized} {
			stalled, never := io.Pipe()
			began := time.Now()
			response := w.open(w.Context(), agent, io.MultiReader(strings.NewReader(`{"jsonrpc"`), stalled))
			if response.StatusCode != want || time.Since(began) > bodyTime {
				w.Errorf("%s got %s after %s", agent, response.Status, time.Since(began))
			}
			never.Close()
			response.Body.Close()
		}
	})
}

func TestBodyDeadlineDoesNotEndAHeldCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := promptBodyOnly(wholeBodyOnly(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if time.Sleep(2 * bodyTime); r.Context().Err() != nil {
				t.Error("the call was ended")
			}
		})))
		w := &world{T: t, client: httptest.NewTestServer(t, held).Client(), url: "http://interlock.example.com/mcp"}
		w.post(hasty, ping)
	})
}
