package proxmox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
)

const (
	apiRoot        = "/api2/json"
	connectTimeout = 5 * time.Second
	// pveproxy closes a connection that has been idle for five seconds.
	idleTimeout     = 4 * time.Second
	idleConnections = 128
	// maxAnswer leaves room for a guest agent's two streams of 16 MiB, escaped.
	maxAnswer = 200 << 20
)

// transport carries requests to one cluster.
type transport struct {
	Options
	cluster string
	tokenID string
	secret  config.Secret
	urls    []*url.URL
	pool    *http.Transport
	// preferred is the index of the URL that answered last.
	preferred atomic.Int64
}

func newTransport(name string, cluster config.Cluster, options Options) (*transport, error) {
	trust, err := newTrust(cluster)
	if err != nil {
		return nil, err
	}
	t := &transport{Options: options, cluster: name, tokenID: cluster.TokenID, secret: cluster.TokenSecret}
	t.pool = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     trust,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: idleConnections,
	}
	for _, text := range cluster.URLs {
		base, err := url.Parse(text)
		if err != nil || base.Scheme != "https" || base.Port() == "" {
			return nil, fmt.Errorf("the URL %q is not like https://pve1.example.com:8006", text)
		}
		t.urls = append(t.urls, base)
	}
	if len(t.urls) == 0 {
		return nil, errors.New("urls is empty")
	}
	return t, nil
}

// newTrust returns the TLS configuration. A certificate must satisfy both the
// CA file and the fingerprints, where both are given.
func newTrust(cluster config.Cluster) (*tls.Config, error) {
	trust := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if cluster.CAFile != "" {
		certificates, err := os.ReadFile(cluster.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		trust.RootCAs = x509.NewCertPool()
		if !trust.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", cluster.CAFile)
		}
	}
	if len(cluster.Fingerprints) > 0 {
		trust.InsecureSkipVerify = cluster.CAFile == "" // the pin below takes the chain's place
		trust.VerifyConnection = func(state tls.ConnectionState) error {
			sum := sha256.Sum256(state.PeerCertificates[0].Raw)
			if fingerprint := hex.EncodeToString(sum[:]); !slices.Contains(cluster.Fingerprints, fingerprint) {
				return &tls.CertificateVerificationError{Err: fmt.Errorf("its fingerprint %s is not listed", fingerprint)}
			}
			return nil
		}
	}
	return trust, nil
}

// candidates yields each URL once, the preferred one first.
func (t *transport) candidates() iter.Seq2[int64, *url.URL] {
	return func(yield func(int64, *url.URL) bool) {
		first, count := t.preferred.Load(), int64(len(t.urls))
		for offset := range count {
			if i := (first + offset) % count; !yield(i, t.urls[i]) {
				return
			}
		}
	}
}

// read tries each URL until Proxmox answers.
func (t *transport) read(ctx context.Context, m message) (jsontext.Value, error) {
	var failures []*fault.Error
	for i, base := range t.candidates() {
		reply, err := t.exchange(ctx, t.pool, base, m)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			failures = append(failures, t.unreachable(base, err))
		case !reply.conclusive():
			failures = append(failures, t.undelivered(m, reply))
		default:
			t.preferred.Store(i)
			return t.outcome(m, reply)
		}
	}
	return nil, merge(failures)
}

// sendOnce uses a connection of its own, because net/http may repeat a request
// on a pooled one. It tries the next URL only if it could not connect, since
// then nothing was sent. It also returns the URL that answered.
func (t *transport) sendOnce(ctx context.Context, request Request) (jsontext.Value, *url.URL, error) {
	m, err := request.encode()
	if err != nil {
		return nil, nil, err
	}
	var failures []*fault.Error
	for i, base := range t.candidates() {
		conn, err := t.pool.NewClientConn(ctx, base.Scheme, base.Host)
		if err != nil {
			failures = append(failures, t.unreachable(base, err))
			continue
		}
		reply, err := t.exchange(ctx, conn, base, m)
		conn.Close()
		switch {
		case err != nil:
			return nil, nil, t.unknown(m, cause(err))
		case reply.status == statusNodeUnreachable:
			return nil, nil, t.undelivered(m, reply)
		case !reply.conclusive():
			return nil, nil, t.unknown(m, t.describe(m, reply))
		}
		t.preferred.Store(i)
		data, err := t.outcome(m, reply)
		return data, base, err
	}
	return nil, nil, merge(failures)
}

// exchange makes one request. It follows no redirect.
func (t *transport) exchange(ctx context.Context, via http.RoundTripper, base *url.URL, m message) (reply answer, err error) {
	if t.Observe != nil {
		defer func(start time.Time) { t.Observe(t.cluster, m.method, reply.status, time.Since(start)) }(time.Now())
	}
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	request := &http.Request{
		Method: m.method,
		URL:    &url.URL{Scheme: base.Scheme, Host: base.Host, Path: apiRoot + m.path, RawQuery: m.query},
		Header: t.header(),
	}
	if m.body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(m.body)), int64(len(m.body))
	}
	response, err := via.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return reply, err
	}
	_, reason, _ := strings.Cut(response.Status, " ")
	return parseAnswer(response.StatusCode, reason, body), nil
}

func (t *transport) header() http.Header {
	return http.Header{"Authorization": {"PVEAPIToken=" + t.tokenID + "=" + string(t.secret)}, "User-Agent": {"interlock"}}
}
