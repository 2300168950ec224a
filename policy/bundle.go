package policy

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json/v2"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/open-policy-agent/opa/v1/bundle"
)

// addBundle adds the modules and data of a bundle, once OPA has verified its
// signature and the hash of every file.
func (s Sources) addBundle(name, keyFile string, keep func(name string) bool) error {
	key, err := readBundleKey(keyFile)
	if err != nil {
		return err
	}
	archive, err := os.ReadFile(name)
	if err != nil {
		return err
	}

	// Naming the key is what makes OPA refuse a bundle with no signature.
	const keyID = "interlock"
	verification := bundle.NewVerificationConfig(map[string]*bundle.KeyConfig{keyID: key}, keyID, "", nil)
	signed, err := bundle.NewReader(bytes.NewReader(archive)).WithBundleVerificationConfig(verification).Read()
	if err != nil {
		return err
	}
	if signed.Type() != bundle.SnapshotBundleType || len(signed.WasmModules)+len(signed.PlanModules) > 0 {
		return errors.New("only a bundle of Rego and data can be loaded, not a delta, Wasm or plan bundle")
	}
	if err := checkDataNames(archive); err != nil {
		return err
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

// checkDataNames refuses a data file that counts in a folder, but that OPA would
// quietly skip in a bundle.
func checkDataNames(archive []byte) error {
	files := bundle.NewTarballLoaderWithBaseURL(bytes.NewReader(archive), "")
	for {
		file, err := files.NextFile()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Clean("/" + file.Path())
		if want := "data" + path.Ext(name); isData(name) && path.Base(name) != want && !strings.Contains(name, "/.") {
			return fmt.Errorf("%s would be ignored: in a bundle it must be named %s", name[1:], want)
		}
	}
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
