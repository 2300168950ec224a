package config

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
)

// decode stores a parsed value in a field. The TOML library's own decoder
// will not do: it stops at the first wrong type, and ignores a key's case.
func (k key) decode(value any, field reflect.Value) {
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target = k.as[string](value, "text in quotes")
	case *Secret:
		*target = k.secret(k.as[string](value, "text in quotes"))
	case *bool:
		*target = k.as[bool](value, "true or false")
	case *int:
		*target = int(k.as[int64](value, "a whole number"))
	case *float64:
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
		*target = k.as[float64](value, "a number")
	case *Duration:
		text, _ := value.(string)
		if value == int64(0) {
			text = "0"
		}
		if err := target.UnmarshalText([]byte(text)); err != nil {
			k.fail("%v", err)
		}
	case *netip.Prefix:
		*target = k.network(k.as[string](value, "text in quotes"))
	default:
		k.decodeContainer(value, field)
	}
}

func (k key) decodeContainer(value any, field reflect.Value) {
	switch field.Kind() {
	case reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		k.decode(value, field.Elem())
	case reflect.Slice:
		what := "a list in [brackets]"
		if _, isTable := value.(map[string]any); isTable {
			what = "a list; each table of a list is headed [[" + k.path + "]]"
		}
		list := k.as[[]any](value, what)
		field.Set(reflect.MakeSlice(field.Type(), len(list), len(list)))
		for i, element := range list {
			k.index(i).decode(element, field.Index(i))
		}
	case reflect.Map:
		k.decodeMap(k.as[map[string]any](value, "a table"), field)
	default:
		k.decodeStruct(k.as[map[string]any](value, "a table"), field)
	}
}

func (k key) decodeMap(table map[string]any, field reflect.Value) {
	field.Set(reflect.MakeMap(field.Type()))
	for _, name := range k.namesInOrder(table) {
		entry := reflect.New(field.Type().Elem()).Elem()
		if _, isTable := table[name].(map[string]any); !isTable && entry.Kind() == reflect.Struct {
			k.at(name).fail("belongs in a table with a name, headed like [%s.NAME]", k.path)
			continue
		}
		k.at(name).decode(table[name], entry)
		field.SetMapIndex(reflect.ValueOf(name), entry)
	}
}

func (k key) decodeStruct(table map[string]any, fields reflect.Value) {
	valid := keyNames(fields.Type())
	for _, name := range k.namesInOrder(table) {
		if i := slices.Index(valid, name); i >= 0 {
			k.at(name).decode(table[name], fields.Field(i))
			continue
		}
		if k.path != "" && slices.Contains(keyNames(reflect.TypeFor[Config]()), name) {
			k.at(name).fail("unknown key here; it belongs at the top of the file, above the first [table]")
			continue
		}
		k.at(name).fail("unknown key; %s", suggest(name, valid))
		// A key that was misspelt is not also reported as missing.
		if meant, ok := nearest(name, valid); ok && !k.at(meant).written() {
			k.doc.failed[k.at(meant).path] = true
		}
	}
}

// keyNames returns the key of each of a struct's fields.
func keyNames(t reflect.Type) []string {
	var names []string
	for field := range t.Fields() {
		names = append(names, field.Tag.Get("toml"))
	}
	return names
}

// as returns the value if it has the type that what describes.
func (k key) as[T any](value any, what string) T {
	typed, ok := value.(T)
	if !ok {
		k.fail("is %s, but must be %s", typeName(value), what)
	}
	return typed
}

func typeName(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case bool:
		return "a boolean"
	case int64:
		return "a number"
	case float64:
		return "a decimal number"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return "a date or time"
}

// refer checks that name is one of the tables of a family, such as "people".
func (k key) refer[T any](name, family string, tables map[string]T) {
	_, exists := tables[name]
	if !exists && !k.doc.failed[family] {
		k.fail("names no table under [%s]; %s", family, suggest(name, slices.Sorted(maps.Keys(tables))))
	}
}
