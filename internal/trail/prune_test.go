package trail

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"uuid"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/plan"
	"interlock/internal/store"
	"interlock/policy"
)

func TestPruneKeepsWhatIsNotDue(t *testing.T) {
	for _, c := range []struct {
		reads, changes time.Duration
		want           string
	}{
		{0, 0, "rrCrCCsrCrsrrCs"},
		{200 * day, 200 * day, "rrCrCCsrCrsrrCs"},
		{90 * day, 0, "_C_CC_C_srrCs"},
		{0, 90 * day, "rr_r_sr_rsrrCs"},
		{90 * day, 90 * day, "_srrCs"},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t)
			l.write("rrCrCCsrCrsr") // no checkpoint of its age vouches for the last read
			time.Sleep(100 * day)
			l.write("rCs")
			for range 2 {
				l.check(l.prune(c.reads, c.changes))
				if got := l.shape(); got != c.want {
					t.Errorf("keeping reads for %s and changes for %s leaves %s, want %s", c.reads, c.changes, got, c.want)
				}
			}
		})
	}
}

func TestPruningDayAfterDayLeavesOneGapBetweenKeptRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, random := newLab(t), rand.New(rand.NewPCG(1, 2))
		const days, keepChanges = 12, 5
		var written []string
		for range days {
			var recipe string
			for range 4 {
				recipe += strings.Repeat("r", random.IntN(2)*random.IntN(3*pruneBatch)) + strings.Repeat("C", random.IntN(3)) + "rs"
			}
			l.write(strings.TrimSuffix(recipe, "s"))
			l.sign(true)
			written = append(written, recipe)
			time.Sleep(day)
			var replicas sync.WaitGroup
			for range 2 {
				replicas.Go(func() {
					if err := l.prune(2*day, keepChanges*day); err != nil {
						t.Error(err)
					}
				})
			}
			replicas.Wait()
			l.check(l.prune(2*day, keepChanges*day))
			shape := l.shape()
			young := strings.Join(written[max(0, len(written)-2):], "")
			old, whole := strings.CutSuffix(shape, young)
			if !whole || strings.Contains(old, "r") || strings.Contains(old, "__") {
				t.Fatalf("after %d days the trail begins %.200s", len(written), shape)
			}
			if got, want := strings.Count(shape, "C"), strings.Count(strings.Join(written[max(0, len(written)-keepChanges):], ""), "C"); got < want {
				t.Fatalf("after %d days %d changes are left, want %d", len(written), got, want)
			}
		}
		if got, most := strings.Count(l.shape(), "C"), strings.Count(strings.Join(written[days-keepChanges-1:], ""), "C"); got > most {
			t.Errorf("%d changes are left, want at most %d", got, most)
		}
	})
}

func TestAnnouncedCheckpointOutlivesTheReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		l.write("rr")
		daily := l.sign(true)
		l.write("rrs")
		time.Sleep(100 * day)
		l.check(l.prune(90*day, 0))
		if got := l.shape(daily); got != "_s_s" {
			t.Errorf("the trail is %s", got)
		}
	})
}

func TestPruneNeverSignsForDamage(t *testing.T) {
	disguise := func(line []byte) []byte {
		return bytes.Replace(line, []byte(`"tool":"C"`), []byte(`"harmless":true`), 1)
	}
	for name, damage := range map[string]func(lines [][]byte){
		"a change is deleted":         func(lines [][]byte) { lines[1] = nil },
		"a change is dressed as read": func(lines [][]byte) { lines[1] = disguise(lines[1]) },
		"and the hashes are computed anew": func(lines [][]byte) {
			var head audit.Head
			for i, line := range lines {
				body := line[bytes.Index(line, []byte(`"time"`)):bytes.LastIndex(line, []byte(`,"hash"`))]
				lines[i] = head.Append(fmt.Appendf(nil, "{%s}", disguise(body)))
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t)
			l.write("rCrs")
			lines := bytes.Split(l.export(Query{}), []byte("\n"))[:4]
			damage(lines)
			l.check(l.engine.Update(func(batch store.Batch) (err error) {
				for i, line := range lines {
					err = errors.Join(err, batch.Put(store.TrailTable, fmt.Sprintf("%016x", i+1), line))
				}
				return err
			}))
			time.Sleep(100 * day)
			if _, refused := errors.AsType[*audit.BreakError](l.prune(90*day, 0)); !refused {
				t.Errorf("%s: pruning did not notice", name)
			}
			if export := l.export(Query{}); l.verify(export) == nil || bytes.Contains(export, []byte(`"kind":"gap"`)) {
				t.Errorf("%s: the damage is hidden:\n%s", name, export)
			}
		})
	}
}

func TestPrunedSpaceIsUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		read := audit.Record{Kind: audit.Call, Harmless: true, Note: strings.Repeat("x", 1000)}
		const rounds, reads = 12, 1000
		for range rounds {
			for range 10 {
				l.record(append(slices.Repeat([]audit.Record{read}, reads/10), audit.Record{Kind: audit.Vote})...)
			}
			l.sign(false)
			time.Sleep(2 * day)
			l.check(l.prune(day, 0))
		}
		if written := int64(rounds * reads * len(read.Note)); l.size() > written/2 {
			t.Errorf("the file has %d bytes after %d were written and pruned", l.size(), written)
		}
	})
}

// addRequest stores a request with a secret and a result.
func (l *lab) addRequest(status approval.Status, harmless bool, edit ...func(*approval.Request)) string {
	l.t.Helper()
	now := time.Now()
	r := &approval.Request{ID: uuid.NewV7().String(), Status: status, Agent: "assistant", CreatedAt: now, ExpiresAt: now.Add(time.Hour)}
	step := plan.Step{Action: plan.GuestDelete, Targets: []plan.Target{{Kind: plan.KindGuest, VMID: 106, Name: "old-test"}}}
	step.Sealed.Input = []byte("stdin")
	r.Steps = []approval.Step{{Step: step, Harmless: harmless}}
	if !status.Open() {
		r.EndedAt = now
	}
	for _, change := range edit {
		change(r)
	}
	l.check(l.Update(func(tx *store.Tx) error {
		tx.AddRequest(r)
		tx.SaveResult(r.ID, 0, plan.Result{UPID: "UPID"})
		return nil
	}))
	time.Sleep(time.Second)
	return r.ID
}

// rowsOf counts the rows whose key has a request's id.
func (l *lab) rowsOf(id string) (rows int) {
	l.t.Helper()
	l.check(l.engine.View(func(view store.Rows) (err error) {
		for _, table := range []string{"requests", "sealed", "listings"} {
			err = errors.Join(err, view.Scan(table, store.Span{}, func(key string, _ []byte) bool {
				rows += strings.Count(key, id)
				return true
			}))
		}
		return err
	}))
	return rows
}

func TestPruneRemovesEndedRequestsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		ids := map[string]string{
			"change":  l.addRequest(approval.Done, false),
			"routine": l.addRequest(approval.Done, true),
			"denied":  l.addRequest(approval.Denied, true),
			"granted": l.addRequest(approval.Done, false, func(r *approval.Request) {
				r.ApprovedAt, r.Reviews = r.CreatedAt, []policy.Terms{{Grant: policy.Duration(150 * day)}}
			}),
			"running": l.addRequest(approval.Running, true),
		}
		wantLeft := func(want ...string) {
			t.Helper()
			for name, id := range ids {
				if rows := l.rowsOf(id); rows > 0 != slices.Contains(want, name) {
					t.Errorf("the %s request has %d rows, and %q should be left", name, rows, want)
				}
			}
		}
		time.Sleep(100 * day)
		l.check(l.prune(90*day, 0))
		wantLeft("change", "denied", "granted", "running")
		l.check(l.prune(90*day, 90*day))
		wantLeft("granted", "running")
		time.Sleep(100 * day)
		l.check(l.prune(90*day, 90*day))
		wantLeft("running")
	})
}
