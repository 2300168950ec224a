package config

import (
	"log/slog"
	"os"
	"regexp"
	"strings"
	"unicode"
)

// Secret is a credential. It prints as a mask; string(s) is its value.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString implements [fmt.GoStringer].
func (s Secret) GoString() string { return s.String() }

// LogValue implements [slog.LogValuer].
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText implements [encoding.TextMarshaler].
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

var (
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	shellVariable = regexp.MustCompile(`^\$(\{\w+\}|[A-Z][A-Z0-9_]*)$`)
)

// secret reads a secret that is written as a literal, env:NAME or file:PATH.
func (k key) secret(written string) Secret {
	value := written
	if name, ok := strings.CutPrefix(written, "env:"); ok {
		value = k.secretVariable(strings.TrimSpace(name))
	} else if path, ok := strings.CutPrefix(written, "file:"); ok {
		value = k.secretFile(strings.TrimSpace(path))
	} else if shellVariable.MatchString(written) {
		k.fail(`looks like a shell variable, which is not expanded; write "env:NAME"`)
	}

	value = strings.TrimRight(value, "\r\n")
	if strings.ContainsAny(value, "\r\n") {
		k.fail("has several lines; a secret is one line")
	}
	return Secret(value)
}

func (k key) secretVariable(name string) string {
	if !variableName.MatchString(name) {
		k.fail("env: must be followed by the name of an environment variable")
		return ""
	}
	value := os.Getenv(name)
	if strings.TrimSpace(value) == "" {
		k.fail("the environment variable %s is not set, or is empty", name)
	}
	return value
}

func (k key) secretFile(path string) string {
	if path == "" {
		k.fail("file: must be followed by a path")
		return ""
	}
	path = k.absolute(path)
	k.doc.secretFiles = append(k.doc.secretFiles, path)
	text, err := readText(path)
	if err != nil {
		k.fail("%v", err)
	} else if strings.TrimSpace(string(text)) == "" {
		k.fail("the file %s is empty", path)
	}
	return string(text)
}

// token trims a secret that, unlike a password, cannot contain white space.
func (k key) token(s Secret) Secret {
	value := strings.TrimSpace(string(s))
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		k.fail("contains a space or a character that is not printable ASCII")
	}
	return Secret(value)
}
