package slack_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"interlock/internal/config"
	"interlock/internal/sim/slacksim"
	"interlock/internal/slack"
)

func TestCheck(t *testing.T) {
	type setUp func(*slacksim.Server, *config.Slack)
	route := func(channel slacksim.Channel, scopes ...string) setUp {
		return func(s *slacksim.Server, c *config.Slack) {
			channel.ID, c.Routes = "C2", []config.Route{{Channel: "C2"}, {Channel: "C2"}}
			if s.SetChannel(channel); scopes != nil {
				s.SetScopes(scopes...)
			}
		}
	}
	var manifestScopes []string
	for _, item := range regexp.MustCompile(`(?m)^      - ([a-z:]+)`).FindAllStringSubmatch(string(must(os.ReadFile("../../docs/slack-manifest.yaml"))), -1) {
		manifestScopes = append(manifestScopes, item[1])
	}
	for name, c := range map[string]struct {
		setUp setUp
		// want matches the problems, one on each line.
		want string
	}{
		"the manifest":   {route(slacksim.Channel{Private: true}, manifestScopes...), ""},
		"bot token":      {func(_ *slacksim.Server, c *config.Slack) { c.BotToken = "xoxb-wrong" }, "bot token: invalid_auth: Copy bot_token.*"},
		"app token":      {func(_ *slacksim.Server, c *config.Slack) { c.AppToken = "xapp-wrong" }, "app token: invalid_auth: .*connections:write."},
		"down":           {func(s *slacksim.Server, _ *config.Slack) { s.SetDown(true) }, "bot token: .*503.*reach.*\napp token: .*503.*reach.*"},
		"no posting":     {route(slacksim.Channel{}, "channels:read", "channels:history", "commands"), "scopes: .*Add chat:write.*"},
		"no command":     {route(slacksim.Channel{}, "channels:read", "channels:history", "chat:write"), "warning slash command: .*Add commands.*"},
		"no history":     {route(slacksim.Channel{Private: true}, "channels:read", "channels:history", "chat:write", "commands", "groups:read"), "channel C2: .*Add groups:history.*"},
		"not invited":    {route(slacksim.Channel{BotAbsent: true}), "channel C2: the bot is not in it: .*/invite.*"},
		"out of sight":   {route(slacksim.Channel{BotAbsent: true, Private: true}), "channel C2: channel_not_found: .*/invite.*"},
		"archived":       {route(slacksim.Channel{Archived: true}), "channel C2: it is archived: Unarchive.*"},
		"with outsiders": {route(slacksim.Channel{External: true}), "warning channel C2: .*another organization.*"},
	} {
		t.Run(name, func(t *testing.T) {
			s := must(slacksim.Start())
			defer s.Close()
			settings := s.Config()
			c.setUp(s, &settings)
			var problems []string
			for _, f := range slack.Check(t.Context(), settings) {
				if f.Warning {
					f.What = "warning " + f.What
				}
				if f.Problem != "" {
					problems = append(problems, f.What+": "+f.Problem+": "+f.Fix)
				}
			}
			if got := strings.Join(problems, "\n"); !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if len(s.Messages())+s.Connections() > 0 {
				t.Error("the check posted or connected")
			}
		})
	}
}
