package policy

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/bundle"
)

// signedBundle signs a bundle with key, alters it, and trusts another key or the same.
func signedBundle(t *testing.T, key crypto.Signer, algorithm string, trusted crypto.Signer, alter func(*bundle.Bundle)) Options {
	t.Helper()
	b := bundle.Bundle{
		Data:    map[string]any{"frozen": []any{"web-1"}},
		Modules: []bundle.ModuleFile{{URL: "/a.rego", Path: "/a.rego", Raw: []byte(header + `deny contains "frozen" if input.target.name in data.frozen`)}},
	}
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	if err := b.GenerateSignature(bundle.NewSigningConfig(string(private), algorithm, ""), "", false); err != nil {
		t.Fatal(err)
	}
	alter(&b)
	var archive bytes.Buffer
	if err := bundle.NewWriter(&archive).DisableFormat(true).Write(b); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	options := Options{Stock: true, Bundle: filepath.Join(dir, "bundle.tar.gz"), BundleKeyFile: filepath.Join(dir, "public.pem")}
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(trusted.Public()))})
	for name, content := range map[string][]byte{options.Bundle: archive.Bytes(), options.BundleKeyFile: public} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return options
}

func TestSignedBundle(t *testing.T) {
	for algorithm, key := range map[string]crypto.Signer{
		"RS256": must(rsa.GenerateKey(rand.Reader, 2048)),
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
	} {
		engine := load(t, signedBundle(t, key, algorithm, key, func(*bundle.Bundle) {}))
		if got := judge(t, engine, step("guest.read", "read")); got.Rules[0].Rule != "frozen" {
			t.Errorf("%s: %+v", algorithm, got)
		}
	}
}

func TestMisnamedDataInABundleIsRefused(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	options := signedBundle(t, key, "ES256", key, func(b *bundle.Bundle) {
		b.Modules = append(b.Modules, bundle.ModuleFile{URL: "/teams.yaml", Path: "/teams.yaml", Raw: []byte("{}")})
	})
	if err := checkDataNames(must(os.ReadFile(options.Bundle))); err == nil || !strings.Contains(err.Error(), "teams.yaml would be ignored") {
		t.Errorf("got %v", err)
	}
}

func TestUnverifiedBundleIsRefused(t *testing.T) {
	key, other := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	for name, tt := range map[string]struct {
		signer crypto.Signer
		alter  func(*bundle.Bundle)
		want   string
	}{
		"another key":  {other, func(*bundle.Bundle) {}, "signature"},
		"unsigned":     {key, func(b *bundle.Bundle) { b.Signatures = bundle.SignaturesConfig{} }, "missing .signatures.json"},
		"altered rule": {key, func(b *bundle.Bundle) { b.Modules[0].Raw = []byte(header) }, "digest mismatch"},
		"altered data": {key, func(b *bundle.Bundle) { b.Data["frozen"] = []any{} }, "digest mismatch"},
		"removed rule": {key, func(b *bundle.Bundle) { b.Modules = nil }, "not found in the target bundle"},
		"added rule": {key, func(b *bundle.Bundle) {
			b.Modules = append(b.Modules, bundle.ModuleFile{URL: "/b.rego", Path: "/b.rego", Raw: []byte(header)})
		}, "not included in bundle signature"},
	} {
		if _, err := Load(signedBundle(t, tt.signer, "ES256", key, tt.alter)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %s", name, err, tt.want)
		}
	}
}
