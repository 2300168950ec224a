package config

import (
	"net"
	"net/netip"
	"path/filepath"
	"strings"
)

func (c *Config) completeListener(top key) {
	tls, listen, public := top.at("tls"), top.at("listen"), top.at("public_url")
	c.TLS.complete(tls)
	ownTLS := tls.at("cert_file").given(c.TLS.CertFile)

	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil || (host != "" && !isHost(host)) || (port != "0" && !isPort(port)) {
		listen.fail(`must be an address and a port, such as "127.0.0.1:7470"`)
	} else if !isLoopback(host) && !ownTLS && !c.TLS.Proxy && !tls.at("proxy").failed() {
		listen.fail("other machines can reach this address, and tokens would travel in the clear; " +
			"set tls.cert_file and tls.key_file, or tls.proxy = true if a reverse proxy provides TLS")
	}

	address, _ := netip.ParseAddr(host)
	switch {
	case public.written():
		c.PublicURL = public.origin(c.PublicURL)
		if ownTLS && !c.TLS.Proxy && !strings.HasPrefix(c.PublicURL, "https:") {
			public.fail("must start with https://, because tls.cert_file is set")
		}
	case listen.failed() || public.failed():
	case host == "" || address.IsUnspecified():
		listen.fail("is every address, so links cannot be made from it; set public_url to the one that people open")
	case ownTLS:
		c.PublicURL = "https://" + strings.TrimSuffix(c.Listen, ":443")
	default:
		c.PublicURL = "http://" + strings.TrimSuffix(c.Listen, ":80")
	}
}

// origin returns a URL as a browser writes it in an Origin header.
func (k key) origin(text string) string {
	u := k.publicURL(text, "https://interlock.example.com")
	if strings.Trim(u.Path, "/") != "" || u.Fragment != "" {
		k.fail("must have no path; give Interlock a host name or a port of its own")
	}
	if u.Scheme == "https" {
		return "https://" + strings.TrimSuffix(u.Host, ":443")
	}
	return "http://" + strings.TrimSuffix(u.Host, ":80")
}

func (t *TLS) complete(k key) {
	t.CertFile = k.at("cert_file").file(t.CertFile)
	t.KeyFile = k.at("key_file").file(t.KeyFile)
	k.together("cert_file", t.CertFile, "key_file", t.KeyFile)
}

// together requires both of two keys, or neither.
func (k key) together(first, firstValue, second, secondValue string) {
	if firstValue != "" && secondValue == "" {
		k.at(second).fail("is missing; %s needs it", first)
	}
	if secondValue != "" && firstValue == "" {
		k.at(first).fail("is missing; %s needs it", second)
	}
}

func (c *Config) completeStorage(top key) {
	if c.DataDir == "" {
		top.at("data_dir").fail("is empty; name a folder")
	}
	c.DataDir = top.at("data_dir").absolute(c.DataDir)
	if keyFile := top.at("key_file"); keyFile.written() && c.KeyFile != "" {
		c.KeyFile = keyFile.absolute(c.KeyFile)
	} else {
		c.KeyFile = filepath.Join(c.DataDir, defaultKeyFile)
	}

	database := top.at("database_url")
	c.DatabaseURL = Secret(strings.TrimSpace(string(c.DatabaseURL)))
	scheme, _, _ := strings.Cut(string(c.DatabaseURL), "://")
	if c.DatabaseURL != "" && scheme != "postgres" && scheme != "postgresql" {
		database.fail("must be a URL such as postgres://interlock@db.example.com/interlock")
	}
}

func (p *Policy) complete(k key) {
	if p.Dir != "" && p.Bundle != "" {
		k.at("bundle").fail("takes the place of dir; keep one of the two")
	}
	p.Dir = k.at("dir").folder(p.Dir)
	p.Bundle = k.at("bundle").file(p.Bundle)
	p.BundleKeyFile = k.at("bundle_key_file").file(p.BundleKeyFile)
	k.together("bundle", p.Bundle, "bundle_key_file", p.BundleKeyFile)
}

func (c *Console) complete(k key) {
	if dir := k.at("novnc_dir"); dir.written() {
		c.NoVNCDir = dir.folder(c.NoVNCDir)
	}
	if c.MaxSession.Duration == 0 {
		k.at("max_session").fail("must be longer than zero")
	}
}
