package audit

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"
)

// Heading is how every line begins.
type Heading struct {
	// Seq is a record's number. A gap and a trailer have that of the last record that they speak of.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
}

// Peek reads a line's heading, at a small part of the cost of decoding the line.
func Peek(line []byte) (h Heading, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(seqMember))
	seq, rest, _ := bytes.Cut(rest, []byte(`,"time":"`))
	at, rest, _ := bytes.Cut(rest, []byte(`","kind":"`))
	kind, _, closed := bytes.Cut(rest, []byte(`"`))
	if !ok || !closed || h.Time.UnmarshalText(at) != nil {
		return Heading{}, false
	}
	var err error
	h.Seq, err = strconv.ParseUint(string(seq), 10, 64)
	h.Kind = Kind(kind)
	return h, err == nil
}

// maxLine is far above the largest record, and keeps a file with no line ends from filling the memory.
const maxLine = 128 << 20

// NewScanner reads the lines of an export. Each keeps its line feed, so that one which was cut short shows.
func NewScanner(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 256<<10), maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return scanner
}
