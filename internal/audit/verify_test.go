package audit

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	ourKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	theirKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	public   = ourKey.Public().(ed25519.PublicKey)
	noon     = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
)

// sample is a trail in the making. heads[n] is the head after record n.
type sample struct {
	lines [][]byte
	heads []Head
}

func (s *sample) head() Head { return s.heads[len(s.heads)-1] }

func (s *sample) add(r Record) []byte {
	r.Time = noon
	body, err := r.Encode()
	if err != nil {
		panic(err)
	}
	head := s.head()
	line := head.Append(body)
	s.heads = append(s.heads, head)
	return line
}

// build makes an export from a recipe: r is a record, c a checkpoint, and g a gap of two records.
func build(recipe string, note func(n int) string) *sample {
	s := &sample{heads: []Head{{}}}
	for _, letter := range recipe {
		previous := s.head()
		switch letter {
		case 'r':
			s.lines = append(s.lines, s.add(Record{Kind: Call, Agent: "assistant", Note: note(len(s.heads))}))
		case 'c':
			s.lines = append(s.lines, s.add(Record{Kind: Signed, Checkpoint: NewCheckpoint(ourKey, previous, noon)}))
		case 'g':
			s.add(Record{Kind: Call})
			s.add(Record{Kind: Call})
			s.lines = append(s.lines, Gap{previous, s.head()}.Line(ourKey, noon))
		}
	}
	s.lines = append(s.lines, Trailer(ourKey, s.head(), noon))
	return s
}

func numbered(n int) string { return fmt.Sprint("note ", n) }

func join(lines [][]byte) []byte { return append(bytes.Join(lines, []byte("\n")), '\n') }

func verify(export []byte, published ...Checkpoint) (Proof, error) {
	return Verify(bytes.NewReader(export), public, published)
}

func TestVerifyCountsRecordsAndGaps(t *testing.T) {
	for recipe, records := range map[string]uint64{"": 0, "g": 0, "rrcr": 4, "grcggr": 3} {
		s := build(recipe, numbered)
		proof, err := verify(join(s.lines))
		if want := (Proof{Head: s.head(), Exported: noon, Records: records}); err != nil || proof != want {
			t.Errorf("%q: got %+v, %v; want %+v", recipe, proof, err, want)
		}
	}
}

func TestVerifyNamesTheFirstBrokenRecord(t *testing.T) {
	const recipe = "rrcrrrgr" // the gap is records 7 and 8
	s := build(recipe, numbered)
	replace := func(i int, old, with string) func([][]byte) [][]byte {
		return func(l [][]byte) [][]byte { l[i] = bytes.Replace(l[i], []byte(old), []byte(with), 1); return l }
	}
	rehashed := build(recipe, func(n int) string { return strings.Replace(numbered(n), "5", "five", 1) })
	for name, c := range map[string]struct {
		edit func([][]byte) [][]byte
		want string
	}{
		"content":       {replace(4, "note 5", "note 6"), "line 5: record 5 was altered: its hash"},
		"number":        {replace(4, `"seq":5`, `"seq":50`), "record 5 was altered: its number now reads 50"},
		"white space":   {replace(0, `"note":`, `"note": `), "record 1 was altered"},
		"Windows":       {func(l [][]byte) [][]byte { l[0] = append(slices.Clone(l[0]), '\r'); return l }, "carriage return"},
		"other text":    {func(l [][]byte) [][]byte { l[1] = []byte("{}"); return l }, "record 2 was altered: the line in its place is no record"},
		"first removed": {func(l [][]byte) [][]byte { return l[1:] }, "record 1 was removed"},
		"removed":       {func(l [][]byte) [][]byte { return slices.Delete(l, 3, 5) }, "record 4 was removed: record 6 stands"},
		"before a gap":  {func(l [][]byte) [][]byte { return slices.Delete(l, 5, 6) }, "record 6 was removed"},
		"last removed":  {func(l [][]byte) [][]byte { return slices.Delete(l, 7, 8) }, "record 9 was removed: the trailer"},
		"swapped":       {func(l [][]byte) [][]byte { l[3], l[5] = l[5], l[3]; return l }, "record 4 was reordered: it belongs here, and is on line 6"},
		"repeated":      {func(l [][]byte) [][]byte { return slices.Insert(l, 2, l[1]) }, "record 2 was reordered: it comes again"},
		"cut off":       {func(l [][]byte) [][]byte { return l[:4] }, "record 5 was cut off"},
		"added to":      {func(l [][]byte) [][]byte { return append(l, l[0]) }, "after the trailer"},
		"gap widened":   {replace(6, `"from":7`, `"from":6`), "record 7 was removed: the gap in its place is not signed"},
		"gap forged": {
			func(l [][]byte) [][]byte { l[4] = Gap{s.heads[4], s.heads[5]}.Line(theirKey, noon); return l },
			"record 5 was removed: the gap in its place is not signed",
		},
		"hashes computed anew": {
			func(l [][]byte) [][]byte { copy(l[4:6], rehashed.lines[4:6]); return l },
			"record 3 was altered: it or a later one up to record 6",
		},
	} {
		_, err := verify(join(c.edit(bytes.Split(bytes.TrimSpace(join(s.lines)), []byte("\n")))))
		if _, named := errors.AsType[*BreakError](err); !named || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestVerifyWithAnotherKey(t *testing.T) {
	_, err := Verify(bytes.NewReader(join(build("rr", numbered).lines)), theirKey.Public().(ed25519.PublicKey), nil)
	if err == nil || !strings.Contains(err.Error(), "another daemon's") {
		t.Errorf("got %v", err)
	}
}

func TestPublishedCheckpoints(t *testing.T) {
	s := build("rgcrrr", numbered)
	at := func(n int) Checkpoint { return NewCheckpoint(ourKey, s.heads[n], noon) }
	if _, err := verify(join(s.lines), at(7), at(1), at(3), at(3)); err != nil {
		t.Errorf("the trail's own: %v", err)
	}
	for want, c := range map[string]struct {
		trail     *sample
		published Checkpoint
	}{
		"record 6 was rolled back: the trail had 7 records": {build("rgcr", numbered), at(7)},
		"record 6 was rolled back: it is another":           {build("rgcrcrrr", numbered), at(6)},
		"retention has removed record 2":                    {s, at(2)},
		"is not signed with this key":                       {s, NewCheckpoint(theirKey, s.heads[1], noon)},
	} {
		if _, err := verify(join(c.trail.lines), c.published); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFindCheckpoints(t *testing.T) {
	c := NewCheckpoint(ourKey, build("rr", numbered).head(), noon)
	found, err := FindCheckpoints(fmt.Sprintf("level=INFO checkpoint=%q\n{\"checkpoint\":%q}", c, c))
	if err != nil || !slices.Equal(found, []Checkpoint{c, c}) {
		t.Errorf("got %v, %v", found, err)
	}
	if _, err := FindCheckpoints(c.String() + "\n" + c.String()[:150]); err == nil {
		t.Error("a checkpoint that was cut short was passed over")
	}
}

func TestKeyRoundTrip(t *testing.T) {
	if key, err := DecodeKey(EncodeKey(ourKey)); err != nil || !key.Equal(public) {
		t.Errorf("got %x, %v", key, err)
	}
	if _, err := DecodeKey([]byte("0123")); err == nil {
		t.Error("text that is no key was accepted")
	}
}

func TestAnySingleEditFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		note := rapid.String().Draw(t, "note")
		s := build(rapid.StringMatching(`[rcg]{0,8}`).Draw(t, "recipe"), func(int) string { return note })
		export := join(s.lines)
		if _, err := verify(export); err != nil {
			t.Fatalf("before any edit: %v", err)
		}
		at, line := rapid.IntRange(0, len(export)-1).Draw(t, "byte"), rapid.IntRange(0, len(s.lines)-1).Draw(t, "line")
		to, b := rapid.IntRange(0, len(s.lines)-1).Draw(t, "to"), rapid.Byte().Draw(t, "value")
		without := slices.Delete(slices.Clone(s.lines), line, line+1)
		for name, edited := range map[string][]byte{
			"change a byte": slices.Concat(export[:at], []byte{b}, export[at+1:]),
			"insert a byte": slices.Concat(export[:at], []byte{b}, export[at:]),
			"append a byte": slices.Concat(export, []byte{b}),
			"delete a byte": slices.Concat(export[:at], export[at+1:]),
			"cut":           export[:at],
			"delete a line": join(without),
			"repeat a line": join(slices.Insert(slices.Clone(s.lines), to, s.lines[line])),
			"move a line":   join(slices.Insert(slices.Clone(without), to, s.lines[line])),
		} {
			if _, err := verify(edited); !bytes.Equal(edited, export) {
				if _, named := errors.AsType[*BreakError](err); !named {
					t.Fatalf("%s: got %v for\n%s", name, err, edited)
				}
			}
		}
	})
}

// Flipping this bit changes a letter's case, which a lax reader of hex would forgive.
func TestEveryByteCounts(t *testing.T) {
	export := join(build("rgc", numbered).lines)
	for i := range export {
		export[i] ^= 0x20
		if _, err := verify(export); err == nil {
			t.Fatalf("byte %d can be changed: %s", i, export)
		}
		export[i] ^= 0x20
	}
}

// BenchmarkVerifyMillion reads a file of 1.1 GB: its records are the size of a read's.
func BenchmarkVerifyMillion(b *testing.B) {
	const records, checkpointEvery = 1_000_000, 1000
	file, err := os.Create(filepath.Join(b.TempDir(), "audit.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var head Head
	out := bufio.NewWriterSize(file, 1<<20)
	read, _ := (&Record{Time: noon, Kind: Call, Note: strings.Repeat("x", 1000)}).Encode()
	for head.Seq < records {
		body := read
		if head.Seq%checkpointEvery == 1 {
			body, _ = (&Record{Time: noon, Kind: Signed, Checkpoint: NewCheckpoint(ourKey, head, noon)}).Encode()
		}
		fmt.Fprintf(out, "%s\n", head.Append(body))
	}
	fmt.Fprintf(out, "%s\n", Trailer(ourKey, head, noon))
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if proof, err := Verify(io.NewSectionReader(file, 0, math.MaxInt64), public, nil); err != nil || proof.Records != records {
			b.Fatal(proof, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys>>20), "MiB-heap")
}
