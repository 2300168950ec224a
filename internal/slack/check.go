package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"interlock/internal/config"
)

// Finding is the result of one of [Check]'s checks.
type Finding struct {
	// What was checked, such as "bot token" or "channel C0123456789".
	What string
	// Problem and Fix are empty if all is well.
	Problem, Fix string
	// Warning is set for a problem with which Slack still works.
	Warning bool
}

// Check tries the tokens, the scopes and each channel. It posts nothing and
// opens no socket, so it takes no click from a running daemon.
func Check(ctx context.Context, c config.Slack) []Finding {
	checker := checker{config: c, api: newClient(c)}
	_, _, err := checker.api.StartSocketModeContext(ctx)
	appToken := checker.finding("app token", err)
	if codeOf(err) != "" {
		appToken.Fix = "Turn Socket Mode on, and under the app's Basic Information generate an app-level token with connections:write."
	}
	self, err := checker.api.AuthTestContext(ctx)
	findings := []Finding{checker.finding("bot token", err), appToken}
	if err != nil {
		return findings
	}

	checker.scopes = strings.FieldsFunc(self.Header.Get("X-OAuth-Scopes"), func(r rune) bool { return r == ',' || r == ' ' })
	findings = append(findings, checker.needs("scopes", "chat:write"))
	if command := checker.needs("slash command", "commands"); command.Problem != "" {
		command.Warning = true
		findings = append(findings, command)
	}
	channels := []string{c.Channel}
	for _, route := range c.Routes {
		if !slices.Contains(channels, route.Channel) {
			channels = append(channels, route.Channel)
		}
	}
	for _, id := range channels {
		findings = append(findings, checker.channel(ctx, id))
	}
	return findings
}

type checker struct {
	config config.Slack
	api    *slack.Client
	scopes []string
}

func (c checker) finding(what string, err error) Finding {
	if err == nil {
		return Finding{What: what}
	}
	return Finding{What: what, Problem: scrub(c.config, err.Error()), Fix: cmp.Or(fixes[codeOf(err)], fixReach)}
}

func (c checker) needs(what, scope string) Finding {
	if slices.Contains(c.scopes, scope) {
		return Finding{What: what}
	}
	return Finding{
		What: what, Problem: "the bot lacks the scope " + scope,
		Fix: fmt.Sprintf("Add %s under the app's OAuth & Permissions, and reinstall the app.", scope),
	}
}

func (c checker) channel(ctx context.Context, id string) Finding {
	what := "channel " + id
	channel, err := c.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	switch {
	case err != nil:
		return c.finding(what, err)
	case channel.IsArchived:
		return Finding{What: what, Problem: "it is archived", Fix: fixes["is_archived"]}
	case !channel.IsMember && !channel.IsIM:
		return Finding{What: what, Problem: "the bot is not in it", Fix: fixInvite}
	}
	history := "channels:history"
	switch {
	case channel.IsIM:
		history = "im:history"
	case channel.IsMpIM:
		history = "mpim:history"
	case channel.IsPrivate:
		history = "groups:history"
	}
	found := c.needs(what, history)
	if found.Problem == "" && (channel.IsExtShared || channel.IsPendingExtShared) {
		return Finding{
			What: what, Warning: true, Problem: "it is shared with another organization, whose people can read the commands on cards",
			Fix: "Use a channel of your own workspace only.",
		}
	}
	return found
}
