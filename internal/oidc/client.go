package oidc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"interlock/internal/config"
)

const (
	timeout  = 10 * time.Second
	maxReply = 1 << 20
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

// newClient returns a client that no discovery document or redirect can lead from TLS to plain text.
func newClient(c config.OIDC) (*http.Client, error) {
	base := http.DefaultTransport.(*http.Transport).Clone()
	if c.CAFile != "" {
		certificates, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("oidc.ca_file: %w", err)
		}
		base.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !base.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("oidc.ca_file %s holds no certificate in PEM", c.CAFile)
		}
	}
	return &http.Client{Timeout: timeout, Transport: transport(func(r *http.Request) (*http.Response, error) {
		if r.URL.Scheme != "https" && !strings.HasPrefix(c.Issuer, "http:") {
			return nil, errors.New("the provider names an address that is not https")
		}
		reply, err := base.RoundTrip(r)
		if err == nil {
			reply.Body = http.MaxBytesReader(nil, reply.Body, maxReply)
		}
		return reply, err
	})}, nil
}

// paced slows a client down. Keys are fetched anew for every token that the
// known ones do not verify, and anyone can send such tokens.
func paced(client *http.Client) *http.Client {
	pace := rate.NewLimiter(rate.Every(askAgainAfter), 3)
	return &http.Client{Timeout: timeout, Transport: transport(func(r *http.Request) (*http.Response, error) {
		if err := pace.Wait(r.Context()); err != nil {
			return nil, err
		}
		return client.Transport.RoundTrip(r)
	})}
}
