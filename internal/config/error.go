package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error lists what is wrong with a file, in the order of its lines.
type Error struct {
	File     string
	Mistakes []Mistake
}

// Mistake is one thing that is wrong. It quotes names and paths but no other
// value, because any value may be a secret that was pasted in the wrong place.
type Mistake struct {
	Line int
	// Key is like proxmox.lab.urls[0]. It is empty for a mistake of syntax.
	Key     string
	Message string
}

func newError(file string, mistakes []Mistake) *Error {
	slices.SortStableFunc(mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{File: file, Mistakes: mistakes}
}

// Error gives one "file:line: key: message" a line.
func (e *Error) Error() string {
	lines := make([]string, len(e.Mistakes))
	for i, m := range e.Mistakes {
		if m.Key != "" {
			m.Message = m.Key + ": " + m.Message
		}
		lines[i] = fmt.Sprintf("%s:%d: %s", e.File, m.Line, m.Message)
	}
	return strings.Join(lines, "\n")
}

// nearest returns the valid name that was most likely meant, if any is close.
func nearest(name string, valid []string) (best string, found bool) {
	name = strings.ToLower(name)
	least := 0
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(name, lower)
		shorter := min(len(name), len(lower))
		misspelt := distance <= 2 && distance < shorter
		shortened := shorter >= 3 && (strings.Contains(lower, name) || strings.HasPrefix(name, lower))
		if (misspelt || shortened) && (!found || distance < least) {
			best, least, found = candidate, distance, true
		}
	}
	return best, found
}

// suggest words the way out of a name that is not among the valid ones.
func suggest(name string, valid []string) string {
	const most = 20
	if best, ok := nearest(name, valid); ok {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(valid) == 0 {
		return "none is configured"
	}
	if len(valid) > most {
		valid = append(valid[:most:most], "…")
	}
	return "choose from " + strings.Join(valid, ", ")
}
