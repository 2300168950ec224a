package proxmox

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"strconv"
	"strings"

	"interlock/internal/fault"
)

// Proxmox does not hold its answers to its own schema: a number may come as a
// string, a flag as 0, 1, "1" or "", and a name as a number.
var lenient = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		scalar(func(text string) (string, error) { return text, nil }),
		scalar(parseFloat),
		scalar(parseInteger[int]),
		scalar(parseInteger[int64]),
		scalar(func(text string) (bool, error) { return IsOn(text), nil }),
	)),
)

// Decode reads the data of an answer. A string, bool, int, int64 or float64
// anywhere in T accepts every spelling that Proxmox uses.
func Decode[T any](data jsontext.Value) (T, error) {
	var value T
	if err := json.Unmarshal(data, &value, lenient); err != nil {
		// The error's own text would quote the answer, which may hold a secret.
		var where jsontext.Pointer
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
			where = semantic.JSONPointer
		}
		return value, fault.New(fault.BackendError, "Proxmox's answer has an unexpected shape at data%s.", where)
	}
	return value, nil
}

// Text returns a JSON value as Proxmox would write it in a configuration.
func Text(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		var buffer [64]byte
		text, _ := jsontext.AppendUnquote(buffer[:0], value) // invalid UTF-8 becomes U+FFFD
		return string(text)
	case 't':
		return "1"
	case 'f':
		return "0"
	case 'n':
		return ""
	default:
		return string(value)
	}
}

// IsOn reports whether a flag is set, in any spelling that Proxmox accepts.
func IsOn(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "0", "off", "no", "false":
		return false
	default:
		return true
	}
}

func scalar[T any](parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		*into, err = parse(Text(value))
		return err
	})
}

func parseFloat(text string) (float64, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(number) || math.IsInf(number, 0) { // gaps in statistics, which JSON cannot carry on
		return 0, nil
	}
	return number, err
}

func parseInteger[T int | int64](text string) (T, error) {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return T(number), nil
	}
	number, err := parseFloat(text)
	return T(number), err
}

// List is a value that Proxmox joins with semicolons, commas or spaces, such
// as tags or a storage's content types.
type List []string

// Split returns the items of such a value.
func Split(text string) List {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(";, \t\r\n\x00", r) })
}

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List) UnmarshalJSON(value []byte) error {
	*l = Split(strings.Join(Texts(value), ";"))
	return nil
}
