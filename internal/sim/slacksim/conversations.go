package slacksim

import (
	"cmp"
	"slices"
	"strconv"
)

const defaultPageSize, maxPageSize = 100, 999

// channel finds a call's channel. A private one is invisible from outside.
func (s *Server) channel(c call) (Channel, *Refusal) {
	channel, ok := s.channels[c.Get("channel")]
	if !ok || (channel.Private && channel.BotAbsent) {
		return channel, refuse("channel_not_found")
	}
	return channel, nil
}

func (s *Server) writableChannel(c call) (Channel, *Refusal) {
	channel, refusal := s.channel(c)
	switch {
	case refusal != nil:
	case channel.Archived:
		refusal = refuse("is_archived")
	case channel.BotAbsent:
		refusal = refuse("not_in_channel")
	}
	return channel, refusal
}

// readableChannel needs the scope to read, or to read the history of, the channel's kind.
func (s *Server) readableChannel(c call, access string) (Channel, *Refusal) {
	channel, refusal := s.channel(c)
	if refusal != nil {
		return channel, refusal
	}
	kind := "channels:"
	if channel.Private {
		kind = "groups:"
	}
	refusal = s.needScope(kind + access)
	if refusal == nil && access == "history" && channel.BotAbsent {
		refusal = refuse("not_in_channel")
	}
	return channel, refusal
}

func (s *Server) channelInfo(c call) (object, *Refusal) {
	channel, refusal := s.readableChannel(c, "read")
	return object{"channel": object{
		"id": channel.ID, "name": channel.Name, "is_channel": true, "is_private": channel.Private,
		"is_archived": channel.Archived, "is_member": !channel.BotAbsent, "context_team_id": TeamID,
		"is_shared": channel.External, "is_ext_shared": channel.External, "is_pending_ext_shared": false,
	}}, refusal
}

func (s *Server) history(c call) (object, *Refusal) {
	channel, refusal := s.readableChannel(c, "history")
	if refusal != nil {
		return nil, refusal
	}
	var newestFirst []Message
	for _, m := range slices.Backward(s.messages) {
		if m.Channel == channel.ID && IsTopLevel(m) {
			newestFirst = append(newestFirst, m)
		}
	}
	return page(c, newestFirst)
}

func (s *Server) replies(c call) (object, *Refusal) {
	channel, refusal := s.readableChannel(c, "history")
	if refusal != nil {
		return nil, refusal
	}
	parent := s.find(channel.ID, c.Get("ts"))
	if parent == nil {
		return nil, refuse("thread_not_found")
	}
	thread := []Message{*parent}
	for _, m := range s.messages {
		if InThread(*parent)(m) {
			thread = append(thread, m)
		}
	}
	return page(c, thread)
}

// page applies a call's range of time, cursor and limit.
func page(c call, messages []Message) (object, *Refusal) {
	for bound, outside := range map[string]int{"oldest": -1, "latest": +1} {
		if c.Get(bound) == "" {
			continue
		}
		limit, err := strconv.ParseFloat(c.Get(bound), 64)
		if err != nil {
			return nil, refuse("invalid_ts_" + bound)
		}
		messages = slices.DeleteFunc(messages, func(m Message) bool {
			ts, _ := strconv.ParseFloat(m.TS, 64)
			return cmp.Compare(ts, limit) == outside || (ts == limit && !c.flag("inclusive", false))
		})
	}
	if cursor := c.Get("cursor"); cursor != "" {
		start := slices.IndexFunc(messages, func(m Message) bool { return cursorAt(m) == cursor })
		if start < 0 {
			return nil, refuse("invalid_cursor")
		}
		messages = messages[start:]
	}

	size, _ := strconv.Atoi(c.Get("limit"))
	size = min(cmp.Or(max(size, 0), defaultPageSize), maxPageSize)
	next := ""
	if len(messages) > size {
		messages, next = messages[:size], cursorAt(messages[size])
	}
	var shown []object
	for _, m := range messages {
		shown = append(shown, m.wire(c.flag("include_all_metadata", false)))
	}
	return object{"messages": shown, "has_more": next != "", "response_metadata": object{"next_cursor": next}}, nil
}

func cursorAt(m Message) string { return "next_ts:" + m.TS }
