package slacksim

import (
	"cmp"
	"regexp"
	"strings"
)

// automatic says what Slack looks for outside <angle brackets>.
type automatic struct{ links, names bool }

// These err towards finding too much: no list of domains, names or emoji is consulted.
var (
	bracketed = regexp.MustCompile(`<([^<>|\s]+)(?:\|([^<>]*))?>`)
	bareLink  = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*://[^\s<>]+|\b(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+[a-z]{2,}\b(?:/[^\s<>]*)?`)
	bareName  = regexp.MustCompile(`\B[@#][A-Za-z][\w-]*`)
	emojiName = regexp.MustCompile(`\B:[a-z0-9_+-]+:`)
	entities  = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// readMrkdwn notes what is live in mrkdwn, and returns what it shows.
// Backticks protect nothing, because text can close them.
func (c *Content) readMrkdwn(source string, auto automatic) string {
	if source == "" {
		return ""
	}
	c.Markup = append(c.Markup, source)
	shown := bracketed.ReplaceAllStringFunc(source, func(sequence string) string {
		parts := bracketed.FindStringSubmatch(sequence)
		return c.readSequence(parts[1], parts[2])
	})

	bare := entities.Replace(bracketed.ReplaceAllString(source, " "))
	if auto.links {
		c.Links = append(c.Links, bareLink.FindAllString(bare, -1)...)
	}
	bare = bareLink.ReplaceAllString(bare, " ")
	if auto.names {
		c.Mentions = append(c.Mentions, bareName.FindAllString(bare, -1)...)
	}
	c.readEmoji(bare)
	return entities.Replace(shown)
}

// readSequence reads <target|label>.
func (c *Content) readSequence(target, label string) string {
	switch fields := strings.Split(target, "^"); {
	case target[0] == '@', target[0] == '#':
		return c.mention(target)
	case fields[0] == "!date":
		if len(fields) > 3 {
			c.Links = append(c.Links, entities.Replace(fields[3]))
		}
		return label
	case target[0] == '!':
		return c.mention("@" + strings.TrimPrefix(target[1:], "subteam^"))
	}
	c.Links = append(c.Links, entities.Replace(target))
	return cmp.Or(label, target)
}

func (c *Content) readEmoji(text string) {
	c.Emoji = append(c.Emoji, emojiName.FindAllString(text, -1)...)
}
