package trail

import (
	"context"
	"crypto/ed25519"
	"encoding/json/v2"
	"errors"
	"slices"
	"time"

	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/store"
)

// pruneBatch bounds how long pruning keeps calls waiting for the store.
const pruneBatch = 500

// class is the records and requests that are kept equally long.
type class string

const (
	reads   class = "reads"
	changes class = "changes"
)

func classOf(harmless bool) class {
	if harmless {
		return reads
	}
	return changes
}

// Prune removes the records and ended requests that are older than they are to
// be kept. If the trail does not hold, it stops there with an [*audit.BreakError].
func Prune(ctx context.Context, s *store.Store, keep config.Audit) error {
	for class, kept := range map[class]config.Duration{reads: keep.KeepReads, changes: keep.KeepChanges} {
		if kept.Duration == 0 {
			continue
		}
		p := pruner{store: s, class: class, before: time.Now().Add(-kept.Duration)}
		if err := p.pruneRecords(ctx); errors.Is(err, errRival) {
			return nil
		} else if err != nil {
			return err
		}
		if err := p.pruneRequests(ctx); err != nil {
			return err
		}
	}
	return nil
}

// progress says how far each class has been pruned.
type progress struct {
	// Edits counts the transactions that have pruned, so that a replica notices another's.
	Edits uint64           `json:"edits"`
	Done  map[class]uint64 `json:"done"`
}

const progresses store.Table[progress] = "pruned"

var errRival = errors.New("another replica is pruning")

// A pruner puts signed gaps in the place of one class of records. Its signature
// says that they were due, so it takes the store's word for nothing: it follows
// the chain through them to a checkpoint that is itself old enough.
type pruner struct {
	store  *store.Store
	class  class
	before time.Time

	progress progress
	// open is the run that ends at the current line, and ready the cuts before it.
	open  cut
	ready []cut
}

// A cut replaces neighbouring lines, records and earlier gaps alike, with one gap.
type cut struct {
	audit.Gap
	lines []uint64
	// fresh is set if there is a record among them.
	fresh bool
}

func (p *pruner) pruneRecords(ctx context.Context) error {
	walker := audit.Walker{Key: p.store.Key().Signer().Public().(ed25519.PublicKey)}
	err := p.store.View(func(tx *store.Tx) (err error) {
		p.progress, _ = progresses.Get(tx, store.TrailTable)
		walker.Head, err = resume(tx, p.progress.Done[p.class])
		return err
	})
	if err != nil {
		return err
	}
	lines := forward(p.store, walker.Head.Seq)
	for entry := range lines.entries(ctx) {
		previous := walker.Head
		heading, err := walker.Step(entry.text())
		if err != nil {
			// Another replica's cut may have come between two chunks.
			return errors.Join(p.store.View(p.checkUnrivalled), err)
		}
		if heading.Kind == audit.GapLine {
			p.extend(entry.seq, previous, walker.Head, false)
			continue
		}
		var record struct {
			Harmless   bool             `json:"harmless"`
			Checkpoint audit.Checkpoint `json:"checkpoint"`
		}
		if err := json.Unmarshal(entry.line, &record); err != nil {
			return &audit.BreakError{Seq: heading.Seq, Harm: audit.Altered, Detail: "it cannot be decoded"}
		}
		if !heading.Time.Before(p.before) || !record.Checkpoint.Time.Before(p.before) {
			return nil
		}
		if heading.Kind == audit.Signed && previous.Seq > p.progress.Done[p.class] {
			if err := p.commit(previous.Seq); err != nil {
				return err
			}
		}
		if classOf(record.Harmless) == p.class {
			p.extend(entry.seq, previous, walker.Head, true)
		} else {
			p.shelve()
			p.open = cut{}
		}
	}
	return lines.err
}

// resume returns the head from which to go on after a record. It is before a
// gap that ends there, so that the gap can grow. If it is false, no checkpoint will match.
func resume(tx *store.Tx, done uint64) (head audit.Head, err error) {
	for seq, line := range tx.TrailBackward(done + 1) {
		if heading, _ := audit.Peek(line); heading.Kind == audit.GapLine {
			var gap audit.Gap
			gap, err = audit.ReadGap(line)
			head = gap.Previous
		} else {
			err = json.Unmarshal(line, &head)
		}
		if err != nil {
			return head, &audit.BreakError{Seq: seq, Harm: audit.Altered, Detail: "it cannot be decoded"}
		}
		break
	}
	return head, nil
}

func (p *pruner) extend(line uint64, from, to audit.Head, fresh bool) {
	if len(p.open.lines) == 0 {
		p.open.Previous = from
	}
	p.open.Last, p.open.lines, p.open.fresh = to, append(p.open.lines, line), p.open.fresh || fresh
	if len(p.open.lines) >= pruneBatch {
		p.shelve()
	}
}

// shelve makes a cut of the open run. The run goes on from that cut's gap.
func (p *pruner) shelve() {
	if p.open.fresh || len(p.open.lines) > 1 {
		p.ready = append(p.ready, p.open)
		p.open = cut{Gap: p.open.Gap, lines: slices.Clone(p.open.lines[len(p.open.lines)-1:])}
	}
}

// commit makes the cuts up to a record that a checkpoint has vouched for.
func (p *pruner) commit(vouched uint64) error {
	p.shelve()
	for first := true; first || len(p.ready) > 0; first = false {
		var gaps [][]byte
		for size := 0; size < pruneBatch && len(gaps) < len(p.ready); {
			next := p.ready[len(gaps)]
			size, gaps = size+len(next.lines), append(gaps, next.Line(p.store.Key().Signer(), time.Now()))
		}
		err := p.store.Update(func(tx *store.Tx) error {
			if err := p.checkUnrivalled(tx); err != nil {
				return err
			}
			for i, gap := range gaps {
				tx.PruneTrail(p.ready[i].lines, gap)
			}
			if p.progress.Edits++; len(gaps) == len(p.ready) {
				p.progress.Done = map[class]uint64{reads: p.progress.Done[reads], changes: p.progress.Done[changes]}
				p.progress.Done[p.class] = vouched
			}
			progresses.Put(tx, store.TrailTable, p.progress)
			return nil
		})
		if err != nil {
			return err
		}
		p.ready = p.ready[len(gaps):]
	}
	return nil
}

func (p *pruner) checkUnrivalled(tx *store.Tx) error {
	if now, _ := progresses.Get(tx, store.TrailTable); now.Edits != p.progress.Edits {
		return errRival
	}
	return nil
}
