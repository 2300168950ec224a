package trail

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/store"
)

// errOvertaken says that retention has put one gap in the place of lines that were sent and lines that were not.
var errOvertaken = errors.New("retention overtook the export")

// Export writes what the query selects as JSON Lines, the oldest first. Unless
// the query filters, limits or follows, a signed trailer comes last. When
// following, flush is called each time that all is written, until ctx ends or flush fails.
func Export(ctx context.Context, s *store.Store, q Query, w io.Writer, flush func() error) error {
	grown, stop := s.Watch(store.TopicAudit)
	defer stop()
	head, err := headOf(s)
	if err != nil {
		return err
	}
	if q.After > head.Seq {
		return fault.New(fault.InvalidArgument, "The trail ends at record %d, before record %d.", head.Seq, q.After).
			Fix("If it once went further, it has been rolled back.")
	}
	e := exporter{cursor: forward(s, q.After), w: w, end: head}
	e.filter, e.last = q.Filter, head.Seq
	if q.Limit > 0 {
		err = e.writeNewest(ctx, q.Limit)
	} else if head.Seq > q.After {
		err = e.write(ctx)
	}
	for e.last = 0; err == nil && q.Follow; {
		if err = flush(); err != nil {
			break
		}
		select {
		case <-ctx.Done():
		case <-grown:
		case <-time.After(idleFlush):
		}
		err = e.write(ctx)
	}
	if err == nil && q == (Query{After: q.After}) {
		_, err = w.Write(append(audit.Trailer(s.Key().Signer(), e.end, time.Now()), '\n'))
	}
	return err
}

// idleFlush is how soon flush can end the following of a quiet trail.
const idleFlush = time.Second

type exporter struct {
	*cursor
	w io.Writer
	// end is the head that the trailer vouches for. It comes from the store's
	// head and not from the last line, so that lines missing at the end show.
	end audit.Head
	// sent is the last line that was written.
	sent uint64
}

func (e *exporter) write(ctx context.Context) error {
	for entry := range e.entries(ctx) {
		if heading, _ := audit.Peek(entry.line); heading.Kind == audit.GapLine {
			gap, _ := audit.ReadGap(entry.line) // a damaged one is passed on for verify to name
			if gap.Last.Seq > 0 && gap.Previous.Seq < e.sent {
				return errOvertaken
			}
			if gap.Last.Seq > e.end.Seq {
				e.end = gap.Last
			}
		}
		if _, err := e.w.Write(entry.line); err != nil {
			return err
		}
		e.sent = entry.seq
	}
	return e.err
}

// writeNewest writes the last few matches, and moves to the end of the trail.
func (e *exporter) writeNewest(ctx context.Context, limit int) error {
	back := cursor{store: e.store, scan: (*store.Tx).TrailBackward, at: e.last + 1, filter: e.filter}
	var newest [][]byte
	for entry := range back.entries(ctx) {
		if entry.seq <= e.at {
			break
		}
		if newest = append(newest, entry.line); len(newest) == limit {
			break
		}
	}
	if back.err != nil {
		return back.err
	}
	for _, line := range slices.Backward(newest) {
		if _, err := e.w.Write(line); err != nil {
			return err
		}
	}
	e.at = e.last
	return nil
}
