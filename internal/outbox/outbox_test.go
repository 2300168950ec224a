package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/store"
	"interlock/internal/store/storetest"
)

type sinkFunc func(store.Subject) (time.Time, error)

func (f sinkFunc) Deliver(_ context.Context, subject store.Subject) (time.Time, error) {
	return f(subject)
}

// deliver announces the ids, and lets two hours pass.
func deliver(t *testing.T, ids []string, sink func(announce func(string), id string) (time.Time, error)) {
	t.Helper()
	s := storetest.Open(t, "chat")
	announce := func(id string) {
		if err := s.Update(func(tx *store.Tx) error { tx.Announce(store.Subject{Kind: "test", ID: id}); return nil }); err != nil {
			t.Error(err)
		}
	}
	for _, id := range ids {
		announce(id)
		time.Sleep(time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
	defer cancel()
	Courier{Store: s, Name: "chat", Log: slog.New(slog.DiscardHandler), Sink: sinkFunc(func(subject store.Subject) (time.Time, error) {
		return sink(announce, subject.ID)
	})}.Run(ctx)
}

func TestChangesFoldButOneDuringDeliveryIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		deliver(t, []string{"a", "b", "a"}, func(announce func(string), id string) (time.Time, error) {
			if got = append(got, id); len(got) == 2 {
				announce(id)
			}
			return time.Time{}, nil
		})
		if want := []string{"a", "b", "b"}; !slices.Equal(got, want) {
			t.Errorf("delivered %q, want %q", got, want)
		}
	})
}

func TestFailingNoticeIsRetriedAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, took := time.Now(), map[string]time.Duration{}
		deliver(t, []string{"bad", "good"}, func(_ func(string), id string) (time.Time, error) {
			if id == "bad" && time.Since(start) < 10*time.Minute {
				return time.Time{}, errors.New("down")
			}
			took[id] = time.Since(start)
			return time.Time{}, nil
		})
		if len(took) != 2 || took["good"] > time.Second || took["bad"] > 10*time.Minute+longestNoticeDelay {
			t.Errorf("delivered after %v", took)
		}
	})
}

func TestSinkIsCalledAgainWhenItAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []time.Time
		deliver(t, []string{"a"}, func(func(string), string) (time.Time, error) {
			if calls = append(calls, time.Now()); len(calls) == 1 {
				return time.Now().Add(50 * time.Minute), nil
			}
			return time.Time{}, nil
		})
		if len(calls) != 2 || calls[1].Sub(calls[0]) != 50*time.Minute {
			t.Errorf("called at %v", calls)
		}
	})
}
