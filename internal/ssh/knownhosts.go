package ssh

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is a known_hosts file. It is read again when it changes, so that
// adding or revoking a key needs no restart.
type knownHosts struct {
	path, address string

	mu      sync.Mutex
	version os.FileInfo
	trust   *trust
}

// trust is what one version of the file says about a host.
type trust struct {
	check ssh.HostKeyCallback
	// fingerprints are those of the host's keys and certificate authorities.
	fingerprints []string
	// algorithms keeps the host from presenting a key of a type that the file lacks.
	algorithms []string
}

func (k *knownHosts) current() (*trust, error) {
	version, err := os.Stat(k.path)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.trust == nil || !version.ModTime().Equal(k.version.ModTime()) || version.Size() != k.version.Size() {
		trust, err := readTrust(k.path, k.address)
		if err != nil {
			return nil, err
		}
		k.version, k.trust = version, trust
	}
	return k.trust, nil
}

func readTrust(path, address string) (*trust, error) {
	check, err := knownhosts.New(path)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The library lists a host's keys only in the error for a key that is not among them.
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, err
	}
	t := &trust{check: check}
	listed, ok := errors.AsType[*knownhosts.KeyError](t.verify(address, nobody))
	if !ok {
		return t, nil
	}
	authorities := map[int]bool{}
	for i, line := range strings.Split(string(text), "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "@cert-authority") {
			authorities[i+1] = true
		}
	}
	for _, known := range listed.Want {
		switch {
		case t.revoked(address, known.Key):
			continue
		case authorities[known.Line]:
			t.algorithms = slices.Concat(certificateAlgorithms, t.algorithms)
		case known.Key.Type() == ssh.KeyAlgoRSA:
			t.algorithms = append(t.algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		default:
			t.algorithms = append(t.algorithms, known.Key.Type())
		}
		t.fingerprints = append(t.fingerprints, ssh.FingerprintSHA256(known.Key))
	}
	slices.Sort(t.fingerprints)
	t.fingerprints = slices.Compact(t.fingerprints)
	return t, nil
}

// verify goes by the address as it is configured, never by what it resolves to.
func (t *trust) verify(address string, key ssh.PublicKey) error {
	return t.check(address, &net.TCPAddr{}, key)
}

func (t *trust) revoked(address string, key ssh.PublicKey) bool {
	_, revoked := errors.AsType[*knownhosts.RevokedError](t.verify(address, key))
	return revoked
}

var (
	certificateAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
	// plainAlgorithms is in OpenSSH's order, so that an approver sees the
	// fingerprint that ssh would print.
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
)
