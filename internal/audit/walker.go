package audit

import (
	"crypto/ed25519"
	"encoding/json/v2"
	"fmt"
	"strconv"
)

// Harm is what was done to a trail.
type Harm string

// The harms.
const (
	Altered    Harm = "altered"
	Removed    Harm = "removed"
	Reordered  Harm = "reordered"
	CutOff     Harm = "cut off"
	RolledBack Harm = "rolled back"
)

// BreakError names the first record at which a trail does not hold.
type BreakError struct {
	Seq    uint64
	Harm   Harm
	Detail string
}

func (e *BreakError) Error() string {
	return fmt.Sprintf("record %d was %s: %s", e.Seq, e.Harm, e.Detail)
}

func broken(seq uint64, harm Harm, format string, args ...any) *BreakError {
	return &BreakError{Seq: seq, Harm: harm, Detail: fmt.Sprintf(format, args...)}
}

// Walker checks a trail line by line.
type Walker struct {
	Key ed25519.PublicKey
	// Head is where the lines so far have led.
	Head Head
	// signed is the last record that a signature has vouched for.
	signed uint64
}

// Step moves past one line, given without its line feed. An error is a [*BreakError].
func (w *Walker) Step(line []byte) (Heading, error) {
	var failure *BreakError
	heading, ok := Peek(line)
	switch {
	case !ok:
		failure = broken(w.Head.Seq+1, Altered, "the line in its place is no record")
	case heading.Kind == GapLine:
		failure = w.gap(line)
	case heading.Kind == TrailerLine:
		failure = w.trailer(line)
	default:
		failure = w.record(heading, line)
	}
	if failure != nil {
		return heading, failure
	}
	return heading, nil
}

func (w *Walker) record(heading Heading, line []byte) *BreakError {
	next, holds := w.Head.follow(line)
	switch {
	case heading.Seq != next.Seq && w.renumbered(line):
		return broken(next.Seq, Altered, "its number now reads %d", heading.Seq)
	case heading.Seq != next.Seq:
		return w.misplaced(heading.Seq)
	case !holds:
		return broken(next.Seq, Altered, "its hash does not follow from its content and the hash before it")
	}
	if heading.Kind == Signed {
		var record Record
		if json.Unmarshal(line, &record) != nil || !record.Checkpoint.signedBy(w.Key) {
			return w.unsigned(next.Seq, "its checkpoint")
		}
		if record.Checkpoint.Head != w.Head {
			return w.rewritten()
		}
		w.signed = w.Head.Seq
	}
	w.Head = next
	return nil
}

// renumbered reports whether the line is the record that is due, under another number.
func (w *Walker) renumbered(line []byte) bool {
	digits := len(seqMember)
	for line[digits] != ',' {
		digits++
	}
	_, holds := w.Head.follow(append(strconv.AppendUint([]byte(seqMember), w.Head.Seq+1, 10), line[digits:]...))
	return holds
}

func (w *Walker) gap(line []byte) *BreakError {
	gap, err := ReadGap(line)
	switch {
	case err != nil || !signedBy(w.Key, line):
		return broken(w.Head.Seq+1, Removed, "the gap in its place is not signed with this key")
	case gap.Previous.Seq != w.Head.Seq:
		return w.misplaced(gap.Previous.Seq + 1)
	case gap.Previous != w.Head:
		return w.rewritten()
	}
	w.Head, w.signed = gap.Last, gap.Last.Seq
	return nil
}

func (w *Walker) trailer(line []byte) *BreakError {
	var head Head
	switch {
	case json.Unmarshal(line, &head) != nil || !signedBy(w.Key, line):
		return w.unsigned(w.Head.Seq+1, "the trailer in its place")
	case head.Seq > w.Head.Seq:
		return broken(w.Head.Seq+1, Removed, "the trailer says that the trail goes on to record %d", head.Seq)
	case head.Seq < w.Head.Seq:
		return broken(head.Seq+1, Altered, "the trailer says that the trail ends before it")
	case head != w.Head:
		return w.rewritten()
	}
	w.signed = head.Seq
	return nil
}

func (w *Walker) misplaced(found uint64) *BreakError {
	if found <= w.Head.Seq {
		return broken(found, Reordered, "it comes again after record %d", w.Head.Seq)
	}
	return broken(w.Head.Seq+1, Removed, "record %d stands in its place", found)
}

func (w *Walker) unsigned(seq uint64, what string) *BreakError {
	if w.signed == 0 {
		return broken(seq, Altered, "%s is not signed with this key, unless the key is another daemon's", what)
	}
	return broken(seq, Altered, "%s is not signed with this key", what)
}

// rewritten is for hashes that follow one another, but not to the one that was signed.
func (w *Walker) rewritten() *BreakError {
	return broken(w.signed+1, Altered, "it or a later one up to record %d, whose hashes were then computed anew", w.Head.Seq)
}
