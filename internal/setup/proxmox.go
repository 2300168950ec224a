package setup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/proxmox"
)

// node is a Proxmox address, and the certificates that it has shown.
type node struct {
	url   *url.URL
	chain []*x509.Certificate
}

func (in *interview) askProxmox(ctx context.Context) error {
	if _, err := plainName(in.Cluster); err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	if !config.IsTokenID(in.TokenID) {
		return errors.New("--token-id must be USER@REALM!NAME, without the secret")
	}
	var n node
	err := in.ask(&in.ProxmoxURL, question{text: "The address of a Proxmox node", flag: "proxmox-url"}, func(text string) (_ string, err error) {
		if n, err = meet(ctx, text); err != nil {
			return "", err
		}
		return n.url.String(), nil
	})
	if err != nil {
		return err
	}
	if err := in.trust(n); err != nil {
		return err
	}
	if in.TokenSecret == "" {
		if err := in.showTokenCommands(); err != nil {
			return err
		}
	}
	var ca []byte
	secret := string(in.TokenSecret)
	err = in.ask(&secret, question{text: "The token's secret", flag: "token-secret-file", secret: true}, func(text string) (_ string, err error) {
		ca, err = in.tryToken(ctx, n, config.Secret(text))
		return text, err
	})
	if err != nil {
		return err
	}
	in.files[secretFile] = []byte(secret + "\n")
	if in.Pin != "" {
		in.preferCA(n, ca)
	}
	return nil
}

// meet takes an address as people give it, and reads its certificates. It sends nothing.
func meet(ctx context.Context, address string) (node, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	given, err := url.Parse(address)
	if err != nil || given.Scheme != "https" || given.Hostname() == "" || given.User != nil {
		return node{}, errors.New("it must be like pve1.example.com or https://192.0.2.10:8006")
	}
	n := node{url: &url.URL{Scheme: "https", Host: net.JoinHostPort(given.Hostname(), cmp.Or(given.Port(), "8006"))}}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 10 * time.Second}, Config: &tls.Config{InsecureSkipVerify: true}}
	conn, err := dialer.DialContext(ctx, "tcp", n.url.Host)
	if err != nil {
		return node{}, fmt.Errorf("%s does not answer: %w", n.url, err)
	}
	defer conn.Close()
	n.chain = conn.(*tls.Conn).ConnectionState().PeerCertificates
	return n, nil
}

func (n node) fingerprint() string {
	sum := sha256.Sum256(n.chain[0].Raw)
	return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")
}

// verify checks the certificate against a CA in PEM, or against the system's for nil.
func (n node) verify(ca []byte) error {
	options := x509.VerifyOptions{DNSName: n.url.Hostname(), Intermediates: x509.NewCertPool()}
	for _, intermediate := range n.chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if ca != nil {
		if options.Roots = x509.NewCertPool(); !options.Roots.AppendCertsFromPEM(ca) {
			return errors.New("it holds no PEM certificate")
		}
	}
	_, err := n.chain[0].Verify(options)
	return err
}

// trust establishes that the certificate is the node's, before the token is sent to it.
func (in *interview) trust(n node) error {
	fmt.Fprintf(in.Out, "\nThe certificate of %s has the SHA-256 fingerprint\n\n  %s\n\n", n.url, n.fingerprint())
	if in.Fingerprint != "" && config.Fingerprint(in.Fingerprint) != config.Fingerprint(n.fingerprint()) {
		return errors.New("that is not the --fingerprint that was given, so nothing was sent or written")
	}
	if in.CAFile != "" {
		ca, err := os.ReadFile(in.CAFile)
		if err == nil {
			err = n.verify(append([]byte{}, ca...))
		}
		if err != nil {
			return fmt.Errorf("--ca-file does not vouch for that certificate: %w", err)
		}
		in.files[caFile] = ca
		return nil
	}
	if n.verify(nil) == nil {
		fmt.Fprintln(in.Out, "A CA that this system trusts has signed it.")
		return nil
	}
	if in.Fingerprint == "" {
		var same *bool
		if err := in.confirm(&same, "Is that what `pvenode cert info` shows on the node?", false); err != nil {
			return err
		} else if !*same {
			return errors.New("the certificate was not confirmed, so nothing was sent or written; --fingerprint or --ca-file confirms it without a question")
		}
	}
	in.Pin = n.fingerprint()
	return nil
}

func (in *interview) showTokenCommands() error {
	var major int
	err := in.ask(&in.ProxmoxVersion, question{text: "Its version of Proxmox VE, 8 or 9", flag: "proxmox-version", usual: "9"}, func(text string) (string, error) {
		first, _, _ := strings.Cut(text, ".")
		if major, _ = strconv.Atoi(first); major != 8 && major != 9 {
			return "", errors.New("it must be 8 or 9")
		}
		return text, nil
	})
	if err == nil {
		fmt.Fprintf(in.Out, "\nAs root on that node, make Interlock's token. The last command prints its secret as \"value\":\n\n  %s\n\n",
			strings.Join(TokenCommands(in.TokenID, major), "\n  "))
	}
	return err
}

// tryToken signs in, to that very certificate. It returns the cluster's CA, or nil if the node does not give it.
func (in *interview) tryToken(ctx context.Context, n node, secret config.Secret) (ca []byte, err error) {
	if strings.ContainsFunc(string(secret), func(r rune) bool { return r <= ' ' || r > '~' || r == '=' }) {
		return nil, errors.New("it must be the secret alone, a UUID")
	}
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{in.Cluster: {
		URLs: []string{n.url.String()}, TokenID: in.TokenID, TokenSecret: secret, Fingerprints: []string{config.Fingerprint(n.fingerprint())},
	}}, proxmox.Options{})
	if err != nil {
		return nil, err
	}
	defer clusters.Close()
	view, err := clusters.Views().View(in.Cluster)
	if err != nil {
		return nil, err
	}
	version, err := view.Version(ctx)
	if fault.Is(err, fault.BackendAuth) {
		return nil, fmt.Errorf("%s refuses it as the secret of %s", n.url, in.TokenID)
	} else if err != nil {
		return nil, err
	}
	fmt.Fprintf(in.Out, "The token opens Proxmox VE %q.\n", version.Version)
	return clusterCA(ctx, view), nil
}

// clusterCA asks the first node that is up, since all hold the same CA.
func clusterCA(ctx context.Context, view *proxmox.View) []byte {
	type member struct {
		Node   string `json:"node"`
		Status string `json:"status"`
	}
	type certificate struct {
		Filename string `json:"filename"`
		PEM      string `json:"pem"`
	}
	members, _ := view.Get[[]member](ctx, "/nodes", nil)
	if up := slices.IndexFunc(members, func(m member) bool { return m.Status == "online" }); up >= 0 {
		certificates, _ := view.Get[[]certificate](ctx, "/nodes/"+members[up].Node+"/certificates/info", nil)
		for _, c := range certificates {
			if c.Filename == caFile {
				return []byte(c.PEM)
			}
		}
	}
	return nil
}

// preferCA replaces the pin, which the node's next renewal would break, if the CA vouches for the certificate.
func (in *interview) preferCA(n node, ca []byte) {
	err := errors.New("the node did not give it")
	if len(ca) > 0 {
		err = n.verify(ca)
	}
	if err != nil {
		fmt.Fprintf(in.Out, "The cluster's CA cannot be used (%v).\nThe fingerprint is pinned instead, and must be updated when the node renews its certificate.\n", err)
		return
	}
	in.files[caFile], in.Pin = ca, ""
	fmt.Fprintln(in.Out, "The cluster's CA has signed that certificate, so Interlock will trust the CA, which outlasts it.")
}
