package slack

import (
	"context"
	"slices"
	"strconv"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/store"
	"interlock/policy"
)

// patience is how long after its end a request is still news.
const patience = 7 * 24 * time.Hour

func cardKey(id string) string { return "card/" + id }

func (a *App) deliverRequest(ctx context.Context, id string) (again time.Time, err error) {
	r, err := a.Gate.Request(id)
	switch {
	case fault.Is(err, fault.RequestNotFound):
		return again, nil
	case err != nil:
		return again, err
	}
	grants, err := a.Gate.Grants()
	if err != nil {
		return again, err
	}
	c := a.cardOf(r, time.Now())
	if r.Parked() {
		again, err = a.deliverCard(ctx, c, grants)
	} else {
		err = a.deliverUse(ctx, c, grants)
	}
	if err != nil && !r.Status.Open() && c.now.Sub(r.EndedAt) > patience {
		a.Log.Warn("gave up telling Slack of an old request", "request", id, "error", explain(a.Config, err))
		return time.Time{}, nil
	}
	return again, err
}

// deliverCard keeps the card of a request that people were asked about, and what goes with it.
func (a *App) deliverCard(ctx context.Context, c card, grants []approval.Grant) (again time.Time, err error) {
	// changes holds the times at which the card will differ without any notice.
	var changes []time.Time
	if i := slices.IndexFunc(grants, func(g approval.Grant) bool { return g.ID == c.ID }); i >= 0 {
		c.grant, changes = c.ID, append(changes, grants[i].ExpiresAt)
	}
	if c.pending() {
		changes = append(changes, c.request.AttendedUntil, c.remindAt())
	}
	posted, err := a.showCard(ctx, cardKey(c.ID), place{Channel: channelFor(a.Config, c.request)}, c)
	if err != nil {
		return again, err
	}
	// A card that was itself late needs no reminder.
	if c.late() && posted.SentAt.Before(c.remindAt()) {
		err = a.say(ctx, "reminder/"+c.ID, posted.thread(), c.reminder())
	}
	for i, vote := range c.request.Votes {
		if err == nil && vote.BreakGlass && vote.Decision == approval.Approve {
			err = a.say(ctx, "glass/"+c.ID+"/"+strconv.Itoa(i), place{Channel: posted.Place.Channel}, c.brokenGlass(i))
		}
	}
	if changes = slices.DeleteFunc(changes, func(t time.Time) bool { return !t.After(c.now) }); len(changes) > 0 {
		again = slices.MinFunc(changes, time.Time.Compare)
	}
	return again, err
}

// deliverUse shows a request that ran on grants, in the thread of each card that gave one.
func (a *App) deliverUse(ctx context.Context, c card, grants []approval.Grant) error {
	for _, id := range c.request.Grants {
		parent, err := a.recall(cardKey(id))
		if err != nil {
			return err
		}
		if parent.TS == "" {
			return a.awaitCard(id)
		}
		if c.grant = ""; slices.ContainsFunc(grants, func(g approval.Grant) bool { return g.ID == id }) {
			c.grant = id
		}
		if _, err := a.showCard(ctx, "use/"+id+"/"+c.ID, parent.thread(), c); err != nil {
			return err
		}
	}
	return nil
}

// awaitCard puts a use off until its grant's card is there. It asks for that
// card, since the grant may be older than Slack's place in the configuration.
func (a *App) awaitCard(id string) error {
	err := a.Store.Update(func(tx *store.Tx) error {
		if _, due := tx.Notice(store.Notice{Sink: Sink, Subject: store.Subject{Kind: store.SubjectRequest, ID: id}}); !due {
			tx.Announce(store.Subject{Kind: store.SubjectRequest, ID: id})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return laterError{time.Now().Add(settling)}
}

// showCard settles for the short card if Slack, whose limits are not all published, refuses the whole one.
func (a *App) showCard(ctx context.Context, key string, at place, c card) (posting, error) {
	m, _ := c.message()
	posted, err := a.show(ctx, key, at, m)
	if refusedWith(err, "msg_blocks_too_long", "msg_too_long", "invalid_blocks") {
		a.Log.Warn("Slack refused a whole card", "request", c.ID, "error", explain(a.Config, err))
		m, _ = c.short()
		return a.show(ctx, key, at, m)
	}
	return posted, err
}

// thread is where replies to the message go.
func (p posting) thread() place {
	if p.Deleted {
		return place{Channel: p.Place.Channel}
	}
	return place{Channel: p.Place.Channel, Thread: p.TS}
}

func channelFor(c config.Slack, r *approval.Request) string {
	var tags []string
	for _, step := range r.Steps {
		for _, target := range step.Targets {
			tags = append(append(tags, target.Tags...), target.GuestTags...)
		}
	}
	for _, route := range c.Routes {
		byRule := slices.ContainsFunc(r.Reviews, func(review policy.Terms) bool { return review.Rule == route.Rule })
		if route.Rule != "" && byRule || route.Tag != "" && slices.Contains(tags, route.Tag) {
			return route.Channel
		}
	}
	return c.Channel
}

func (c card) reminder() message {
	m := message{notification: "Reminder, a request expires soon: " + headline(c.request), mentions: c.mentions}
	m.moment("Reminder: this request is still waiting, and expires ", c.ExpiresAt)
	return m
}

// brokenGlass announces a vote in the channel, since an edited card tells nobody.
func (c card) brokenGlass(vote int) message {
	person := c.Votes[vote].Person
	m := message{notification: person + " broke the glass: " + headline(c.request)}
	m.bold(person + " broke the glass, and stood in for the quorum.")
	m.lines(shorten(c.Title, maxNote), c.Asker, "Their reason:")
	m.code(shorten(c.Votes[vote].Comment, maxCode))
	m.button(openPage, "", "Open page").WithURL(c.page)
	return m
}
