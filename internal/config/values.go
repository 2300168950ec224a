package config

import (
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
	tagShape  = regexp.MustCompile(`^\w[\w+.-]*$`)
	hostName  = regexp.MustCompile(`^\w[\w.-]*$`)
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// match requires a value of a shape, which what describes.
func (k key) match(value string, shape *regexp.Regexp, what string) {
	if value == "" && !k.written() {
		k.fail("is missing; it must be %s", what)
	} else if !shape.MatchString(value) {
		k.fail("must be %s", what)
	}
}

// IsName reports whether text may name an agent, a person, a group, a cluster or a host.
func IsName(text string) bool { return plainName.MatchString(text) }

func (k key) name(name string) {
	k.match(name, plainName, `a plain name: a letter or digit, then up to 63 letters, digits, ".", "_" or "-"`)
}

func (k key) names(names []string) {
	for i, name := range names {
		k.index(i).name(name)
	}
}

func (k key) oneOf(value string, valid ...string) {
	if !slices.Contains(valid, value) {
		k.fail("unknown value; %s", suggest(value, valid))
	}
}

// tag lower-cases a tag, as Proxmox does.
func (k key) tag(tag string) string {
	k.match(tag, tagShape, `one tag: a letter, digit or "_", then those or "-", "+" and "."`)
	return strings.ToLower(tag)
}

func (k key) tags(written []string) (tags []string) {
	for i, tag := range written {
		if tag = k.index(i).tag(tag); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (k key) network(text string) netip.Prefix {
	network, err := netip.ParsePrefix(text)
	if err != nil {
		k.fail(`must be a network such as "192.0.2.0/24", or "192.0.2.7/32" for one address`)
	} else if network != network.Masked() {
		k.fail("is ambiguous; write %s for the network, or %s/%d for the one address",
			network.Masked(), network.Addr(), network.Addr().BitLen())
	}
	return network
}

// absolute resolves a path against the home folder or the file's own.
func (k key) absolute(path string) string {
	switch first, rest, _ := strings.Cut(filepath.ToSlash(path), "/"); {
	case path == "":
		return ""
	case strings.ContainsFunc(path, unicode.IsControl) || strings.Contains(path, "-----BEGIN"):
		k.fail("must be a path, not a file's content, and have no control character")
	case first == "~":
		home, err := os.UserHomeDir()
		if err != nil {
			k.fail("cannot expand ~: %v", err)
		}
		return filepath.Join(home, rest)
	case strings.HasPrefix(first, "~"), strings.HasPrefix(first, "$"):
		k.fail("neither ~user nor variables are expanded; write the path in full, or start it with ~/")
	case !filepath.IsAbs(path):
		return filepath.Join(k.doc.dir, path)
	}
	return filepath.Clean(path)
}

// file resolves the path of a file that must exist, if one is given.
func (k key) file(path string) string { return k.existing(path, false) }

// folder resolves the path of a folder that must exist, if one is given.
func (k key) folder(path string) string { return k.existing(path, true) }

func (k key) existing(path string, folder bool) string {
	if path == "" {
		return ""
	}
	path = k.absolute(path)
	switch info, err := os.Stat(path); {
	case os.IsNotExist(err):
		k.fail("%s does not exist", path)
	case err != nil:
		k.fail("%v", err)
	case folder && !info.IsDir():
		k.fail("%s is a file, but must be a folder", path)
	case !folder && info.IsDir():
		k.fail("%s is a folder, but must be a file", path)
	}
	return path
}

// url parses an https URL, or an http one that does not leave this machine.
// It returns an empty URL for any other.
func (k key) url(text, example string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil, !isHost(u.Hostname()), u.Port() != "" && !isPort(u.Port()):
		k.fail("must be a URL such as %s", example)
	case u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())):
		k.fail("must start with https://")
	default:
		u.Host = strings.ToLower(strings.TrimSuffix(u.Host, ":"))
		return u
	}
	return &url.URL{}
}

// publicURL is url for an address that may be shown and logged.
func (k key) publicURL(text, example string) *url.URL {
	u := k.url(text, example)
	if u.User != nil || u.RawQuery != "" {
		k.fail("must have no user, password or query, like %s", example)
	}
	return u
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

func isPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
