package trail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
)

func TestQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		id := l.addRequest(approval.Done, false)
		deletion := []plan.Step{{Action: plan.GuestDelete, Targets: []plan.Target{{VMID: 106, Name: "old-test"}}}}
		l.record(
			audit.Record{Kind: audit.Call, Agent: "assistant", Request: id, Status: approval.Pending, Plan: deletion},
			audit.Record{Kind: audit.Vote, Agent: "assistant", Request: id, Person: "oncall"},
		)
		time.Sleep(2 * day)
		l.record(
			audit.Record{Kind: audit.Call, Agent: "other", Status: approval.Denied, Note: "assistant", Plan: []plan.Step{{Action: plan.GuestCreate, NewVMID: 1060}}},
			audit.Record{Kind: audit.SignIn, Person: "dba", Note: "oncall"},
		)
		for text, want := range map[string][]uint64{
			"agent=assistant":               {1, 2},
			"person=oncall":                 {2},
			"request=" + id:                 {1, 2},
			"guest=106":                     {1, 2},
			"guest=old-test":                {1, 2},
			"guest=1060":                    {3},
			"guest=0":                       nil,
			"action=guest.delete&kind=vote": {2},
			"action=guest.create&guest=106": nil,
			"status=denied":                 {3},
			"since=1d":                      {3, 4},
			"until=2000-01-02":              {1, 2},
			"limit=3":                       {2, 3, 4},
			"limit=1&agent=assistant":       {2},
			"limit=3&after=3":               {4},
			"after=3":                       {4, 4}, // the trailer is numbered like the last record
		} {
			values, _ := url.ParseQuery(text)
			q, err := ParseQuery(values, time.Now())
			l.check(err)
			var got []uint64
			for _, r := range l.decode(l.export(q)) {
				got = append(got, r.Seq)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s gives %v, want %v", text, got, want)
			}
		}
	})
}

func TestBadQueries(t *testing.T) {
	for text, want := range map[string]string{
		"agnet=a":            `Did you mean "agent"?`,
		"agent=":             "exactly one value",
		"agent=a&agent=b":    "exactly one value",
		"status=denid":       `Did you mean "denied"?`,
		"action=guest.delet": `Did you mean "guest.delete"?`,
		"since=yesterday":    "an age such as",
		"after=-1":           "a record's number",
		"limit=10001":        "at most 10000",
	} {
		values, _ := url.ParseQuery(text)
		if _, err := ParseQuery(values, time.Now()); !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if err := Export(t.Context(), newLab(t).Store, Query{After: 1}, io.Discard, nil); !fault.Is(err, fault.InvalidArgument) {
		t.Errorf("going on past the end: %v", err)
	}
}

func TestExportShowsRowsMissingAtTheEnd(t *testing.T) {
	l := newLab(t)
	l.check(l.verify(l.export(Query{})))
	l.write("rCC")
	l.check(l.engine.Update(func(batch store.Batch) error { return batch.Put(store.TrailTable, fmt.Sprintf("%016x", 3), nil) }))
	if err := l.verify(l.export(Query{})); err == nil || !strings.Contains(err.Error(), "record 3 was removed") {
		t.Errorf("got %v", err)
	}
}

func TestFollowedTrailVerifiesOnceItIsClosed(t *testing.T) {
	l := newLab(t)
	l.write("rC")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r, w := io.Pipe()
	go func() { w.CloseWithError(Export(ctx, l.Store, Query{Follow: true}, w, func() error { return nil })) }()
	var file []byte
	lines := bufio.NewReader(r)
	for i := range 4 {
		if i == 2 {
			l.write("rs")
		}
		line, err := lines.ReadBytes('\n')
		l.check(err)
		file = append(file, line...)
	}
	stop()
	if _, err := lines.ReadByte(); !errors.Is(err, context.Canceled) {
		t.Fatalf("following ended with %v", err)
	}
	l.write("C")
	l.check(l.verify(append(file, l.export(Query{After: 4})...)))
}

// interrupted does something else before its first write.
type interrupted struct {
	bytes.Buffer
	meanwhile func()
}

func (w *interrupted) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.meanwhile()
	}
	return w.Buffer.Write(p)
}

// If a view were open, bbolt could not grow its file, and this would hang.
func TestSlowClientHoldsNothingUp(t *testing.T) {
	l := newLab(t)
	l.write(strings.Repeat("r", 2*chunkLines))
	out := &interrupted{meanwhile: func() { l.record(audit.Record{Kind: audit.Call, Note: strings.Repeat("x", 8<<20)}) }}
	l.check(Export(t.Context(), l.Store, Query{}, out, nil))
	l.check(l.verify(out.Bytes()))
	if lines := bytes.Count(out.Bytes(), []byte("\n")); lines != 2*chunkLines+1 {
		t.Errorf("the export has %d lines", lines)
	}
}

func TestExportFailsRatherThanLookDamaged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		l.write(strings.Repeat("r", 2*chunkLines) + "s")
		time.Sleep(2 * day)
		err := Export(t.Context(), l.Store, Query{}, &interrupted{meanwhile: func() { l.check(l.prune(day, 0)) }}, nil)
		if !errors.Is(err, errOvertaken) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCheckpointsFollowGrowthAndAreAnnouncedDaily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		want := func(signed, announced bool) {
			t.Helper()
			checkpoint := l.sign(true)
			var notice store.Notice
			l.check(l.Update(func(tx *store.Tx) error {
				notice, _ = tx.NextNotice("chat")
				tx.DeleteNotice(notice)
				return nil
			}))
			if checkpoint != (audit.Checkpoint{}) != signed || notice.Subject.ID == checkpoint.String() != announced {
				t.Errorf("signed %v and announced %v; want %t and %t", checkpoint, notice.Subject, signed, announced)
			}
		}
		want(false, false)
		l.write("r")
		want(true, true)
		want(false, false)
		l.write("C")
		want(true, false)
		time.Sleep(day)
		want(true, true)
		time.Sleep(day)
		want(false, false)
		if got := l.shape(); got != "rsCss" {
			t.Errorf("the trail is %s", got)
		}
	})
}

func TestCheckpointsAmongOtherWriters(t *testing.T) {
	l := newLab(t)
	for range 30 {
		done := l.Record(audit.Record{Kind: audit.Call, Tool: "r"})
		l.sign(false)
		l.check(<-done)
	}
	if got := strings.Count(l.shape(), "r"); got != 30 {
		t.Errorf("%d records are left", got)
	}
}
