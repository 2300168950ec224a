package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/store"
)

// place is a channel, or a thread in one.
type place struct {
	Channel string `json:"channel"`
	Thread  string `json:"thread,omitzero"`
}

// posting is what is known of one message in Slack.
type posting struct {
	Place place `json:"place"`
	// SentAt is written before the post leaves. While there is no TS beside it,
	// the message may or may not be there.
	SentAt time.Time `json:"sent_at,omitzero"`
	TS     string    `json:"ts,omitzero"`
	// Digest is that of what the message shows, or empty if that is not known.
	Digest string `json:"digest,omitzero"`
	// Approvable is set if it shows a whole request, with a button to approve it.
	Approvable bool `json:"approvable,omitzero"`
	// Deleted is set once the message has been found missing.
	Deleted bool `json:"deleted,omitzero"`
}

// postings has a row for each message, under a key that says what it is about.
const postings store.Table[posting] = "slack_postings"

const (
	// memory is how long a posting is remembered after its last change.
	memory = 365 * 24 * time.Hour
	// settling is how long a post whose reply was lost gets to appear in the history.
	settling = 2 * time.Second
	// clockSkew is how far this machine's clock may be ahead of Slack's.
	clockSkew = 15 * time.Minute
)

func (a *App) recall(key string) (p posting, err error) {
	err = a.Store.View(func(tx *store.Tx) error { p, _ = postings.Get(tx, key); return nil })
	return p, err
}

// remember stores a posting, unless the message with that key has meanwhile
// become another than the one with the timestamp was.
func (a *App) remember(key, was string, p posting) error {
	return a.Store.Update(func(tx *store.Tx) error {
		if stored, _ := postings.Get(tx, key); stored.TS != was && (p.TS == "" || stored.TS != p.TS) {
			return errOvertaken
		}
		postings.PutUntil(tx, key, p, tx.Now.Add(memory))
		return nil
	})
}

var errOvertaken = errors.New("another replica posted the message first")

// say posts a message once, and never changes it.
func (a *App) say(ctx context.Context, key string, at place, m message) error {
	p, err := a.locate(ctx, key)
	if err == nil && p.TS == "" {
		_, err = a.post(ctx, key, p, at, m)
	}
	return err
}

// show makes the one message with a key read as m does. It is posted at a place
// if there is none yet, and stays where it is after that.
func (a *App) show(ctx context.Context, key string, at place, m message) (posting, error) {
	p, err := a.locate(ctx, key)
	if err == nil && p.TS != "" && !p.Deleted && p.Digest != m.digest() {
		p, err = a.update(ctx, key, p, m)
	}
	if err == nil && (p.TS == "" || p.Deleted && m.vital) {
		p, err = a.post(ctx, key, p, at, m)
	}
	return p, err
}

// locate returns a posting with no doubt left in it. Slack has no way to post
// at most once, so after a lost reply or a crash it looks before it posts again.
func (a *App) locate(ctx context.Context, key string) (posting, error) {
	p, err := a.recall(key)
	if err != nil || p.TS != "" || p.SentAt.IsZero() {
		return p, err
	}
	began := time.Now()
	if p.TS, err = a.search(ctx, key, p); err != nil {
		return p, err
	}
	if p.TS != "" {
		return p, a.remember(key, "", p)
	}
	if settled := p.SentAt.Add(settling); began.Before(settled) {
		return p, laterError{settled}
	}
	return p, nil
}

// search returns the timestamp of the bot's own message with a key, or "".
func (a *App) search(ctx context.Context, key string, p posting) (string, error) {
	self, err := a.whoAmI(ctx)
	if err != nil {
		return "", err
	}
	sought := func(m slack.Message) bool {
		return m.BotID == self.BotID && len(m.Blocks.BlockSet) > 0 && strings.HasPrefix(m.Blocks.BlockSet[0].ID(), marker(key))
	}
	at, oldest := p.Place, strconv.FormatInt(p.SentAt.Add(-clockSkew).Unix(), 10)
	for cursor := ""; ; {
		messages, next, err := a.read(ctx, at, oldest, cursor)
		if refusedWith(err, "thread_not_found") {
			at.Thread, cursor = "", "" // a reply to a deleted message lands in the channel
			continue
		}
		if i := slices.IndexFunc(messages, sought); i >= 0 {
			return messages[i].Timestamp, nil
		}
		if cursor = next; err != nil || cursor == "" {
			return "", err
		}
	}
}

// read returns one page of the messages at a place.
func (a *App) read(ctx context.Context, at place, oldest, cursor string) (messages []slack.Message, next string, err error) {
	const pageSize = 200
	if at.Thread != "" {
		err = a.call(ctx, "conversations.replies", at.Channel, func() (err error) {
			messages, _, next, err = a.api.GetConversationRepliesContext(ctx, &slack.GetConversationRepliesParameters{
				ChannelID: at.Channel, Timestamp: at.Thread, Oldest: oldest, Cursor: cursor, Limit: pageSize,
			})
			return err
		})
		return messages, next, err
	}
	err = a.call(ctx, "conversations.history", at.Channel, func() error {
		page, err := a.api.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
			ChannelID: at.Channel, Oldest: oldest, Cursor: cursor, Limit: pageSize,
		})
		if err == nil {
			messages, next = page.Messages, page.ResponseMetaData.NextCursor
		}
		return err
	})
	return messages, next, err
}

// post sends a new message in the place of one that never arrived or was deleted.
func (a *App) post(ctx context.Context, key string, old posting, at place, m message) (p posting, err error) {
	was := old.TS
	err = a.call(ctx, "chat.postMessage", at.Channel, func() (err error) {
		p = posting{Place: at, SentAt: time.Now(), Digest: m.digest(), Approvable: m.approvable}
		if err := a.remember(key, was, p); err != nil {
			return err
		}
		was = ""
		if _, p.TS, err = a.api.PostMessageContext(ctx, at.Channel, m.options(key), at.option()); hadNoEffect(err) {
			return cmp.Or(a.remember(key, "", posting{Place: at}), err)
		}
		return err
	})
	if err != nil {
		return p, err
	}
	if err = a.remember(key, "", p); errors.Is(err, errOvertaken) {
		// This process was paused for longer than its lease.
		_, _, undeleted := a.api.DeleteMessageContext(ctx, at.Channel, p.TS)
		err = errors.Join(err, undeleted)
	}
	return p, err
}

func (a *App) update(ctx context.Context, key string, p posting, m message) (posting, error) {
	err := a.call(ctx, "chat.update", p.Place.Channel, func() error {
		_, _, _, err := a.api.UpdateMessageContext(ctx, p.Place.Channel, p.TS, m.options(key))
		return err
	})
	_, putOff := postponed(err)
	switch {
	case err == nil:
		p.Digest, p.Approvable = m.digest(), m.approvable
	case refusedWith(err, "message_not_found"):
		p.Deleted, err = true, nil
	case refusedWith(err, "cant_update_message", "edit_window_closed"):
		a.Log.Warn("Slack no longer lets a message be changed", "message", key, "error", explain(a.Config, err))
		p.Digest, err = m.digest(), nil
	case putOff || hadNoEffect(err):
		return p, err
	default:
		p.Digest = ""
	}
	return p, cmp.Or(a.remember(key, p.TS, p), err)
}

func (at place) option() slack.MsgOption {
	if at.Thread == "" {
		return slack.MsgOptionCompose()
	}
	return slack.MsgOptionTS(at.Thread)
}
