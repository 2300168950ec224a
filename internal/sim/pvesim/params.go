package pvesim

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxBody = 512 << 10

// readParams applies pveproxy's transport rules and decodes the parameters.
func readParams(r *http.Request) (url.Values, error) {
	hasBody := r.Method == http.MethodPost || r.Method == http.MethodPut
	switch {
	case !hasBody && r.Method != http.MethodGet && r.Method != http.MethodDelete:
		return nil, transportRefusal(http.StatusNotImplemented, "method '"+r.Method+"' not available")
	case len(r.TransferEncoding) > 0:
		return nil, transportRefusal(http.StatusNotImplemented, "chunked transfer encoding not supported")
	case !hasBody && r.ContentLength > 0:
		return nil, transportRefusal(http.StatusNotImplemented, "Unexpected content for method '"+r.Method+"'")
	case r.ContentLength > maxBody:
		_, _ = io.Copy(io.Discard, r.Body) // Else the client may see a reset in place of the status.
		return nil, transportRefusal(http.StatusNotImplemented, "for data too large")
	case !hasBody:
		return parseForm(r.URL.RawQuery), nil
	}
	params, err := readBody(r)
	if err != nil {
		return nil, err
	}
	maps.Copy(params, parseForm(r.URL.RawQuery))
	return params, nil
}

func readBody(r *http.Request) (url.Values, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	switch kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "", "application/x-www-form-urlencoded":
		return parseForm(string(body)), nil
	case "application/json":
		return parseJSON(body)
	default:
		return nil, transportRefusal(http.StatusVariantAlsoNegotiates, "upload 'Content-Type '"+kind+"' not implemented")
	}
}

// parseForm splits on both & and ;, and ends a value at an unescaped =.
func parseForm(form string) url.Values {
	params := url.Values{}
	for pair := range strings.FieldsFuncSeq(form, func(r rune) bool { return r == '&' || r == ';' }) {
		key, rest, _ := strings.Cut(pair, "=")
		value, _, _ := strings.Cut(rest, "=")
		params.Add(unescape(key), unescape(value))
	}
	return params
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func parseJSON(body []byte) (url.Values, error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(body, &members); err != nil {
		return nil, failf("malformed JSON string")
	}
	params := url.Values{}
	for name, member := range members {
		var items []jsontext.Value
		if json.Unmarshal(member, &items) != nil {
			items = []jsontext.Value{member}
		}
		for _, item := range items {
			if item.Kind() == '{' || item.Kind() == '[' {
				return nil, badParameter(name, "type check ('string') failed")
			}
			params.Add(name, scalar(item))
		}
	}
	return params, nil
}

func scalar(value jsontext.Value) string {
	switch value.Kind() {
	case 't':
		return "1"
	case 'f':
		return "0"
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // Unmarshal has checked it.
		return string(text)
	default:
		return string(value)
	}
}

// list splits a value in one of Proxmox's "-list" formats.
func list(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
}

// property reads one key of a string such as "local:8,size=8G".
func property(value, key string) string {
	for part := range strings.SplitSeq(value, ",") {
		if found, ok := strings.CutPrefix(part, key+"="); ok {
			return found
		}
	}
	return ""
}

// withProperty sets one key of such a string.
func withProperty(value, key, to string) string {
	if old := property(value, key); old != "" {
		return strings.Replace(value, key+"="+old, key+"="+to, 1)
	}
	return value + "," + key + "=" + to
}

// number reads an integer; anything else is 0, as in Perl.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
