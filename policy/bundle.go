package policy

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json/v2"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/open-policy-agent/opa/v1/bundle"
)

// addBundle adds the modules and data of a bundle, once OPA has verified its
// signature and the hash of every file.
func (s Sources) addBundle(name, keyFile string, keep func(name string) bool) error {
	key, err := readBundleKey(keyFile)
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()

	// Naming the key is what makes OPA refuse a bundle with no signature.
	const keyID = "interlock"
	verification := bundle.NewVerificationConfig(map[string]*bundle.KeyConfig{keyID: key}, keyID, "", nil)
	signed, err := bundle.NewReader(file).WithBundleVerificationConfig(verification).Read()
	if err != nil {
		return err
	}
	if signed.Type() != bundle.SnapshotBundleType || len(signed.WasmModules)+len(signed.PlanModules) > 0 {
		return errors.New("only a bundle of Rego and data can be loaded, not a delta, Wasm or plan bundle")
	}
	for _, module := range signed.Modules {
		if !keep(module.Path) {
			continue
		}
		if err := s.add(path.Join(localRoot, path.Clean("/"+module.Path)), module.Raw); err != nil {
			return err
		}
	}
	data, err := json.Marshal(signed.Data, json.Deterministic(true))
	if err != nil {
		return err
	}
	return s.add(path.Join(localRoot, "data.json"), data)
}

// readBundleKey takes the algorithm from the key, so that no bundle can choose it.
func readBundleKey(name string) (*bundle.KeyConfig, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, fmt.Errorf("%s does not hold a PUBLIC KEY in PEM", name)
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	switch public := public.(type) {
	case *rsa.PublicKey:
		return &bundle.KeyConfig{Key: string(text), Algorithm: "RS256"}, nil
	case *ecdsa.PublicKey:
		if public.Params().BitSize == 256 {
			return &bundle.KeyConfig{Key: string(text), Algorithm: "ES256"}, nil
		}
	}
	return nil, fmt.Errorf("%s holds neither an RSA key (RS256) nor a P-256 key (ES256)", name)
}
