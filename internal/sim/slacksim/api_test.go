package slacksim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/slack-go/slack"

	"interlock/internal/sim/slacksim"
)

const (
	channel = slacksim.DefaultChannel
	oncall  = "U0000000001"
)

// workspace is a simulation, and slack-go's client for it.
type workspace struct {
	*slacksim.Server
	t   *testing.T
	ctx context.Context
	api *slack.Client
}

func start(t *testing.T) workspace {
	t.Helper()
	sim, err := slacksim.Start()
	succeeds(t, err)
	t.Cleanup(sim.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	c := sim.Config()
	return workspace{sim, t, ctx, slack.New(string(c.BotToken), slack.OptionAPIURL(c.APIURL), slack.OptionAppLevelToken(string(c.AppToken)))}
}

func (w workspace) post(options ...slack.MsgOption) slacksim.Message {
	w.t.Helper()
	_, ts, err := w.api.PostMessage(channel, options...)
	succeeds(w.t, err)
	m, err := w.WaitMessage(w.ctx, func(m slacksim.Message) bool { return m.TS == ts })
	succeeds(w.t, err)
	return m
}

func (w workspace) tryPost(channel string, options ...slack.MsgOption) error {
	_, _, err := w.api.PostMessage(channel, options...)
	return err
}

func (w workspace) update(m slacksim.Message, options ...slack.MsgOption) error {
	_, _, _, err := w.api.UpdateMessage(m.Channel, m.TS, options...)
	return err
}

func text(s string) slack.MsgOption { return slack.MsgOptionText(s, false) }

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %s", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(slacksim.Content{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTokensAndScopes(t *testing.T) {
	w := start(t)
	w.SetScopes("channels:read", "users:read")
	me, err := w.api.AuthTest()
	succeeds(t, err)
	equal(t, []string{me.TeamID, me.BotID, me.Header.Get("x-oauth-scopes")}, []string{slacksim.TeamID, slacksim.BotID, "channels:read,users:read"})
	fails(t, w.tryPost(channel, text("x")), "missing_scope")
	_, err = w.api.GetConversationHistory(&slack.GetConversationHistoryParameters{ChannelID: channel})
	fails(t, err, "missing_scope")

	url := slack.OptionAPIURL(w.Config().APIURL)
	for token, want := range map[string]string{"": "not_authed", "xoxb-wrong": "invalid_auth", slacksim.AppToken: "not_allowed_token_type"} {
		_, _, err := slack.New(token, url).PostMessage(channel, text("x"))
		fails(t, err, want)
	}
	_, _, err = slack.New("", url, slack.OptionAppLevelToken(slacksim.BotToken)).StartSocketModeContext(w.ctx)
	fails(t, err, "not_allowed_token_type")
	equal(t, w.Messages(), nil)
	equal(t, len(w.Refusals()), 6)
}

func TestChannels(t *testing.T) {
	w := start(t)
	w.SetChannel(slacksim.Channel{ID: "C2", BotAbsent: true, External: true})
	w.SetChannel(slacksim.Channel{ID: "C3", BotAbsent: true, Private: true})
	w.SetChannel(slacksim.Channel{ID: "C4", Archived: true})
	for id, want := range map[string]string{"C9": "channel_not_found", "C2": "not_in_channel", "C3": "channel_not_found", "C4": "is_archived"} {
		fails(t, w.tryPost(id, text("x")), want)
	}
	info, err := w.api.GetConversationInfo(&slack.GetConversationInfoInput{ChannelID: "C2"})
	succeeds(t, err)
	equal(t, []bool{info.IsMember, info.IsExtShared}, []bool{false, true})
}

func TestThreadsAndEphemerals(t *testing.T) {
	w := start(t)
	w.SetChannel(slacksim.Channel{ID: channel, Members: []string{oncall}})
	parent := w.post(text("parent"))
	whisper := func(user, words string) error {
		_, err := w.api.PostEphemeral(channel, user, text(words), slack.MsgOptionTS(parent.TS))
		return err
	}
	succeeds(t, whisper(oncall, "too early"))
	equal(t, w.Refusals()[0].Code, "never_shown")
	reply := w.post(text("reply"), slack.MsgOptionTS(parent.TS))
	succeeds(t, whisper(oncall, "seen"))
	fails(t, whisper("U2", "x"), "user_not_in_channel")

	equal(t, w.Messages(slacksim.IsTopLevel), []slacksim.Message{parent})
	equal(t, w.Messages(slacksim.InThread(parent)), []slacksim.Message{reply})
	private := w.Messages(slacksim.EphemeralTo(oncall))
	equal(t, w.Messages(slacksim.Containing("se", "en")), private)
	equal(t, len(private), 1)
	fails(t, w.update(private[0], text("x")), "message_not_found")

	thread, _, _, err := w.api.GetConversationReplies(&slack.GetConversationRepliesParameters{ChannelID: channel, Timestamp: parent.TS})
	succeeds(t, err)
	equal(t, texts(thread), []string{"parent", "reply"})
}

func texts(messages []slack.Message) (all []string) {
	for _, m := range messages {
		all = append(all, m.Text)
	}
	return all
}

func metadata(id string) slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: "request", EventPayload: map[string]any{"id": id}})
}

func TestUpdate(t *testing.T) {
	w := start(t)
	card := w.post(metadata("r1"), slack.MsgOptionBlocks(code("before")))
	fails(t, w.update(card, slack.MsgOptionBlocks(section(plain("x")))), "block_mismatch")
	fails(t, w.update(card, text(strings.Repeat("x", 4001))), "msg_too_long")
	fails(t, w.update(card, slack.MsgOptionBlocks()), "no_text")
	equal(t, w.Messages(), []slacksim.Message{card})

	updated := make(chan error)
	go func() { updated <- w.update(card, slack.MsgOptionBlocks(code("after"))) }()
	after, err := w.WaitMessage(w.ctx, slacksim.Updated(card))
	succeeds(t, errors.Join(err, <-updated))
	equal(t, []any{after.Text, after.Updates, after.Metadata}, []any{"after", 1, card.Metadata})

	w.Delete(card)
	fails(t, w.update(card, text("x")), "message_not_found")
}

func TestHistory(t *testing.T) {
	w := start(t)
	first := w.post(text("0"))
	w.post(text("reply"), slack.MsgOptionTS(first.TS))
	for _, n := range []string{"1", "2", "3"} {
		w.post(text(n), metadata(n))
	}
	query := &slack.GetConversationHistoryParameters{ChannelID: channel, Limit: 2, Oldest: first.TS}
	page, err := w.api.GetConversationHistory(query)
	succeeds(t, err)
	equal(t, texts(page.Messages), []string{"3", "2"})
	equal(t, page.Messages[0].Metadata, slack.SlackMetadata{EventType: "request"})

	query.Cursor, query.IncludeAllMetadata = page.ResponseMetaData.NextCursor, true
	page, err = w.api.GetConversationHistory(query)
	succeeds(t, err)
	equal(t, []any{texts(page.Messages), page.HasMore, page.Messages[0].Metadata.EventPayload["id"]}, []any{[]string{"1"}, false, "1"})
}

func TestRateLimit(t *testing.T) {
	w := start(t)
	w.SetChannel(slacksim.Channel{ID: "C2"})
	w.SetRateLimit("chat.postMessage", time.Hour, 2)
	w.post(text("1"))
	w.post(text("2"))
	limited, ok := errors.AsType[*slack.RateLimitedError](w.tryPost(channel, text("3")))
	if !ok {
		t.Fatal("the third post was not limited")
	}
	succeeds(t, w.tryPost("C2", text("elsewhere")))
	w.Advance(limited.RetryAfter)
	w.post(text("3"))
	fails(t, w.tryPost(channel, text("4")), "rate limit")
}

func TestFaults(t *testing.T) {
	w := start(t)
	w.SetDown(true)
	fails(t, w.tryPost(channel, text("in the outage")), "503")
	w.SetDown(false)
	w.FailNext("chat.postMessage", "internal_error")
	w.LoseNextReply("chat.postMessage")
	fails(t, w.tryPost(channel, text("refused")), "internal_error")
	equal(t, w.Messages(), nil)

	fails(t, w.tryPost(channel, text("stored")), "EOF")
	w.post(text("stored"))
	equal(t, len(w.Messages(slacksim.Containing("stored"))), 2)
	equal(t, w.Calls("chat.postMessage"), 4)

	ended, cancel := context.WithCancel(w.ctx)
	cancel()
	_, err := w.WaitMessages(ended, 3)
	fails(t, err, fmt.Sprint(w.Refusals()))
}
