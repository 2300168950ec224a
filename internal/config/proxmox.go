package config

import (
	"regexp"
	"slices"
	"strings"
)

var (
	tokenID = regexp.MustCompile(`^[^\s:/=[:cntrl:]]+@[A-Za-z][\w.-]*![A-Za-z][\w.-]*$`)
	// fingerprintLabel matches what openssl and others print before the digits.
	fingerprintLabel = regexp.MustCompile(`^sha-?256( fingerprint)?[:=]`)
	digitSeparators  = strings.NewReplacer(":", "", " ", "")
)

const exampleNodeURL = "https://pve1.example.com:8006"

func (c *Cluster) complete(k key) {
	if len(c.URLs) == 0 {
		k.at("urls").fail("is missing; list the nodes, like [%q]", exampleNodeURL)
	}
	for i, text := range c.URLs {
		c.URLs[i] = k.at("urls").index(i).nodeURL(text)
	}

	c.TokenID = strings.TrimSpace(c.TokenID)
	k.at("token_id").match(c.TokenID, tokenID, `USER@REALM!NAME without the secret, such as "interlock@pve!gate"`)
	secret := k.at("token_secret")
	c.TokenSecret = secret.token(c.TokenSecret)
	if c.TokenSecret == "" {
		secret.fail(`is missing; write "env:NAME", "file:PATH" or the secret itself`)
	} else if strings.Contains(string(c.TokenSecret), "=") {
		secret.fail(`must be the secret alone: the part after the last "="`)
	}

	if c.CAFile != "" && len(c.Fingerprints) > 0 {
		k.at("fingerprints").fail("takes the place of ca_file; keep one of the two (ca_file outlasts a node's certificate)")
	}
	c.CAFile = k.at("ca_file").file(c.CAFile)
	for i, text := range c.Fingerprints {
		c.Fingerprints[i] = k.at("fingerprints").index(i).fingerprint(text)
	}
	c.Tags = k.at("tags").tags(c.Tags)
}

// nodeURL accepts a node's address as a browser or an API client shows it.
func (k key) nodeURL(text string) string {
	u := k.publicURL(text, exampleNodeURL)
	switch {
	case u.Scheme != "https":
		k.fail("must start with https://")
	case !slices.Contains([]string{"", "api2", "api2/json"}, strings.Trim(u.Path, "/")):
		k.fail("must have no path, like %s", exampleNodeURL)
	case u.Port() == "":
		k.fail("has no port; add :8006, or :443 if a reverse proxy is in front of the node")
	}
	return "https://" + u.Host
}

// IsTokenID reports whether text has the shape of [Cluster.TokenID].
func IsTokenID(text string) bool { return tokenID.MatchString(text) }

// Fingerprint brings one, as any program prints it, into the form of [Cluster.Fingerprints].
func Fingerprint(text string) string {
	return digitSeparators.Replace(fingerprintLabel.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), ""))
}

func (k key) fingerprint(text string) string {
	digits := Fingerprint(text)
	k.match(digits, sha256Hex, "a certificate's SHA-256 fingerprint: 64 hex digits, with or without colons")
	return digits
}
