package testenv

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"interlock/internal/config"
)

// SSHD is a real OpenSSH server on loopback. It lets in the user who runs the
// test, so its commands run on this machine.
type SSHD struct {
	// Host reaches the server. Its known_hosts file has only the Ed25519 key.
	Host config.Host
	// HostKey is that key. The server also has an ECDSA one.
	HostKey ssh.PublicKey
	// Dir holds the server's files, and is the commands' home. Dir/bin is first on their PATH.
	Dir string
}

// StartSSHD starts a server that ends with the test. The settings are lines of
// sshd_config; without any, its limits are the stock ones.
func StartSSHD(tb testing.TB, settings ...string) *SSHD {
	tb.Helper()
	program := Program(tb, "/usr/sbin/sshd", "sshd")
	me := must(user.Current())
	if os.Geteuid() == 0 {
		// As root, sshd wants the folder that its service would have made.
		check(os.MkdirAll("/run/sshd", 0o755))
	}
	dir := must(filepath.EvalSymlinks(tb.TempDir()))
	s := &SSHD{Dir: dir}
	s.Host = config.Host{User: me.Username, KeyFile: s.path("id"), KnownHostsFile: s.path("known_hosts"), Shell: config.ShellPOSIX}
	s.HostKey = WriteSSHKey(tb, s.path("host_ed25519"), "").PublicKey()
	writeKey(s.path("host_ecdsa"), must(ecdsa.GenerateKey(elliptic.P256(), nil)), "")
	s.Authorize(tb, "", WriteSSHKey(tb, s.Host.KeyFile, "").PublicKey())
	check(os.Mkdir(s.path("bin"), 0o755))
	settings = append(slices.Clip(settings),
		fmt.Sprintf("HostKey %q", s.path("host_ed25519")),
		fmt.Sprintf("HostKey %q", s.path("host_ecdsa")),
		fmt.Sprintf("AuthorizedKeysFile %q", s.path("authorized_keys")),
		fmt.Sprintf(`SetEnv "HOME=%s" "PATH=%s:/usr/sbin:/usr/bin:/sbin:/bin"`, dir, s.path("bin")),
		"PidFile none", "StrictModes no", "PermitRootLogin prohibit-password", "PasswordAuthentication no",
		"KbdInteractiveAuthentication no", "Subsystem sftp internal-sftp",
	)
	check(os.WriteFile(s.path("sshd_config"), []byte(strings.Join(settings, "\n")+"\n"), 0o600))
	for range 3 { // another process may take the port first
		if s.listen(tb, program) {
			check(os.WriteFile(s.Host.KnownHostsFile, []byte(knownhosts.Line([]string{s.Host.Address}, s.HostKey)+"\n"), 0o600))
			return s
		}
	}
	tb.Fatalf("sshd did not start:\n%s", s.Log())
	return nil
}

func (s *SSHD) listen(tb testing.TB, program string) bool {
	tb.Helper()
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	s.Host.Address = free.Addr().String()
	check(free.Close())
	server := exec.Command(program, "-D", "-f", s.path("sshd_config"), "-E", s.path("log"), "-o", "ListenAddress="+s.Host.Address)
	check(server.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = server.Wait() // its log says why
	}()
	tb.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
	})
	for !strings.Contains(s.Log(), "Server listening") {
		select {
		case <-exited:
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	return true
}

// Log returns what the server has logged.
func (s *SSHD) Log() string {
	log, _ := os.ReadFile(s.path("log"))
	return string(log)
}

// Logins counts the connections that have authenticated.
func (s *SSHD) Logins() int { return strings.Count(s.Log(), "Accepted ") }

// Authorize adds a key to authorized_keys, with options such as "cert-authority".
func (s *SSHD) Authorize(tb testing.TB, options string, key ssh.PublicKey) {
	tb.Helper()
	old, _ := os.ReadFile(s.path("authorized_keys"))
	line := bytes.TrimLeft(fmt.Appendf(nil, "%s %s", options, ssh.MarshalAuthorizedKey(key)), " ")
	check(os.WriteFile(s.path("authorized_keys"), append(old, line...), 0o600))
}

// Install puts a shell script on the commands' PATH, to stand in for a program such as pct.
func (s *SSHD) Install(tb testing.TB, name, script string) {
	tb.Helper()
	check(os.WriteFile(s.path("bin/"+name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func (s *SSHD) path(name string) string { return filepath.Join(s.Dir, name) }

// WriteSSHKey makes an Ed25519 key file, encrypted unless the passphrase is empty.
func WriteSSHKey(tb testing.TB, path, passphrase string) ssh.Signer {
	tb.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	return writeKey(path, key, passphrase)
}

func writeKey(path string, key any, passphrase string) ssh.Signer {
	block := must(ssh.MarshalPrivateKey(key, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))
	}
	check(os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	return must(ssh.NewSignerFromKey(key))
}

// check and must are for steps that fail only on a broken machine.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
