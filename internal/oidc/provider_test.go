package oidc

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// These tests have the provider say what a real one would not. internal/e2e has a real one.

const (
	issuer   = "https://login.example.com"
	resource = "https://interlock.example.com/mcp"
	secret   = "hunter2"
)

type object = map[string]any

// wayward is a provider in memory, and the client of it.
type wayward struct {
	*Provider
	key        ed25519.PrivateKey
	idToken    string
	userInfo   object
	down       bool
	logged     strings.Builder
	keyFetches atomic.Int32
}

var encode = base64.RawURLEncoding.EncodeToString

func keyOf(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", seed))
}

func newWayward(t *testing.T) *wayward {
	t.Helper()
	w := &wayward{key: keyOf("first")}
	var err error
	w.Provider, err = New(config.OIDC{
		Issuer: issuer, ClientID: "interlock", ClientSecret: secret, Scopes: []string{"openid", "email"},
		GroupsClaim: "roles", Groups: map[string]string{"dba": "db"}, Audience: resource,
	}, "https://interlock.example.com", slog.New(slog.NewTextHandler(&w.logged, nil)))
	if err != nil {
		t.Fatal(err)
	}
	w.client = httptest.NewTestServer(t, w).Client()
	return w
}

func (w *wayward) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	out.Header().Set("Content-Type", "application/json")
	reply := w.userInfo
	switch {
	case w.down:
		out.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/.well-known/openid-configuration":
		reply = object{
			"issuer": issuer, "authorization_endpoint": issuer + "/auth", "token_endpoint": issuer + "/token", "jwks_uri": issuer + "/keys",
			"userinfo_endpoint": issuer + "/me", "id_token_signing_alg_values_supported": []string{"EdDSA", "none"},
		}
	case r.URL.Path == "/keys":
		w.keyFetches.Add(1)
		reply = object{"keys": []object{{"kty": "OKP", "crv": "Ed25519", "x": encode(w.key.Public().(ed25519.PublicKey))}}}
	case r.URL.Path == "/token" && w.idToken == "":
		out.WriteHeader(http.StatusUnauthorized)
		reply = object{"error": "invalid_client", "error_description": secret + " is wrong"}
	case r.URL.Path == "/token":
		reply = object{"access_token": "opaque", "token_type": "Bearer", "id_token": w.idToken}
	}
	_ = json.MarshalWrite(out, reply)
}

// sign makes a token that is good for an agent for an hour, but for the changes.
func sign(key ed25519.PrivateKey, changes ...object) string {
	all := object{"iss": issuer, "sub": "u-1", "aud": resource, "exp": time.Now().Add(time.Hour).Unix()}
	for _, change := range changes {
		maps.Copy(all, change)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	payload, _ := json.Marshal(all)
	text := encode([]byte(`{"alg":"EdDSA"}`)) + "." + encode(payload)
	return text + "." + encode(ed25519.Sign(key, []byte(text)))
}

func wantProblem(t *testing.T, name string, err error, problem string) {
	t.Helper()
	if (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
		t.Errorf("%s: got %v, want %q", name, err, problem)
	}
}

func TestAccessTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWayward(t)
		for name, test := range map[string]struct{ jwt, problem string }{
			"good":            {sign(w.key), ""},
			"two audiences":   {sign(w.key, object{"aud": []string{"other", resource}}), ""},
			"ID token":        {sign(w.key, object{"aud": "interlock"}), "audience"},
			"longer audience": {sign(w.key, object{"aud": resource + "2"}), "audience"},
			"no audience":     {sign(w.key, object{"aud": nil}), "audience"},
			"expired":         {sign(w.key, object{"exp": time.Now().Unix() - 1}), "expired"},
			"no expiry":       {sign(w.key, object{"exp": nil}), "expired"},
			"early":           {sign(w.key, object{"nbf": time.Now().Unix() + 600}), "not be verified"},
			"no subject":      {sign(w.key, object{"sub": nil}), "no subject"},
			"other issuer":    {sign(w.key, object{"iss": issuer + "/other"}), "not be verified"},
			"other key":       {sign(keyOf("other")), "not be verified"},
			"unsigned":        {encode([]byte(`{"alg":"none"}`)) + "." + strings.Split(sign(w.key), ".")[1] + ".", "not be verified"},
			"dots":            {"..", "not be verified"},
		} {
			_, err := w.VerifyAccessToken(t.Context(), test.jwt)
			wantProblem(t, name, err, test.problem)
		}
	})
}

func TestKeysComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWayward(t)
		verify := func(key string) error { _, err := w.VerifyAccessToken(t.Context(), sign(keyOf(key))); return err }
		w.down = true
		if err := verify("first"); !fault.Is(err, fault.Unreachable) {
			t.Errorf("with the provider down: %v", err)
		}
		w.down = false
		time.Sleep(2 * askAgainAfter)
		wantProblem(t, "once it is up", verify("first"), "")
		synctest.Wait()
		w.key = keyOf("second")
		wantProblem(t, "a new key", verify("second"), "")
		synctest.Wait()
		w.key = keyOf("third")
		time.Sleep(rediscoverAfter + time.Second)
		wantProblem(t, "a withdrawn key", verify("second"), "not be verified")

		before := w.keyFetches.Load()
		var flood sync.WaitGroup
		for range 200 {
			flood.Go(func() { _ = verify("unknown") })
			time.Sleep(10 * time.Millisecond)
		}
		flood.Wait()
		if fetches, lines := w.keyFetches.Load()-before, strings.Count(w.logged.String(), "\n"); fetches > 6 || lines > 25 {
			t.Errorf("two seconds of bad tokens cost %d fetches and %d lines of log", fetches, lines)
		}
	})
}

func TestFinish(t *testing.T) {
	const email = "dba@example.com"
	for name, test := range map[string]struct {
		token, info    object
		pause          time.Duration
		email, problem string
		claimed        []string
	}{
		"all in the token": {token: object{"email": email, "email_verified": true, "roles": []string{"a", "b"}}, info: object{}, email: email, claimed: []string{"a", "b"}},
		"all in UserInfo":  {info: object{"sub": "u-1", "email": email, "email_verified": "true", "roles": "a"}, email: email, claimed: []string{"a"}},
		"nothing":          {},
		"unverified":       {token: object{"email": email, "email_verified": "false"}},
		"another verified": {token: object{"email": email}, info: object{"sub": "u-1", "email_verified": true}},
		"another subject":  {info: object{"sub": "u-2"}, problem: "did not say who"},
		"another nonce":    {token: object{"nonce": "old"}, problem: "another sign-in"},
		"no nonce":         {token: object{"nonce": nil}, problem: "another sign-in"},
		"an agent's JWT":   {token: object{"aud": resource}, problem: "audience"},
		"odd groups":       {token: object{"roles": object{"db": true}}, problem: "not a list"},
		"late":             {pause: AttemptLife + time.Second, problem: "too long"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWayward(t)
			_, attempt, err := w.Begin()
			wantProblem(t, name, err, "")
			time.Sleep(test.pause)
			w.idToken, w.userInfo = sign(w.key, object{"aud": "interlock", "nonce": attempt.Nonce}, test.token), test.info
			if test.info == nil {
				w.userInfo = object{"sub": "u-1"}
			}
			in, err := w.Finish(t.Context(), attempt, url.Values{"state": {attempt.State}, "code": {"code"}})
			wantProblem(t, name, err, test.problem)
			if in.Account.Email != test.email || !slices.Equal(in.Claimed, test.claimed) {
				t.Errorf("%s: got %+v", name, in)
			}
		})
	}
}

func TestARefusalDoesNotQuoteTheSecret(t *testing.T) {
	w := newWayward(t)
	_, attempt, begun := w.Begin()
	_, finished := w.Finish(t.Context(), attempt, url.Values{"state": {attempt.State}})
	if said := fmt.Sprint(cmp.Or(begun, finished), w.Check(t.Context()), w.logged.String()); strings.Contains(said, secret) || strings.Count(said, "invalid_client") != 2 {
		t.Error(said)
	}
}

func TestClientKeepsToTLSAndSmallReplies(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxReply+1)) }))
	defer server.Close()
	p, err := New(config.OIDC{Issuer: server.URL}, "", slog.New(slog.DiscardHandler))
	wantProblem(t, "on loopback", err, "")
	wantProblem(t, "a large reply", p.Check(t.Context()), "too large")

	p.client, err = newClient(config.OIDC{Issuer: issuer})
	wantProblem(t, "with TLS", err, "")
	wantProblem(t, "a plain address", p.Check(t.Context()), "not https")
}
