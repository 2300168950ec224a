// Package fault is the vocabulary of failure. An [Error] is safe to show to an
// agent or a person; any other error is for the operator's log alone.
package fault

import (
	"errors"
	"fmt"

	"github.com/agnivade/levenshtein"
)

// Error is a failure with a stable code. Its texts never hold a secret.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	// Next says what to do about it.
	Next string `json:"next,omitzero"`
}

// New returns an error with the code's usual advice.
func New(code Code, format string, args ...any) *Error {
	about := Codes[code]
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Retryable: about.Retryable, Next: about.Next}
}

// Fix returns a copy of the error with more exact advice.
func (e *Error) Fix(format string, args ...any) *Error {
	fixed := *e
	fixed.Next = fmt.Sprintf(format, args...)
	return &fixed
}

func (e *Error) Error() string { return e.Message }

// From returns the Error in err's chain, or one that says nothing of err.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(Internal, "Interlock hit an internal error.")
}

// Is reports whether err is an Error with that code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Nearest returns the valid name that a mistyped one most likely meant, or ""
// if none is close.
func Nearest[S ~string](typed S, valid []S) S {
	const longestName = 128 // edit distance is quadratic, and agents choose the text
	var nearest S
	if len(typed) > longestName {
		return nearest
	}
	limit := len(typed)/3 + 2
	for _, name := range valid {
		if d := levenshtein.ComputeDistance(string(typed), string(name)); d < limit {
			nearest, limit = name, d
		}
	}
	return nearest
}

// Choices is a sentence that helps with an unknown name: all the valid ones if
// they are few, or else the nearest.
func Choices[S ~string](typed S, valid []S) string {
	const few = 12
	var hint string
	if nearest := Nearest(typed, valid); nearest != "" {
		hint = fmt.Sprintf("Did you mean %q? ", nearest)
	}
	switch {
	case len(valid) == 0:
		return "There are none."
	case len(valid) <= few:
		return hint + fmt.Sprintf("The choices are %q.", valid)
	default:
		return hint + fmt.Sprintf("There are %d choices, such as %q.", len(valid), valid[:3])
	}
}
