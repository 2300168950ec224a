package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Proof is what a sound export shows.
type Proof struct {
	// Head is the end of the trail at the time of the export.
	Head     Head
	Exported time.Time
	// Records counts those in the export. Retention has removed the rest.
	Records uint64
}

// Verify checks an export in constant memory, and that it passes through the
// published checkpoints. If it does not hold, the error wraps a [*BreakError].
func Verify(export io.Reader, key ed25519.PublicKey, published []Checkpoint) (Proof, error) {
	for _, c := range published {
		if !c.signedBy(key) {
			return Proof{}, fmt.Errorf("the checkpoint at record %d is not signed with this key", c.Head.Seq)
		}
	}
	v := verifier{Key: key, lines: NewScanner(export), ahead: slices.Clone(published)}
	slices.SortFunc(v.ahead, func(a, b Checkpoint) int { return cmp.Compare(a.Head.Seq, b.Head.Seq) })
	err := v.walk()
	switch {
	case v.lines.Err() != nil:
		return Proof{}, fmt.Errorf("reading the export after line %d: %w", v.line, v.lines.Err())
	case err != nil:
		return Proof{}, fmt.Errorf("line %d: %w", v.line, err)
	case len(v.ahead) > 0:
		last := v.ahead[len(v.ahead)-1]
		return Proof{}, broken(v.Head.Seq+1, RolledBack, "the trail had %d records at %s, and has %d in this export of %s",
			last.Head.Seq, last.Time.Format(time.RFC3339), v.Head.Seq, v.proof.Exported.Format(time.RFC3339))
	}
	v.proof.Head = v.Head
	return v.proof, nil
}

type verifier struct {
	Walker
	lines *bufio.Scanner
	line  int
	proof Proof
	// ahead holds the published checkpoints that are yet to be reached.
	ahead []Checkpoint
	// matched is the record of the last one that was.
	matched uint64
}

func (v *verifier) walk() error {
	for v.line = 1; v.lines.Scan(); v.line++ {
		line, whole := bytes.CutSuffix(v.lines.Bytes(), []byte("\n"))
		if !whole {
			return broken(v.Head.Seq+1, CutOff, "the export ends in the middle of a line")
		}
		if bytes.HasSuffix(line, []byte("\r")) {
			return broken(v.Head.Seq+1, Altered, "its line ends in a carriage return, as after a conversion for Windows")
		}
		heading, err := v.Step(line)
		if err != nil {
			return v.diagnose(err)
		}
		if err := v.compare(); err != nil {
			return err
		}
		if heading.Kind == TrailerLine {
			v.proof.Exported = heading.Time
			return v.end()
		}
		if heading.Kind != GapLine {
			v.proof.Records++
		}
	}
	return broken(v.Head.Seq+1, CutOff, "it or the trailer should come here, but the export ends")
}

func (v *verifier) end() error {
	if v.lines.Scan() {
		v.line++
		return broken(v.Head.Seq+1, Altered, "something was added in its place, after the trailer")
	}
	return nil
}

// compare holds the chain to the published checkpoints that it has reached.
func (v *verifier) compare() error {
	for ; len(v.ahead) > 0 && v.ahead[0].Head.Seq <= v.Head.Seq; v.ahead = v.ahead[1:] {
		switch c := v.ahead[0]; {
		case c.Head == v.Head:
			v.matched = c.Head.Seq
		case c.Head.Seq == v.Head.Seq:
			return broken(c.Head.Seq, RolledBack, "it is another than at %s, so the trail was written anew from some record after %d", c.Time.Format(time.RFC3339), v.matched)
		default:
			return fmt.Errorf("the checkpoint of %s cannot be compared, since retention has removed record %d; those posted to chat last as long as the records of changes",
				c.Time.Format(time.RFC3339), c.Head.Seq)
		}
	}
	return nil
}

// diagnose reads on to tell a record that was moved from one that is gone.
func (v *verifier) diagnose(err error) error {
	missing, _ := errors.AsType[*BreakError](err)
	for n := v.line + 1; missing.Harm == Removed && v.lines.Scan(); n++ {
		if heading, ok := Peek(v.lines.Bytes()); ok && heading.Seq == missing.Seq && heading.Kind != TrailerLine {
			return broken(missing.Seq, Reordered, "it belongs here, and is on line %d", n)
		}
	}
	return err
}
