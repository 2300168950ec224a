package arguments

import (
	"encoding"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The JSON Schema types.
const (
	typeString  = "string"
	typeInteger = "integer"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeArray   = "array"
	typeObject  = "object"
)

// mostMembers is how many members a struct may have: a bit each in one word.
const mostMembers = 64

// shape is what a type and its tags ask of a JSON value.
type shape struct {
	jsonType string
	about    string
	min, max *int
	enum     []string
	// text is set for a string that its type parses.
	text bool
	// free is set for an object whose members the agent chooses.
	free    bool
	items   *shape
	members []member
}

type member struct {
	*shape
	name     string
	index    []int
	required bool
}

func shapeOf(t reflect.Type, tag reflect.StructTag) *shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	s := &shape{about: tag.Get("about"), min: bound(tag, "min"), max: bound(tag, "max")}
	if enum, ok := tag.Lookup("enum"); ok {
		s.enum = strings.Split(enum, ",")
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[jsontext.Value](), kind == reflect.Map:
		s.jsonType, s.free = typeObject, true
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		s.jsonType, s.text = typeString, true
	case kind == reflect.String:
		s.jsonType = typeString
	case kind == reflect.Int, kind == reflect.Int64:
		s.jsonType = typeInteger
	case kind == reflect.Float64:
		s.jsonType = typeNumber
	case kind == reflect.Bool:
		s.jsonType = typeBoolean
	case kind == reflect.Slice:
		s.jsonType, s.items = typeArray, shapeOf(t.Elem(), "")
	case kind == reflect.Struct:
		s.jsonType = typeObject
		s.addMembers(t, nil)
	default:
		panic(fmt.Sprintf("arguments: %s has no portable schema", t))
	}
	return s
}

func bound(tag reflect.StructTag, key string) *int {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(fmt.Sprintf("arguments: %s is no integer in the tag %s", key, tag))
	}
	return &n
}

func (s *shape) addMembers(t reflect.Type, parent []int) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := slices.Concat(parent, field.Index)
		embedded := options == "embed" || field.Anonymous && name == ""
		switch {
		case embedded && field.Type == reflect.TypeFor[jsontext.Value]():
			s.free = true
		case embedded:
			s.addMembers(field.Type, index)
		case name == "-", !field.IsExported():
		case name == "", s.find(name) >= 0, len(s.members) == mostMembers:
			panic(fmt.Sprintf("arguments: %s.%s needs a name of its own, among %d at most", t, field.Name, mostMembers))
		default:
			required := !strings.Contains(options, "omit")
			s.members = append(s.members, member{shapeOf(field.Type, field.Tag), name, index, required})
		}
	}
}

func (s *shape) find(name string) int {
	return slices.IndexFunc(s.members, func(m member) bool { return m.name == name })
}

// schema renders the shape. A strict one is for input.
func (s *shape) schema(strict bool) *jsonschema.Schema {
	out := &jsonschema.Schema{Type: s.jsonType, Description: s.about}
	// Some clients drop the keywords and keep the description.
	if limits := s.limits(); limits != "" {
		out.Description = fmt.Sprintf("%s (%s).", strings.TrimSuffix(s.about, "."), limits)
	}
	for _, value := range s.enum {
		out.Enum = append(out.Enum, value)
	}
	// A string's limit is in words only: it counts bytes, and maxLength characters.
	switch s.jsonType {
	case typeInteger, typeNumber:
		out.Minimum, out.Maximum = asFloat(s.min), asFloat(s.max)
	case typeArray:
		out.Items, out.MinItems, out.MaxItems = s.items.schema(strict), s.min, s.max
	case typeObject:
		out.Properties = make(map[string]*jsonschema.Schema, len(s.members))
		for _, m := range s.members {
			out.Properties[m.name] = m.schema(strict)
			out.PropertyOrder = append(out.PropertyOrder, m.name)
			if strict && m.required {
				out.Required = append(out.Required, m.name)
			}
		}
		if strict && !s.free {
			out.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
	}
	return out
}

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

var units = map[string]string{typeString: " bytes", typeArray: " items", typeObject: " keys"}

// limits puts min and max in words: "1-100 items".
func (s *shape) limits() string {
	unit := units[s.jsonType]
	hasMin := s.min != nil && (*s.min != 0 || unit == "")
	switch {
	case hasMin && s.max != nil:
		return fmt.Sprintf("%d-%d%s", *s.min, *s.max, unit)
	case hasMin:
		return fmt.Sprintf("at least %d%s", *s.min, unit)
	case s.max != nil:
		return fmt.Sprintf("up to %d%s", *s.max, unit)
	default:
		return ""
	}
}

func (s *shape) tooSmall(n int64) bool { return s.min != nil && n < int64(*s.min) }
func (s *shape) tooLarge(n int64) bool { return s.max != nil && n > int64(*s.max) }
