package pvesim

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// SetURLDown takes one node's URL down or brings it back; the node stays in
// the cluster. While it is down, connections end before the TLS handshake, so
// that no request is delivered and no other program can take the port.
func (s *Server) SetURLDown(nodeName string, down bool) {
	s.mustNode(nodeName).door.set(down)
}

func (s *Server) listen(n *node) error {
	cert, err := s.ca.issue(n.name)
	if err != nil {
		return err
	}
	if n.door.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	n.url = "https://" + n.door.Addr().String()
	n.fingerprint = sha256.Sum256(cert.Certificate[0])
	n.http = &http.Server{
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.receive(n, w, r) }),
		IdleTimeout: 5 * time.Second,
		BaseContext: func(net.Listener) context.Context { return s.ctx },
		ConnState:   n.door.track,
		ErrorLog:    slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	listener := tls.NewListener(&n.door, &tls.Config{Certificates: []tls.Certificate{cert}})
	s.running.Go(func() { _ = n.http.Serve(listener) }) // It returns only when closed.
	return nil
}

// door is a listener that can be shut without giving up its port.
type door struct {
	net.Listener

	mu    sync.Mutex
	shut  bool
	conns map[net.Conn]bool
}

func (d *door) set(shut bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.shut = shut; shut {
		for conn := range d.conns {
			conn.Close()
		}
	}
}

func (d *door) track(conn net.Conn, state http.ConnState) {
	raw := conn.(*tls.Conn).NetConn()
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		delete(d.conns, raw)
	case d.shut:
		raw.Close()
	case state == http.StateNew:
		d.conns[raw] = true
	}
}

// authority is the cluster's private CA.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := certificateTemplate("Proxmox Virtual Environment")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &authority{cert, key}, err
}

func (a *authority) issue(name string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := certificateTemplate(name)
	template.DNSNames = []string{name, "localhost"}
	template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.cert.Raw})
}

func certificateTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().AddDate(0, 0, -1),
		NotAfter:  time.Now().AddDate(2, 0, 0),
	}
}
