package slacksim

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

const (
	maxPostText   = 40_000
	maxUpdateText = 4_000
)

var userID = regexp.MustCompile(`^[UW][A-Z0-9]+$`)

func (s *Server) postMessage(c call) (object, *Refusal) {
	m, refusal := s.newMessage(c)
	if refusal != nil {
		return nil, refusal
	}
	s.messages = append(s.messages, m)
	return object{"channel": m.Channel, "ts": m.TS, "message": m.wire(true)}, nil
}

func (s *Server) postEphemeral(c call) (object, *Refusal) {
	m, refusal := s.newMessage(c)
	if refusal != nil {
		return nil, refusal
	}
	m.EphemeralTo = c.Get("user")
	if !userID.MatchString(m.EphemeralTo) {
		return nil, refuse("user_not_found")
	}
	if members := s.channels[m.Channel].Members; members != nil && !slices.Contains(members, m.EphemeralTo) {
		return nil, refuse("user_not_in_channel")
	}

	if m.ThreadTS == "" || slices.ContainsFunc(s.messages, InThread(Message{TS: m.ThreadTS})) {
		s.messages = append(s.messages, m)
	} else {
		// Slack answers ok, and shows nothing.
		s.refusals = append(s.refusals, Refusal{c.method, "never_shown", []string{"the thread has no reply yet"}})
	}
	return object{"message_ts": m.TS}, nil
}

func (s *Server) newMessage(c call) (Message, *Refusal) {
	channel, refusal := s.writableChannel(c)
	if refusal != nil {
		return Message{}, refusal
	}
	m := Message{Channel: channel.ID, TS: s.newTS(), Unfurls: c.flag("unfurl_links", true) || c.flag("unfurl_media", true)}
	// A reply to a message that is not there lands in the channel.
	if parent := s.find(m.Channel, c.Get("thread_ts")); parent != nil {
		m.ThreadTS = cmp.Or(parent.ThreadTS, parent.TS)
	}
	refusal = m.write(c, maxPostText)
	return m, refusal
}

func (s *Server) updateMessage(c call) (object, *Refusal) {
	channel, refusal := s.writableChannel(c)
	if refusal != nil {
		return nil, refusal
	}
	stored := s.find(channel.ID, c.Get("ts"))
	if stored == nil {
		return nil, refuse("message_not_found")
	}
	m := *stored
	if refusal := m.write(c, maxUpdateText); refusal != nil {
		return nil, refusal
	}
	if stored.richText && m.Blocks != nil && !m.richText {
		return nil, refuse("block_mismatch", "rich text cannot be replaced by other blocks")
	}
	m.Updates++
	*stored = m
	return object{"channel": m.Channel, "ts": m.TS, "text": m.Fallback, "message": m.wire(true)}, nil
}

func (s *Server) deleteMessage(c call) (object, *Refusal) {
	channel, ts := c.Get("channel"), c.Get("ts")
	if s.find(channel, ts) == nil {
		return nil, refuse("message_not_found")
	}
	s.messages = slices.DeleteFunc(s.messages, func(m Message) bool { return m.TS == ts })
	return object{"channel": channel, "ts": ts}, nil
}

// write replaces the message's text and blocks, and its metadata if the call has any.
func (m *Message) write(c call, maxText int) *Refusal {
	if c.Get("attachments") != "" && c.Get("attachments") != "[]" {
		return refuse("invalid_attachments", "attachments are not simulated")
	}
	blocks, refusal := readBlocks(c.Get("blocks"))
	if refusal != nil {
		return refusal
	}
	m.Blocks, m.Fallback = blocks, c.Get("text")
	if m.Blocks == nil && m.Fallback == "" {
		return refuse("no_text")
	}
	if n := utf8.RuneCountInString(m.Fallback); n > maxText {
		return refuse("msg_too_long", fmt.Sprintf("the text has %d characters; the limit is %d", n, maxText))
	}
	if text := c.Get("metadata"); text != "" {
		m.Metadata = Metadata{}
		if err := json.Unmarshal([]byte(text), &m.Metadata); err != nil {
			return refuse("invalid_metadata_format", err.Error())
		}
		if m.Metadata.EventType == "" || m.Metadata.EventPayload.Kind() != '{' {
			return refuse("invalid_metadata_schema", "metadata needs an event_type and an object as event_payload")
		}
	}

	m.Content = render(m.Blocks)
	shown := m.Fallback
	if c.flag("mrkdwn", true) {
		shown = m.readMrkdwn(m.Fallback, automatic{links: c.Get("parse") != "none", names: c.flag("link_names", c.Get("parse") == "full")})
	}
	if m.Blocks == nil {
		m.Text = shown
	}
	return nil
}
