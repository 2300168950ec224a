package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/open-policy-agent/opa/v1/ast"
)

// Problem is one mistake in a policy's files.
type Problem struct { //nolint:errname // It is an item of a report first, and an error second.
	File    string `json:"file,omitzero"`
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
	// Nearest is the valid name that is closest to a wrong one.
	Nearest string `json:"nearest,omitzero"`
}

// Error reads "file:line: message; did you mean nearest?".
func (p Problem) Error() string {
	text := p.Message
	if p.Nearest != "" {
		text += "; did you mean " + p.Nearest + "?"
	}
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, text)
	case p.File != "":
		return p.File + ": " + text
	default:
		return text
	}
}

// Problems is the error of a policy that does not load, in the order of its files.
type Problems []Problem //nolint:errname // Named after its items.

// Error has one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, problem := range ps {
		lines[i] = problem.Error()
	}
	return strings.Join(lines, "\n")
}

// err returns the problems in order, or nil if there are none.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// place gives a problem its file and line.
func (s Sources) place(at *ast.Location, problem Problem) Problem {
	if at != nil {
		problem.File, problem.Line = s.display(at.File), at.Row
	}
	return problem
}

// nearest returns the valid name that is the fewest edits from name.
func nearest(name string, valid []string) string {
	if len(valid) == 0 {
		return ""
	}
	return slices.MinFunc(valid, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(name, a), distance(name, b)), cmp.Compare(a, b))
	})
}

// patternMarks are what tells a glob or a regular expression from a name.
const patternMarks = "*?[{(|^"

// resembles reports whether a name looks like a slip for a valid one: it is a
// few edits from one, or has the noun of a noun.verb. A pattern never does.
func resembles(name string, valid []string) bool {
	if strings.ContainsAny(name, patternMarks) {
		return false
	}
	noun, _, dotted := strings.Cut(name, ".")
	return slices.ContainsFunc(valid, func(v string) bool {
		edits := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(v))
		return v != "" && edits <= min(2, len(v)/3) || dotted && strings.HasPrefix(v, noun+".")
	})
}

// distance counts edits in halves, and an abbreviation as one and a half.
func distance(written, valid string) int {
	written, valid = strings.ToLower(written), strings.ToLower(valid)
	halves := 2 * levenshtein.ComputeDistance(written, valid)
	if strings.HasPrefix(valid, written) {
		return min(halves, 3)
	}
	return halves
}
