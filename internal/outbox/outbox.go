// Package outbox delivers what the store has announced, at least once, however
// long the receiver is down.
package outbox

import (
	"context"
	"log/slog"
	"time"

	"interlock/internal/store"
)

// Sink is a place that is kept up to date, such as Slack.
type Sink interface {
	// Deliver brings the sink in line with how the subject stands now. It may
	// be called again for no change, and never twice at once for one subject.
	// Unless again is zero, it is called once more at that time.
	Deliver(ctx context.Context, subject store.Subject) (again time.Time, err error)
}

const (
	// deliveryLimit is how long one delivery may take. Its lease is a little longer.
	deliveryLimit = 15 * time.Second
	lease         = deliveryLimit + 5*time.Second

	// A notice that keeps failing waits longer than the sink does, so it cannot hold up the others.
	longestNoticeDelay = time.Minute
	longestSinkPause   = 5 * time.Second
)

// Courier serves one sink.
type Courier struct {
	Store *store.Store
	// Name is the sink's in [store.Options].
	Name string
	Sink Sink
	Log  *slog.Logger
}

// Run delivers notices as they fall due, until ctx ends.
func (c Courier) Run(ctx context.Context) {
	announced, stop := c.Store.Watch(store.TopicOutbox)
	defer stop()
	for failures := 0; ctx.Err() == nil; {
		next, err := c.deliverNext(ctx)
		wake := announced
		if err != nil && ctx.Err() == nil {
			failures++
			c.Log.Warn("a notice was not delivered, and will be tried again", "sink", c.Name, "error", err)
			next, wake = time.Now().Add(backoff(failures, longestSinkPause)), nil
		} else {
			failures = 0
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(time.Until(next)):
		}
	}
}

// deliverNext delivers one notice if one is due, and says when to look again.
func (c Courier) deliverNext(ctx context.Context) (time.Time, error) {
	var notice store.Notice
	var found bool
	err := c.Store.View(func(tx *store.Tx) error {
		notice, found = tx.NextNotice(c.Name)
		return nil
	})
	switch {
	case err != nil || !found:
		return time.Now().Add(time.Hour), err
	case notice.Due.After(time.Now()):
		return notice.Due, nil
	}
	if found, err = c.take(&notice); err != nil || !found {
		return time.Now(), err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryLimit)
	defer cancel()
	again, failure := c.Sink.Deliver(ctx, notice.Subject)
	if err := c.settle(notice, again, failure); err != nil {
		return time.Now(), err
	}
	return time.Now(), failure
}

// take leases the notice, unless another replica has.
func (c Courier) take(notice *store.Notice) (taken bool, err error) {
	err = c.Store.Update(func(tx *store.Tx) error {
		current, found := tx.Notice(*notice)
		if taken = found && !current.Due.After(tx.Now); taken {
			current.Leased, current.Dirty, current.Due = true, false, tx.Now.Add(lease)
			tx.SaveNotice(current)
			*notice = current
		}
		return nil
	})
	return taken, err
}

// settle ends the lease.
func (c Courier) settle(leased store.Notice, again time.Time, failure error) error {
	return c.Store.Update(func(tx *store.Tx) error {
		current, found := tx.Notice(leased)
		if !found || !current.Due.Equal(leased.Due) {
			return nil // the lease ran out, and another replica took the notice
		}
		next := store.Notice{Sink: leased.Sink, Subject: leased.Subject, Due: again}
		switch {
		case failure != nil:
			next.Failures = leased.Failures + 1
			next.Due = tx.Now.Add(backoff(next.Failures+1, longestNoticeDelay))
		case current.Dirty:
			next.Due = tx.Now
		case again.IsZero():
			tx.DeleteNotice(next)
			return nil
		}
		tx.SaveNotice(next)
		return nil
	})
}

func backoff(failures int, longest time.Duration) time.Duration {
	return min(50*time.Millisecond<<min(failures, 16), longest)
}
