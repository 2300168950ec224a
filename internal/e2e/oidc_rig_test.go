package e2e

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
)

const (
	oidcSecret = "the secret/of:the client"
	oidcRules  = `review contains {"rule": "storage", "message": "Ask the storage team.", "groups": ["storage"]} if input.action == "guest.delete"`
	// Nobody's entry has the group storage. Backup, who has a token and is in Slack, gets an address.
	oidcTables = `
[oidc]
issuer = %q
client_id = "interlock"
client_secret = %q
ca_file = "provider.pem"
scopes = ["email", "groups"]
groups = { storage = "/Storage Team" }

[people.auditor]
oidc_subject = "u-auditor"

[agents.robot]
oidc_subject = "robot"
`
)

// ssoRig is a daemon whose provider is npm's oidc-provider, on another site and with a private CA.
type ssoRig struct {
	*rig.Rig
	t           *testing.T
	issuer      string
	certificate *x509.Certificate
	key         string
	transport   *http.Transport
}

// prepareSSO starts neither the daemon nor the provider.
func prepareSSO(t *testing.T, o rig.Options) *ssoRig {
	t.Helper()
	s := &ssoRig{t: t, issuer: "https://" + strings.Replace(rig.FreeAddress(t), "127.0.0.1", "localhost", 1)}
	o.Rules, o.More = oidcRules, fmt.Sprintf(oidcTables, s.issuer, oidcSecret)
	s.Rig = rig.Prepare(t, o)
	s.Reconfigure("[people.backup]", "[people.backup]\noidc_email = 'backup@example.com'")

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "provider"}, DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	s.certificate, err = x509.ParseCertificate(der)
	must(t, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	s.key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	must(t, os.WriteFile(s.caFile(), s.certificatePEM(), 0o600))
	s.transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
	s.transport.TLSClientConfig.RootCAs.AddCert(s.certificate)
	return s
}

func (s *ssoRig) caFile() string { return filepath.Join(s.Dir, "provider.pem") }

func (s *ssoRig) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.certificate.Raw})
}

func (s *ssoRig) startProvider() (stop func()) {
	s.t.Helper()
	setup, err := json.Marshal(map[string]string{"issuer": s.issuer, "interlock": s.URL, "secret": oidcSecret, "cert": string(s.certificatePEM()), "key": s.key})
	must(s.t, err)
	cmd := nodeCommand(s.t, "provider.ts")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "SETUP="+string(setup)), s.t.Output(), s.t.Output()
	life, err := cmd.StdinPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	stop = sync.OnceFunc(func() { life.Close(); _ = cmd.Wait() }) // its output says why it ended
	s.t.Cleanup(stop)
	rig.Eventually(s.t, "the provider is ready", func() bool {
		reply, err := s.browser().Get(s.issuer + "/jwks")
		return err == nil && reply.Body.Close() == nil
	})
	return stop
}

// ssoBrowser has cookies and no JavaScript. It stops short of Interlock's callback, so that a test chooses where that goes.
type ssoBrowser struct {
	*http.Client
	t *testing.T
}

func (s *ssoRig) browser() ssoBrowser {
	jar, _ := cookiejar.New(nil) // it never fails
	return ssoBrowser{t: s.t, Client: &http.Client{Transport: s.transport, Jar: jar, Timeout: rig.Patience, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == "/oidc/callback" {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

// ssoReply is where a request ended up.
type ssoReply struct {
	t        *testing.T
	status   int
	header   http.Header
	at, text string
}

func (b ssoBrowser) send(method, address, body string, header http.Header) ssoReply {
	b.t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	must(b.t, err)
	request.Header = header
	reply, err := b.Do(request)
	must(b.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(b.t, err)
	return ssoReply{b.t, reply.StatusCode, reply.Header, reply.Request.URL.String(), string(text)}
}

func (b ssoBrowser) open(address string) ssoReply {
	b.t.Helper()
	return b.send(http.MethodGet, address, "", http.Header{})
}

func (b ssoBrowser) submit(address, field, value string) ssoReply {
	b.t.Helper()
	return b.send(http.MethodPost, address, url.Values{field: {value}}.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
}

func (r ssoReply) is(status int, text string) ssoReply {
	r.t.Helper()
	if r.status != status || !strings.Contains(r.text, text) {
		r.t.Fatalf("want %d and %q, got %d at %s: %s", status, text, r.status, r.at, r.text)
	}
	return r
}

// logIn follows an address to the provider, and returns the callback that it answers with.
func (b ssoBrowser) logIn(address, claims string) *url.URL {
	b.t.Helper()
	form := b.open(address).is(http.StatusOK, `name="claims"`)
	callback, err := url.Parse(b.submit(form.at, "claims", claims).is(http.StatusSeeOther, "").header.Get("Location"))
	must(b.t, err)
	return callback
}

// signIn takes a new browser through the provider, and ends at the rig's daemon unless another is given.
func (s *ssoRig) signIn(claims string, end ...*rig.Daemon) ssoReply {
	s.t.Helper()
	b := s.browser()
	return b.open(cmp.Or(append(end, s.Daemon)...).URL + b.logIn(s.URL+"/oidc/begin", claims).RequestURI())
}

// present sends a bearer token with a call that only /mcp understands.
func (s *ssoRig) present(token, path string) ssoReply {
	s.t.Helper()
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`
	return s.browser().send(http.MethodPost, s.URL+path, call, http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	})
}
