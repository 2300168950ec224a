// Package clip keeps the head and the tail of a command's output, in constant
// memory however much is printed.
package clip

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"interlock/internal/plan"
)

// Keep is how many bytes are kept at each end of a stream.
const Keep = 32 << 10

// Streams collects a command's output. It may be read while it is written.
type Streams struct{ Stdout, Stderr Stream }

// Output returns what has been printed so far.
func (s *Streams) Output() *plan.Output {
	stdout, cutOut := s.Stdout.Text()
	stderr, cutErr := s.Stderr.Text()
	return &plan.Output{Stdout: stdout, Stderr: stderr, Truncated: cutOut+cutErr > 0, CutBytes: cutOut + cutErr}
}

// Stream is a writer that forgets the middle of what it is given.
type Stream struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// Write never fails.
func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total += int64(len(p))
	room := min(Keep-len(s.head), len(p))
	s.head = append(s.head, p[:room]...)
	s.tail = append(s.tail, last(p[room:])...)
	if len(s.tail) > 2*Keep { // sliding only now keeps small writes cheap
		s.tail = append(s.tail[:0], last(s.tail)...)
	}
	return len(p), nil
}

// Text returns the stream as valid UTF-8, with a line in place of what was
// cut, and how many bytes that was.
func (s *Stream) Text() (text string, cut int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total <= 2*Keep {
		return valid(string(s.head) + string(s.tail)), 0
	}
	head, tail := WholeRunes(s.head), last(s.tail)
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	cut = s.total - int64(len(head)+len(tail))
	return valid(fmt.Sprintf("%s\n[%d bytes cut]\n%s", head, cut, tail)), cut
}

// WholeRunes drops the character that a cut has left unfinished at the end of p.
func WholeRunes(p []byte) []byte {
	for i := len(p) - 1; i >= max(0, len(p)-utf8.UTFMax); i-- {
		if utf8.RuneStart(p[i]) && !utf8.FullRune(p[i:]) {
			return p[:i]
		}
	}
	return p
}

func last(p []byte) []byte { return p[max(0, len(p)-Keep):] }

func valid(s string) string { return strings.ToValidUTF8(s, string(utf8.RuneError)) }
