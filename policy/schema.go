package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/open-policy-agent/opa/v1/ast"

	"interlock/internal/plan"
)

// enumeration is a field of the input that has a closed list of values.
type enumeration struct {
	noun   string
	values []string
}

var enumerations = map[string]enumeration{
	"input.action":      {"an action", names(slices.Sorted(maps.Keys(plan.Actions))...)},
	"input.risk":        {"a risk", names(plan.Risks...)},
	"input.target.kind": {"a kind of target", names(plan.KindCluster, plan.KindNode, plan.KindGuest, plan.KindStorage, plan.KindHost)},
	"input.target.type": {"a type of guest", names(plan.VM, plan.Container, "")},
	"input.api.method":  {"a method", names("GET", "POST", "PUT", "DELETE")},
}

func names[S ~string](values ...S) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// InputSchema returns the JSON Schema of [Input], as `opa check --schema` reads it.
func InputSchema() []byte {
	return append(must(json.Marshal(inputSchema(), jsontext.WithIndent("  "))), '\n')
}

// ParseInput reads an input from its JSON. It refuses unknown and missing
// fields, since either would be judged as something that was not meant.
func ParseInput(encoded []byte) (Input, error) {
	var in Input
	if err := json.Unmarshal(encoded, &in, json.RejectUnknownMembers(true)); err != nil {
		return Input{}, fmt.Errorf("policy input: %w", err)
	}
	var document any
	if err := json.Unmarshal(encoded, &document); err != nil {
		return Input{}, fmt.Errorf("policy input: %w", err)
	}
	if err := must(inputSchema().Resolve(nil)).Validate(document); err != nil {
		return Input{}, fmt.Errorf("policy input: %w", err)
	}
	return in, nil
}

func inputSchema() *jsonschema.Schema {
	schema := must(jsonschema.For[Input](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[map[string]jsontext.Value](): {Type: "object"},
	}}))
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	schema.Title = "Interlock's policy input"
	removeNull(schema)
	for field, enumeration := range enumerations {
		property := schema
		for _, name := range strings.Split(field, ".")[1:] {
			property = property.Properties[name]
		}
		for _, value := range enumeration.values {
			property.Enum = append(property.Enum, value)
		}
	}
	return schema
}

// removeNull undoes the guess that slices and pointers can be null. A nil slice
// is an empty list here, and a nil pointer is left out.
func removeNull(schema *jsonschema.Schema) {
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	for _, property := range schema.Properties {
		removeNull(property)
	}
	if schema.Items != nil {
		removeNull(schema.Items)
	}
}

// schemas is what the compiler checks the rules' use of input against.
var schemas = sync.OnceValue(func() *ast.SchemaSet {
	var document any
	if err := json.Unmarshal(InputSchema(), &document); err != nil {
		panic(err)
	}
	set := ast.NewSchemaSet()
	set.Put(ast.SchemaRootRef, document)
	return set
})

// must is for results that depend on nothing but this package's types.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
