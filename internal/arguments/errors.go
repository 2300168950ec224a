package arguments

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"interlock/internal/fault"
)

var typeNouns = map[string]string{
	typeString: "a string", typeInteger: "an integer", typeNumber: "a number",
	typeBoolean: "true or false", typeArray: "an array", typeObject: "an object",
}

var kindNouns = map[jsontext.Kind]string{
	'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean",
	'[': "an array", '{': "an object", 'n': "null",
}

// invalid completes a sentence whose subject is the value at a pointer.
func invalid(at jsontext.Pointer, format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidArgument, "%s %s", subject(at), fmt.Sprintf(format, args...))
}

// subject names a value as an agent would write it: Argument "steps[2].tool".
func subject(at jsontext.Pointer) string {
	if at == "" {
		return "The arguments"
	}
	var path strings.Builder
	for token := range at.Tokens() {
		switch _, err := strconv.Atoi(token); {
		case path.Len() == 0:
			path.WriteString(token)
		case err == nil:
			path.WriteString("[" + token + "]")
		default:
			path.WriteString("." + token)
		}
	}
	return fmt.Sprintf("Argument %.80q", path.String())
}

func (s *shape) unknown(at jsontext.Pointer) *fault.Error {
	names := make([]string, len(s.members))
	for i, m := range s.members {
		names[i] = m.name
	}
	return invalid(at, "is unknown. %s", fault.Choices(strings.ToLower(at.LastToken()), names))
}

// explain words an error from decoding. The texts of json's own errors quote
// the input, so only their positions are used.
func explain(err error) *fault.Error {
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return e
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case ok && errors.Is(err, jsontext.ErrDuplicateName):
		return invalid(syntax.JSONPointer, "is given twice.")
	case ok:
		return invalid(syntax.JSONPointer, "must be valid JSON in UTF-8; see byte %d.", syntax.ByteOffset)
	default:
		return invalid("", "must be valid JSON in UTF-8.")
	}
}
