package config

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	slackChannelID = regexp.MustCompile(`^[CGD][A-Z0-9]{2,}$`)
	slackGroupID   = regexp.MustCompile(`^S[A-Z0-9]{2,}$`)
	slackBotToken  = regexp.MustCompile(`^xoxb-.`)
	slackAppToken  = regexp.MustCompile(`^xapp-.`)
)

func (s *Slack) complete(k key) {
	bot, app := k.at("bot_token"), k.at("app_token")
	s.BotToken, s.AppToken = bot.token(s.BotToken), app.token(s.AppToken)
	bot.match(string(s.BotToken), slackBotToken, "the Bot User OAuth Token, which starts with xoxb-")
	app.match(string(s.AppToken), slackAppToken, "an app-level token, which starts with xapp-")
	k.at("channel").channel(s.Channel)

	api := k.at("api_url").publicURL(cmp.Or(s.APIURL, DefaultSlackAPIURL), DefaultSlackAPIURL)
	s.APIURL = api.Scheme + "://" + api.Host + strings.TrimRight(api.EscapedPath(), "/") + "/"

	for i := range s.Routes {
		s.Routes[i].complete(k.at("routes").index(i))
	}
	completeEach(k.at("groups"), s.Groups, func(id *string, k key) {
		k.match(*id, slackGroupID, `a user group's ID, such as "S0123456789"`)
	})
}

func (r *Route) complete(k key) {
	k.at("channel").channel(r.Channel)
	switch tag := k.at("tag"); {
	case r.Rule != "" && r.Tag != "":
		tag.fail("a route matches a rule or a tag, not both; write two routes")
	case r.Tag != "":
		r.Tag = tag.tag(r.Tag)
	case r.Rule == "" && !tag.failed():
		k.at("rule").fail("is missing; a route needs a rule or a tag")
	}
}

func (k key) channel(id string) {
	k.match(id, slackChannelID, `a channel's ID such as "C0123456789", not its name (in Slack: View channel details)`)
}

func (n *Notify) complete(k key) {
	const example = "https://ntfy.example.com/interlock"
	n.URL = k.at("url").token(n.URL)
	if n.URL == "" {
		k.at("url").fail("is missing; it must be a URL such as %s", example)
	}
	k.at("url").url(string(n.URL), example)
	n.Token = k.at("token").token(n.Token)
	n.Format = cmp.Or(n.Format, FormatText)
	k.at("format").oneOf(n.Format, FormatText, FormatJSON)
}
