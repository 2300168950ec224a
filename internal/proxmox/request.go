package proxmox

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// maxBody is the most that pveproxy accepts.
const maxBody = 512 << 10

// Request is one call, as it goes on the wire.
type Request struct {
	Method string
	// Path is below /api2/json, and is not percent-encoded.
	Path   string
	Params plan.Params
	// Secrets are kept out of errors, since Proxmox quotes what it refuses.
	Secrets Secrets
}

// RequestOf returns the request of an API operation, with its secrets restored.
func RequestOf(op plan.Operation) Request {
	return Request{Method: op.API.Method, Path: op.API.Path, Params: op.WireParams(), Secrets: SecretsOf(op.Sealed.Params)}
}

// message is a request with its parameters encoded.
type message struct {
	method, path, query string
	body                []byte
	secrets             Secrets
}

func (m message) String() string { return m.method + " " + m.path }

func (r Request) encode() (message, error) {
	m := message{method: r.Method, path: r.Path, secrets: r.Secrets}
	if r.Method == http.MethodGet || r.Method == http.MethodDelete { // Proxmox refuses a body on these
		query := url.Values{}
		for name, value := range r.Params {
			query[name] = Texts(value)
		}
		m.query = query.Encode()
		return m, m.check()
	}
	var err error
	if m.body, err = json.Marshal(r.Params, json.Deterministic(true)); err != nil {
		return m, fault.New(fault.InvalidArgument, "The parameters of %s are not valid JSON.", m)
	}
	return m, m.check()
}

func (m message) check() error {
	switch {
	case !path.IsAbs(m.path) || path.Clean(m.path) != m.path:
		return fault.New(fault.InvalidArgument, "The path %q has an empty or relative part.", m.path)
	case len(m.body) > maxBody:
		return fault.New(fault.InvalidArgument, "The parameters of %s take %d bytes, and Proxmox accepts %d.", m, len(m.body), maxBody)
	}
	return nil
}

// Texts returns a parameter's values as Proxmox reads them, a flag being 0 or 1.
func Texts(value jsontext.Value) []string {
	if value.Kind() != '[' {
		return []string{Text(value)}
	}
	var items []jsontext.Value
	_ = json.Unmarshal(value, &items) // a broken array has no items
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = Text(item)
	}
	return texts
}

// Secrets are texts that must not be repeated.
type Secrets []string

// SecretsOf returns each form in which Proxmox might quote the parameters.
func SecretsOf(params plan.Params) Secrets {
	const shortestPart = 8 // shorter pieces of a secret would mask ordinary words
	var secrets Secrets
	for _, value := range params {
		for _, text := range Texts(value) {
			quoted, _ := jsontext.AppendQuote(nil, text)
			decoded, _ := url.PathUnescape(text)
			firstLine, _, _ := strings.Cut(text, "\n") // all that fits in a reason phrase
			secrets = append(secrets, text, firstLine, decoded, string(quoted[1:len(quoted)-1]), url.QueryEscape(text), url.PathEscape(text))
			for part := range strings.FieldsFuncSeq(text+"\n"+decoded, func(r rune) bool { return strings.ContainsRune("\r\n,= ", r) }) {
				if len(part) >= shortestPart {
					secrets = append(secrets, part)
				}
			}
		}
	}
	return secrets
}

// Scrub masks the secrets in text.
func (s Secrets) Scrub(text string) string {
	var pairs []string
	// The longest goes first, so that no part of a secret hides the whole.
	for _, secret := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if secret != "" && strings.Contains(text, secret) {
			pairs = append(pairs, secret, plan.Masked)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
