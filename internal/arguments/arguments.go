// Package arguments describes and decodes a tool's arguments from one struct,
// so that the schema an agent reads and the checks it meets cannot disagree.
//
// A field's tags say all there is to say about it:
//
//	json:"vmid"            its name; it is required unless the tag has omitzero or omitempty
//	about:"The guest."     its description, to which the limits are added
//	min:"100" max:"999"    limits on an integer, a string's bytes, or a list's or object's entries
//	enum:"qemu,lxc"        the only values of a string
//
// A field is a string, an integer, a boolean, a type with UnmarshalText (whose
// errors the agent reads), a slice or struct of these, a pointer to one, or a
// free object: a [jsontext.Value] or a map of them. Embedded structs are
// flattened. A required string may be empty only with min:"0".
package arguments

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Parser reads arguments of type T. It is safe for concurrent use.
type Parser[T any] struct {
	// Schema keeps to what every MCP client understands: one type for each
	// value, and no references or unions.
	Schema *jsonschema.Schema
	shape  *shape
}

// For returns the parser of a struct type. It panics if the tags are wrong.
func For[T any]() *Parser[T] {
	s := shapeOf(reflect.TypeFor[T](), "")
	return &Parser[T]{Schema: s.schema(true), shape: s}
}

// Outline returns the schema of what a T marshals to, in the same subset. It
// requires and forbids nothing, so a client that holds an older copy still
// accepts a result with a new member.
func Outline[T any]() *jsonschema.Schema {
	return shapeOf(reflect.TypeFor[T](), "").schema(false)
}

// Decode reads raw in one pass. Absent or null arguments are {}, and an
// optional member that is null or "" counts as absent, as models often send
// those. Its error is an invalid_argument that names the member at fault and
// never repeats a value, which could be a secret.
func (p *Parser[T]) Decode(raw jsontext.Value) (T, error) {
	if len(raw) == 0 || string(raw) == "null" {
		raw = emptyObject
	}
	d := document[T]{shape: p.shape}
	if err := json.Unmarshal(raw, &d); err != nil {
		var zero T
		return zero, explain(err)
	}
	return d.value, nil
}

var emptyObject = jsontext.Value("{}")

// document borrows one of json's pooled decoders for [shape.decode].
type document[T any] struct {
	shape *shape
	value T
}

func (d *document[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return d.shape.decode(dec, reflect.ValueOf(&d.value).Elem())
}
