package slacksim

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

// trigger is the right to open one modal for the user who interacted.
type trigger struct {
	user    string
	expires time.Time
	spent   bool
}

const triggerLife = 3 * time.Second

// Click presses the button with a label or an action id, and returns once the
// app has acknowledged. It goes by the copy that it is given, so a user can
// press a button that an update has since removed, as on a screen that lags.
func (s *Server) Click(ctx context.Context, user string, m Message, button string) error {
	b, ok := m.Button(button)
	if !ok {
		return fmt.Errorf("the message has no button %q; it has %+v", button, m.Buttons)
	}
	_, err := s.deliver(ctx, "interactive", s.blockActions(user, m, b))
	return err
}

func (s *Server) blockActions(user string, m Message, b Button) object {
	defer s.change()()
	action := object{
		"type": "button", "action_id": b.ActionID, "block_id": b.BlockID, "action_ts": s.newTS(),
		"text": object{"type": "plain_text", "text": b.Label, "emoji": true},
	}
	for name, value := range map[string]string{"value": b.Value, "style": b.Style, "url": b.URL} {
		if value != "" {
			action[name] = value
		}
	}
	container := object{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "is_ephemeral": m.EphemeralTo != ""}
	if m.ThreadTS != "" {
		container["thread_ts"] = m.ThreadTS
	}

	payload := s.interaction("block_actions", user)
	payload["actions"] = []object{action}
	payload["container"] = container
	payload["channel"] = object{"id": m.Channel, "name": s.channels[m.Channel].Name}
	payload["response_url"] = "https://hooks.slack.invalid/actions"
	if m.EphemeralTo == "" {
		payload["message"] = m.wire(true)
	}
	return payload
}

// interaction starts a payload, with a fresh trigger.
func (s *Server) interaction(kind, user string) object {
	triggerID := s.newID("trigger-")
	s.triggers[triggerID] = &trigger{user: user, expires: s.now().Add(triggerLife)}
	name := "user-" + strings.ToLower(user)
	return object{
		"type": kind, "api_app_id": AppID, "token": "verification-token", "trigger_id": triggerID,
		"team": object{"id": TeamID, "domain": "simulated"},
		"user": object{"id": user, "username": name, "name": name, "team_id": cmp.Or(s.teams[user], TeamID)},
	}
}
