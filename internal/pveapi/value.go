package pveapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"interlock/internal/fault"
)

// A value goes from JSON to the text that would be sent, is checked and put in
// normal form as text, and goes back to JSON by its parameter's type. No message
// quotes a value, as any of them may be a secret in the wrong place.

// largestValue is Proxmox's limit on a whole request body.
const largestValue = 512 << 10

// wireTexts returns the text of a JSON scalar, or of each one in an array.
func wireTexts(name string, raw jsontext.Value) ([]string, error) {
	if len(raw) > largestValue {
		return nil, invalid("The parameter %s is larger than the %d KiB that Proxmox accepts.", name, largestValue>>10)
	}
	items := []jsontext.Value{raw}
	if !raw.IsValid() || raw.Kind() == '[' && json.Unmarshal(raw, &items) != nil {
		return nil, invalid("The parameter %s is not valid JSON.", name)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		switch item.Kind() {
		case 't':
			texts[i] = "1"
		case 'f':
			texts[i] = "0"
		case '0':
			texts[i] = strings.TrimSpace(string(item))
		case '"':
			if err := json.Unmarshal(item, &texts[i]); err != nil {
				return nil, invalid("The parameter %s is not valid JSON.", name)
			}
		default:
			return nil, invalid("The parameter %s must be a string, a number, true or false, or an array of those.", name)
		}
	}
	return texts, nil
}

// read checks a value and returns its texts in normal form.
func (p *Param) read(name string, raw jsontext.Value) ([]string, error) {
	texts, err := wireTexts(name, raw)
	switch kind := raw.Kind(); {
	case err != nil:
		return nil, err
	case (kind == 't' || kind == 'f') && (p.Type == Integer || p.Type == Number):
		return nil, invalid("The parameter %s must be a number.", name)
	case kind == '[' && !p.Array && p.isList():
		texts = []string{strings.Join(texts, ",")}
	case kind == '[' && !p.Array:
		return nil, invalid("The parameter %s takes one %s, not an array.", name, p.Type)
	}
	for i, text := range texts {
		if texts[i], err = p.normal(name, text); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (p *Param) normal(name, text string) (normal string, err error) {
	switch {
	case p.Type == Boolean:
		return normalFlag(name, text)
	case p.Type != String:
		normal, err = p.normalNumber(name, text)
	case p.Name == "memory":
		return qemuMemory.normalNumber(name, strings.TrimPrefix(text, "current="))
	default:
		normal, err = p.normalString(name, text)
	}
	if err == nil && p.Enum != nil && !slices.Contains(p.Enum, normal) {
		return "", invalid("The parameter %s does not take that value. %s", name, fault.Choices(normal, p.Enum))
	}
	return normal, err
}

// qemuMemory is what a VM's memory comes to. The schema makes it a property
// string with one key, which would hide it from a rule that compares sizes.
var qemuMemory = Param{Type: Integer, Min: new(16.0)}

func normalFlag(name, text string) (string, error) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return "1", nil
	case "0", "false", "no", "off":
		return "0", nil
	}
	return "", invalid("The parameter %s must be true or false.", name)
}

var decimal = regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$`)

func (p *Param) normalNumber(name, text string) (string, error) {
	const exact = 1 << 53 // past this, a float64 would change the number
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case p.Type == Integer && (!decimal.MatchString(text) || n != math.Trunc(n)):
		return "", invalid("The parameter %s must be a whole number.", name)
	case !decimal.MatchString(text):
		return "", invalid("The parameter %s must be a number.", name)
	case p.Min != nil && n < *p.Min:
		return "", invalid("The parameter %s must be at least %s.", name, formatNumber(*p.Min))
	case p.Max != nil && n > *p.Max:
		return "", invalid("The parameter %s must be at most %s.", name, formatNumber(*p.Max))
	case err != nil || math.Abs(n) >= exact:
		return "", invalid("The parameter %s is too large.", name)
	}
	return formatNumber(n), nil
}

func formatNumber(n float64) string {
	if n == 0 {
		return "0" // never -0
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func (p *Param) normalString(name, text string) (string, error) {
	// Proxmox splits a form's values at NUL, so one value could become several.
	if strings.Contains(text, "\x00") && !slices.Contains([]string{"env", "content", "input-data"}, name) {
		return "", invalid("The parameter %s must not hold a NUL character.", name)
	}
	items := []string{text}
	switch {
	case p.Format == "urlencoded":
		text = percentEncoded(text)
	case p.Format == "pve-tag-list":
		items = splitList(text)
		text = strings.Join(items, ";")
	case p.isList():
		items = splitList(text)
		text = strings.Join(items, ",")
	case p.Keys != nil && !p.Array:
		if err := p.checkProperties(name, text); err != nil {
			return "", err
		}
	}
	if format, known := formats[strings.TrimSuffix(p.Format, "-list")]; known {
		for _, item := range items {
			if !format.MatchString(item) {
				return "", invalid("The parameter %s takes %s.", name, format.description)
			}
		}
	}
	switch length := utf8.RuneCountInString(text); {
	case length < p.MinLength:
		return "", invalid("The parameter %s must have at least %d characters.", name, p.MinLength)
	case p.MaxLength > 0 && length > p.MaxLength:
		return "", invalid("The parameter %s must have at most %d characters.", name, p.MaxLength)
	case p.pattern != nil && !p.pattern.MatchString(text):
		return "", invalid("The parameter %s must match %s.", name, p.Pattern)
	}
	return text, nil
}

// formats holds the syntaxes that name a subject or that policy relies on.
// Proxmox checks the others.
var formats = map[string]struct {
	*regexp.Regexp
	description string
}{
	"pve-vmid":                 {regexp.MustCompile(`^[1-9]\d{2,8}$`), "VMIDs from 100 to 999999999"},
	"pve-node":                 {regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?$`), "node names of letters, digits and inner hyphens"},
	"pve-storage-id":           {regexp.MustCompile(`^[a-zA-Z][\w.-]*[a-zA-Z0-9]$`), "storage ids such as local-lvm"},
	"pve-configid":             {regexp.MustCompile(`^[a-zA-Z][\w-]+$`), "names of a letter and then one or more letters, digits, _ or -"},
	"pve-poolid":               {regexp.MustCompile(`^[\w.-]+(/[\w.-]+){0,2}$`), "pool names of letters, digits, _, . and -, nested at most three deep"},
	"pve-tag":                  {regexp.MustCompile(`^\w[\w+.-]*$`), "tags of letters, digits, _, -, + and ."},
	"pve-ha-resource-id":       {regexp.MustCompile(`^(vm|ct):[1-9]\d{2,8}$`), "HA ids such as vm:100 or ct:101"},
	"pve-ha-resource-or-vm-id": {regexp.MustCompile(`^(vm:|ct:)?[1-9]\d{2,8}$`), "an HA id such as vm:100, or a VMID"},
}

// isList reports whether Proxmox splits the value into items. A string-list is
// left as it is, since its items may hold spaces.
func (p *Param) isList() bool {
	return strings.HasSuffix(p.Format, "-list") && p.Format != "string-list"
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// percentEncoded encodes SSH keys as Proxmox wants them, unless they already are.
// A key that is not encoded has a space in it.
func percentEncoded(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && !strings.Contains(text, " ") {
		text = plain
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

func (p *Param) checkProperties(name, text string) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return invalid("The parameter %s must not hold a control character.", name)
	}
	seen := map[string]bool{}
	for key := range properties(text) {
		if key != "" && !slices.Contains(p.Keys, key) {
			return invalid("The parameter %s has no key %.32q. %s", name, key, fault.Choices(key, p.Keys))
		}
		if seen[key] {
			return invalid("The parameter %s repeats a key, or has two values without one.", name)
		}
		seen[key] = true
	}
	return nil
}

// properties yields the keys and values of a property string. The value that
// stands alone, as a disk's volume does, has the key "".
func properties(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for part := range strings.SplitSeq(text, ",") {
			key, value, keyed := strings.Cut(part, "=")
			if !keyed {
				key, value = "", part
			}
			if strings.TrimSpace(part) != "" && !yield(key, value) {
				return
			}
		}
	}
}

// encode returns the JSON of texts that are in normal form.
func (p *Param) encode(texts []string) jsontext.Value {
	items := make([]string, len(texts))
	for i, text := range texts {
		switch {
		case p.Type == Boolean:
			items[i] = strconv.FormatBool(text == "1")
		case p.Type != String || p.Name == "memory":
			items[i] = text
		default:
			items[i] = string(quote(text))
		}
	}
	if p.Array {
		return jsontext.Value("[" + strings.Join(items, ",") + "]")
	}
	return jsontext.Value(items[0])
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // its only error is invalid UTF-8, which it replaces
	return quoted
}
