package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"interlock/internal/config"
)

// credentials are the ways in which one login can prove itself.
type credentials struct {
	key         ssh.Signer
	certificate *ssh.Certificate
	agentSocket string
	password    config.Secret
}

func readCredentials(host config.Host) (c *credentials, err error) {
	c = &credentials{agentSocket: host.AgentSocket, password: host.Password}
	if host.KeyFile == "" && host.AgentSocket == "" && host.Password == "" {
		return nil, errors.New("give key_file, agent_socket or password")
	}
	if host.KeyFile != "" {
		if c.key, err = readKey(host.KeyFile, host.Passphrase); err != nil {
			return nil, fmt.Errorf("key_file: %w", err)
		}
	}
	if host.CertificateFile != "" {
		if c.certificate, err = readCertificate(host.CertificateFile); err != nil {
			return nil, fmt.Errorf("certificate_file: %w", err)
		}
		if host.AgentSocket == "" && (c.key == nil || !sameKey(c.key.PublicKey(), c.certificate.Key)) {
			return nil, fmt.Errorf("certificate_file: %s does not certify the key in key_file", host.CertificateFile)
		}
	}
	return c, nil
}

func readKey(path string, passphrase config.Secret) (ssh.Signer, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(pem)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case locked && passphrase == "":
		return nil, fmt.Errorf("%s is encrypted; give its passphrase", path)
	case locked:
		if key, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase)); err != nil {
			return nil, fmt.Errorf("the passphrase does not open %s: %w", path, err)
		}
	case err != nil:
		return nil, fmt.Errorf("%s is not a private key: %w", path, err)
	}
	return key, nil
}

func readCertificate(path string) (*ssh.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if certificate, ok := key.(*ssh.Certificate); err == nil && ok {
		return certificate, nil
	}
	return nil, fmt.Errorf("%s is not an OpenSSH certificate", path)
}

// methods returns what to try, in order. They work until ctx ends.
func (c *credentials) methods(ctx context.Context) []ssh.AuthMethod {
	var methods []ssh.AuthMethod
	if c.key != nil || c.agentSocket != "" {
		// The library tries each kind of method once, so all keys go in one.
		methods = append(methods, ssh.PublicKeysCallback(func() ([]ssh.Signer, error) { return c.signers(ctx) }))
	}
	if c.password != "" {
		methods = append(methods, ssh.Password(string(c.password)), ssh.KeyboardInteractive(c.answer))
	}
	return methods
}

func (c *credentials) signers(ctx context.Context) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	if c.key != nil {
		signers = append(signers, c.key)
	}
	if c.agentSocket != "" {
		held, err := agentSigners(ctx, c.agentSocket)
		if err != nil && c.key == nil {
			return nil, fmt.Errorf("the ssh-agent did not answer: %w", err)
		}
		signers = append(signers, held...)
	}
	for _, signer := range signers {
		if c.certificate != nil && sameKey(signer.PublicKey(), c.certificate.Key) {
			certified, err := ssh.NewCertSigner(c.certificate, signer)
			return append([]ssh.Signer{certified}, signers...), err
		}
	}
	return signers, nil
}

func agentSigners(ctx context.Context, socket string) ([]ssh.Signer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return agent.NewClient(conn).Signers()
}

// answer gives the password to a server that asks for it through PAM.
func (c *credentials) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	switch {
	case len(questions) == 0:
		return nil, nil
	case len(questions) == 1 && !echoed[0]:
		return []string{string(c.password)}, nil
	default:
		return nil, errors.New("the host asks for more than a password")
	}
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
