package seal

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeyIsMadeOncePrivatelyAndOpensWhatItSealed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key file is %v, %v", info, err)
	}
	second, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	sealed := first.Seal("a", []byte("hunter2"))
	if plain, err := second.Open("a", sealed); err != nil || string(plain) != "hunter2" || bytes.Contains(sealed, plain) {
		t.Errorf("opened %q, %v", plain, err)
	}
	if _, err := second.Open("b", sealed); err == nil {
		t.Error("a value opened under another label")
	}
	if _, err := Ephemeral().Open("a", sealed); err == nil {
		t.Error("a value opened with another key")
	}
}

func TestDamagedKeyFileIsRefusedAndKept(t *testing.T) {
	for _, text := range []string{"", "abcd\n", strings.Repeat("z", 64)} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "64 hex digits") || string(kept) != text {
			t.Errorf("%q gave %v, and became %q", text, err, kept)
		}
	}
}

func TestFingerprintKeepsPartsApart(t *testing.T) {
	key := Ephemeral()
	if key.Fingerprint("ab", "c") == key.Fingerprint("a", "bc") || key.Fingerprint("a") == Ephemeral().Fingerprint("a") {
		t.Error("different input or keys share a fingerprint")
	}
}
