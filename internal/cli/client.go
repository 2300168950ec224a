package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"interlock/internal/api"
	"interlock/internal/config"
	"interlock/internal/fault"
)

// asPerson makes cmd one that calls the daemon with a person's token. That
// never comes from the environment, which agents inherit.
func asPerson(cmd *cobra.Command, run func(*cobra.Command, *api.Client, []string) error) *cobra.Command {
	connect := personFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		return withAdvice(run(cmd, client, args))
	}
	return cmd
}

// personFlags is [asPerson] for a command that needs the daemon only at times.
func personFlags(cmd *cobra.Command) (connect func() (*api.Client, error)) {
	tokenFile := cmd.Flags().String("token-file", "", "read your token from this `file`, instead of asking for it")
	caFile := cmd.Flags().String("ca-file", "", "trust the certificates in this PEM `file` (default $INTERLOCK_CA_FILE, or the system's)")
	return func() (*api.Client, error) { return personsClient(cmd, *tokenFile, *caFile) }
}

func personsClient(cmd *cobra.Command, tokenFile, caFile string) (client *api.Client, err error) {
	client = new(api.Client)
	if client.URL, err = daemonOrigin(); err != nil {
		return nil, err
	}
	if client.HTTP, err = daemonHTTP(caFile); err != nil {
		return nil, err
	}
	if tokenFile != "" {
		client.Token, err = tokenFromFile(tokenFile)
	} else {
		client.Token, err = tokenFromPrompt(cmd)
	}
	return client, err
}

// daemonOrigin reads INTERLOCK_URL, which may also be the agent's, ending in /mcp.
func daemonOrigin() (string, error) {
	return originOf("INTERLOCK_URL", cmp.Or(strings.TrimSpace(os.Getenv("INTERLOCK_URL")), "http://"+config.Default().Listen))
}

func originOf(source, written string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimRight(written, "/"), "/mcp"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.Path != "" || u.User != nil {
		return "", fmt.Errorf("%s must be the daemon's address, such as https://interlock.example.com:7470", source)
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return "", fmt.Errorf("%s would send a token to %s unencrypted: use https://", source, u.Host)
	}
	return u.Scheme + "://" + u.Host, nil
}

// daemonHTTP follows no redirect, since one would turn a vote into a GET that seems to succeed.
func daemonHTTP(caFile string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 2 * time.Minute
	if caFile = cmp.Or(caFile, os.Getenv("INTERLOCK_CA_FILE")); caFile != "" {
		pem, err := readSaved(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stay}, nil
}

// withAdvice adds the fix to a failure to reach the daemon.
func withAdvice(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.New(fault.TLSUntrusted, "%v", err).Fix("If the daemon's certificate is from a private CA, pass --ca-file or set INTERLOCK_CA_FILE.")
	}
	if _, unreachable := errors.AsType[*url.Error](err); unreachable && !errors.Is(err, context.Canceled) {
		return fault.New(fault.Unreachable, "%v", err).Fix("Check that the daemon is running, and that INTERLOCK_URL is its address.")
	}
	return err
}

// readSaved reads a small file as editors and shells save it, UTF-16 included.
func readSaved(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), 1<<20))
}

func tokenFromFile(path string) (string, error) {
	text, err := readSaved(path)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	return onlyToken(text, path)
}

func tokenFromPrompt(cmd *cobra.Command) (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New("there is no terminal on which to ask for your token: pass --token-file (INTERLOCK_TOKEN is for agents only)")
	}
	text, err := askSecret(cmd, "Your token: ")
	if err != nil {
		return "", err
	}
	return onlyToken(text, "what was typed")
}

// askSecret reads a line from the terminal, with no echo.
func askSecret(cmd *cobra.Command, prompt string) ([]byte, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	defer term.Restore(terminal, state) //nolint:errcheck // an interrupted prompt must not leave echo off, and nothing else can be done
	fmt.Fprint(cmd.ErrOrStderr(), prompt)
	defer fmt.Fprintln(cmd.ErrOrStderr())
	return interruptible(cmd.Context(), func() ([]byte, error) { return term.ReadPassword(terminal) })
}

// interruptible lets Ctrl-C end a wait for the keyboard.
func interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, errors.New("interrupted")
	}
}

func onlyToken(text []byte, source string) (string, error) {
	token := strings.TrimSpace(string(text))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must be one token and nothing else", source)
	}
	return token, nil
}
