package slacksim

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strings"
)

// Command types a slash command, such as "/interlock freeze", in [DefaultChannel].
// It returns what the app's acknowledgement shows the user.
func (s *Server) Command(ctx context.Context, user, line string) (Content, error) {
	name, text, _ := strings.Cut(line, " ")
	unlock := s.change()
	payload := object{
		"token": "verification-token", "api_app_id": AppID, "is_enterprise_install": "false",
		"team_id": cmp.Or(s.teams[user], TeamID), "channel_id": DefaultChannel, "user_id": user,
		"command": name, "text": text, "response_url": "https://hooks.slack.invalid/commands",
	}
	unlock()
	reply, err := s.deliver(ctx, "slash_commands", payload)
	if err != nil || reply == nil {
		return Content{}, err
	}

	var response struct {
		Text   string         `json:"text"`
		Blocks jsontext.Value `json:"blocks"`
	}
	if err := json.Unmarshal(reply, &response); err != nil {
		return Content{}, fmt.Errorf("read the app's answer to the command: %w", err)
	}
	var m Message
	arguments := call{Values: map[string][]string{"text": {response.Text}, "blocks": {string(response.Blocks)}}}
	if refusal := m.write(arguments, maxPostText); refusal != nil {
		return Content{}, fmt.Errorf("the app's answer to the command: %v", refusal)
	}
	return m.Content, nil
}
