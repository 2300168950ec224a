// Package seal holds the daemon's one secret key, and all that is derived from it.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const keySize = 32

// Key encrypts, fingerprints and signs, with a separate subkey for each.
type Key struct {
	aead   cipher.AEAD
	mac    []byte
	signer ed25519.PrivateKey
}

// Load reads the key in a file, and first makes the file if there is none.
func Load(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = fmt.Appendf(nil, "%x\n", random())
		err = create(path, text)
	}
	if err != nil {
		return nil, fmt.Errorf("key_file: %w", err)
	}
	secret, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(secret) != keySize {
		return nil, fmt.Errorf("key_file %s must hold %d hex digits", path, 2*keySize)
	}
	return derive(secret), nil
}

// Ephemeral returns a key that is kept nowhere.
func Ephemeral() *Key { return derive(random()) }

// Seal encrypts a value. The result opens only under the same label, so
// sealed values cannot be swapped for one another.
func (k *Key) Seal(label string, plain []byte) []byte {
	return k.aead.Seal(nil, nil, plain, []byte(label))
}

// Open decrypts what Seal returned.
func (k *Key) Open(label string, sealed []byte) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, []byte(label))
}

// Fingerprint identifies content that may hold secrets. Unlike a plain hash,
// it cannot be used to test guesses without the key.
func (k *Key) Fingerprint(parts ...string) string {
	mac := hmac.New(sha256.New, k.mac)
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// Signer returns the key that signs the audit trail.
func (k *Key) Signer() ed25519.PrivateKey { return k.signer }

func random() []byte {
	secret := make([]byte, keySize)
	rand.Read(secret)
	return secret
}

func derive(secret []byte) *Key {
	subkey := func(use string) []byte { return must(hkdf.Key(sha256.New, secret, nil, "interlock "+use, keySize)) }
	return &Key{
		aead:   must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(subkey("seal"))))),
		mac:    subkey("fingerprint"),
		signer: ed25519.NewKeyFromSeed(subkey("sign")),
	}
}

// must is for constructors that fail only on a wrong key size.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// create writes the file whole and durably or not at all, and never replaces
// one: whatever was sealed under a lost key is lost with it.
func create(path string, text []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), path)
}
