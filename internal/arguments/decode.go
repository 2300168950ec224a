package arguments

import (
	"encoding"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"slices"

	"interlock/internal/fault"
)

// decode reads the next value into v, and checks it on the way, so that an
// oversized list is refused before the rest of it is read.
func (s *shape) decode(dec *jsontext.Decoder, v reflect.Value) error {
	if kind := dec.PeekKind(); !s.takes(kind) {
		if _, err := dec.ReadToken(); err != nil {
			return err
		}
		return invalid(dec.StackPointer(), "must be %s, not %s.", typeNouns[s.jsonType], kindNouns[kind])
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch {
	case s.jsonType == typeString:
		return s.decodeString(dec, v)
	case s.jsonType == typeArray:
		return s.decodeItems(dec, v)
	case s.jsonType == typeObject && !s.free:
		return s.decodeMembers(dec, v)
	default:
		return s.decodeWhole(dec, v)
	}
}

func (s *shape) takes(kind jsontext.Kind) bool {
	switch s.jsonType {
	case typeString:
		return kind == '"'
	case typeBoolean:
		return kind == 't' || kind == 'f'
	case typeArray:
		return kind == '['
	case typeObject:
		return kind == '{'
	default:
		return kind == '0'
	}
}

// decodeWhole reads a number, a boolean or a free object.
func (s *shape) decodeWhole(dec *jsontext.Decoder, v reflect.Value) error {
	err := json.UnmarshalDecode(dec, v.Addr().Interface())
	if _, unfit := errors.AsType[*json.SemanticError](err); unfit {
		return invalid(dec.StackPointer(), "must be %s in range, with no fraction or exponent.", typeNouns[s.jsonType])
	}
	switch {
	case err != nil:
		return err
	case v.CanInt():
		return s.checkLimits(dec, v.Int())
	case v.Kind() == reflect.Map:
		return s.checkLimits(dec, int64(v.Len()))
	default:
		return nil
	}
}

func (s *shape) decodeString(dec *jsontext.Decoder, v reflect.Value) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	text := token.String()
	if text == "" {
		return nil // whether that will do is for the member to say
	}
	if err := s.checkLimits(dec, int64(len(text))); err != nil {
		return err
	}
	if s.enum != nil && !slices.Contains(s.enum, text) {
		return invalid(dec.StackPointer(), "has an unknown value. %s", fault.Choices(text, s.enum))
	}
	if !s.text {
		v.SetString(text)
		return nil
	}
	if err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
		return invalid(dec.StackPointer(), "%v.", err)
	}
	return nil
}

func (s *shape) decodeItems(dec *jsontext.Decoder, v reflect.Value) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for n := 0; dec.PeekKind() != ']'; n++ {
		v.Grow(1)
		v.SetLen(n + 1)
		if err := s.items.decode(dec, v.Index(n)); err != nil {
			return err
		}
		if s.tooLarge(int64(n + 1)) {
			return invalid(dec.StackPointer().Parent(), "must be %s.", s.limits())
		}
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	return s.checkLimits(dec, int64(v.Len()))
}

func (s *shape) decodeMembers(dec *jsontext.Decoder, v reflect.Value) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	var given uint64
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		i := s.find(name.String())
		if i < 0 {
			return s.unknown(dec.StackPointer())
		}
		if dec.PeekKind() == 'n' {
			err = dec.SkipValue()
		} else {
			given |= 1 << i
			err = s.members[i].decodeMember(dec, v)
		}
		if err != nil {
			return err
		}
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for i, m := range s.members {
		if m.required && given&(1<<i) == 0 {
			return invalid(dec.StackPointer().AppendToken(m.name), "is required.")
		}
	}
	return nil
}

func (m member) decodeMember(dec *jsontext.Decoder, parent reflect.Value) error {
	v := parent.FieldByIndex(m.index)
	if err := m.decode(dec, v); err != nil {
		return err
	}
	mayBeEmpty := !m.required || m.min != nil && *m.min == 0
	if m.jsonType == typeString && !mayBeEmpty && v.IsZero() {
		return invalid(dec.StackPointer(), "must not be empty.")
	}
	return nil
}

func (s *shape) checkLimits(dec *jsontext.Decoder, n int64) error {
	if s.tooSmall(n) || s.tooLarge(n) {
		return invalid(dec.StackPointer(), "must be %s.", s.limits())
	}
	return nil
}
