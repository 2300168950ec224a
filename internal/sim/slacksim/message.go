package slacksim

import (
	"context"
	"encoding/json/jsontext"
	"slices"
	"strings"
)

// Message is a copy of something that the bot posted, as it was when the copy was taken.
type Message struct {
	Channel, TS string
	// ThreadTS is the TS of the message that this one replies to.
	ThreadTS string
	// EphemeralTo is the one user who sees it, if it is ephemeral.
	EphemeralTo string
	// Updates counts the calls of chat.update that changed it.
	Updates int

	// Content is what the message shows. Its mentions, links and markup
	// include those of Fallback.
	Content
	// Fallback is the text argument: what notifications show, and the message
	// itself where there are no blocks.
	Fallback string
	// Unfurls says that Slack was left free to fetch the message's links.
	Unfurls  bool
	Blocks   jsontext.Value
	Metadata Metadata
}

// Metadata is what an app attaches to a message.
type Metadata struct {
	EventType    string         `json:"event_type"`
	EventPayload jsontext.Value `json:"event_payload"`
}

// Containing matches the messages whose visible text has every one of the parts.
func Containing(parts ...string) func(Message) bool {
	return func(m Message) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(m.Text, part) })
	}
}

// IsTopLevel matches the messages that are neither replies nor ephemeral.
func IsTopLevel(m Message) bool { return m.ThreadTS == "" && m.EphemeralTo == "" }

// InThread matches the replies to a message that everyone sees.
func InThread(parent Message) func(Message) bool {
	return func(m Message) bool { return m.ThreadTS == parent.TS && m.EphemeralTo == "" }
}

// EphemeralTo matches the messages that only one user sees.
func EphemeralTo(user string) func(Message) bool {
	return func(m Message) bool { return m.EphemeralTo == user }
}

// Updated matches a message once it has changed since the copy was taken.
func Updated(since Message) func(Message) bool {
	return func(m Message) bool { return m.TS == since.TS && m.Updates > since.Updates }
}

// Messages returns the messages that meet every condition, oldest first.
func (s *Server) Messages(conditions ...func(Message) bool) []Message {
	s.mu.Lock()
	messages := slices.Clone(s.messages)
	s.mu.Unlock()
	for _, meets := range conditions {
		messages = slices.DeleteFunc(messages, func(m Message) bool { return !meets(m) })
	}
	return messages
}

// WaitMessages waits until at least n messages meet every condition, and returns them.
func (s *Server) WaitMessages(ctx context.Context, n int, conditions ...func(Message) bool) (found []Message, err error) {
	err = s.Wait(ctx, func() bool {
		found = s.Messages(conditions...)
		return len(found) >= n
	})
	return found, err
}

// WaitMessage waits for a message that meets every condition, and returns the oldest.
func (s *Server) WaitMessage(ctx context.Context, conditions ...func(Message) bool) (Message, error) {
	found, err := s.WaitMessages(ctx, 1, conditions...)
	if err != nil {
		return Message{}, err
	}
	return found[0], nil
}

// Delete removes a message, as a workspace's admin can.
func (s *Server) Delete(m Message) {
	defer s.change()()
	s.messages = slices.DeleteFunc(s.messages, func(stored Message) bool { return stored.TS == m.TS })
}

// find returns the stored message that everyone in a channel sees, or nil.
func (s *Server) find(channel, ts string) *Message {
	i, found := slices.BinarySearchFunc(s.messages, ts, func(m Message, ts string) int { return strings.Compare(m.TS, ts) })
	if !found || s.messages[i].Channel != channel || s.messages[i].EphemeralTo != "" {
		return nil
	}
	return &s.messages[i]
}

// wire is the message as the API and events show it.
func (m Message) wire(withPayload bool) object {
	o := object{"type": "message", "user": BotUserID, "bot_id": BotID, "app_id": AppID, "team": TeamID, "ts": m.TS, "text": m.Fallback}
	if m.ThreadTS != "" {
		o["thread_ts"] = m.ThreadTS
	}
	if m.Blocks != nil {
		o["blocks"] = m.Blocks
	}
	if m.Metadata.EventType != "" {
		o["metadata"] = object{"event_type": m.Metadata.EventType}
		if withPayload {
			o["metadata"] = m.Metadata
		}
	}
	return o
}
