// Package replay judges recorded decisions again under a candidate policy, and
// says what would change.
package replay

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"interlock/internal/audit"
	"interlock/policy"
)

// Options say what to compare.
type Options struct {
	Candidate *policy.Engine
	// Baseline is what the candidate would replace. If it is nil, the
	// candidate is compared with each decision as it was recorded.
	Baseline *policy.Engine
	// Since leaves out the records before it.
	Since time.Time
	// Progress, if it is set, is told now and then how many decisions are done.
	Progress func(decisions int)
}

// batchSize is how many records a worker takes at a time.
const batchSize = 64

// Run replays the decisions in an export, or in any part of one, on all cores.
// Its memory grows with the kinds of change, and not with the export.
func Run(ctx context.Context, export io.Reader, o Options) (*Report, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	report := newReport(o)
	readErr := readBatches(ctx, export, o.Since, func(lines [][]byte) {
		group.Go(func() error {
			trials, err := o.try(ctx, lines)
			mu.Lock()
			defer mu.Unlock()
			for _, t := range trials {
				report.add(t)
			}
			if o.Progress != nil {
				o.Progress(report.Decisions)
			}
			return err
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if readErr != nil {
		return nil, readErr
	}
	report.finish()
	return report, nil
}

// readBatches passes on the records that hold decisions.
func readBatches(ctx context.Context, export io.Reader, since time.Time, take func(lines [][]byte)) error {
	var batch [][]byte
	scanner := audit.NewScanner(export)
	for n := 1; scanner.Scan() && ctx.Err() == nil; n++ {
		line := bytes.TrimSpace(scanner.Bytes())
		heading, ok := audit.Peek(line)
		if len(line) > 0 && (!ok || !bytes.HasSuffix(line, []byte(`"}`))) && scanner.Err() == nil {
			return fmt.Errorf("line %d is not a whole record, as `interlock audit export` writes them", n)
		}
		if !ok || heading.Time.Before(since) || !bytes.Contains(line, []byte(`"judgements":`)) || scanner.Err() != nil {
			continue
		}
		if batch = append(batch, bytes.Clone(line)); len(batch) == batchSize {
			take(batch)
			batch = nil
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	take(batch)
	return scanner.Err()
}

// record is what a replay reads of an [audit.Record]. Decoding the plan as well would be most of its work.
type record struct {
	audit.Heading `json:",embed"`
	Request       string            `json:"request"`
	Revision      string            `json:"revision"`
	Judgements    []audit.Judgement `json:"judgements"`
}

// A trial is one recorded input, judged both ways.
type trial struct {
	record        *record
	input         policy.Input
	before, after policy.Decision
	// failure is the candidate's, if it could not judge.
	failure error
}

func (o Options) try(ctx context.Context, lines [][]byte) ([]trial, error) {
	var trials []trial
	for _, line := range lines {
		r := new(record)
		if err := json.Unmarshal(line, r); err != nil {
			heading, _ := audit.Peek(line)
			return nil, fmt.Errorf("record %d: %w", heading.Seq, err)
		}
		for _, j := range r.Judgements {
			t := trial{record: r, input: j.Input, before: j.Decision}
			if o.Baseline != nil && o.Baseline.Revision() != r.Revision {
				t.before, _ = o.Baseline.Judge(ctx, j.Input) // a failure is a bare denial, as in the record
			}
			t.after, t.failure = o.Candidate.Judge(ctx, j.Input)
			trials = append(trials, t)
		}
	}
	return trials, ctx.Err()
}
