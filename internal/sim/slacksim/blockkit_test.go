package slacksim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack"

	"interlock/internal/sim/slacksim"
)

func plain(s string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, s, false, false)
}

func mrkdwn(s string, verbatim bool) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, s, false, verbatim)
}

func section(text *slack.TextBlockObject, fields ...*slack.TextBlockObject) slack.Block {
	return slack.NewSectionBlock(text, fields, nil)
}

func preformatted(runs ...slack.RichTextSectionElement) slack.Block {
	return slack.NewRichTextBlock("", &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: runs})
}

func code(s string) slack.Block { return preformatted(slack.NewRichTextSectionTextElement(s, nil)) }

func button(label string) *slack.ButtonBlockElement {
	return slack.NewButtonBlockElement("", "", plain(label))
}

func actions(buttons ...slack.BlockElement) slack.Block { return slack.NewActionBlock("", buttons...) }

func chars(n int) string { return strings.Repeat("é", n) }

func TestLimitsHoldToTheCharacter(t *testing.T) {
	confirm := func(title, body, yes string) slack.Block {
		return actions(button("x").WithConfirm(slack.NewConfirmationBlockObject(plain(title), plain(body), plain(yes), plain("No"))))
	}
	for name, test := range map[string]struct {
		limit int
		build func(n int) slack.Block
	}{
		"section": {3000, func(n int) slack.Block { return section(mrkdwn(chars(n), true)) }},
		"field":   {2000, func(n int) slack.Block { return section(nil, plain(chars(n))) }},
		"fields": {10, func(n int) slack.Block {
			return section(nil, slices.Repeat([]*slack.TextBlockObject{plain("x")}, n)...)
		}},
		"header": {150, func(n int) slack.Block { return slack.NewHeaderBlock(plain(chars(n))) }},
		"context": {10, func(n int) slack.Block {
			return slack.NewContextBlock("", slices.Repeat([]slack.MixedElement{plain("x")}, n)...)
		}},
		"buttons":        {25, func(n int) slack.Block { return actions(slices.Repeat([]slack.BlockElement{button("x")}, n)...) }},
		"label":          {75, func(n int) slack.Block { return actions(button(chars(n))) }},
		"value":          {2000, func(n int) slack.Block { return actions(slack.NewButtonBlockElement("a", chars(n), plain("x"))) }},
		"action_id":      {255, func(n int) slack.Block { return actions(slack.NewButtonBlockElement(chars(n), "v", plain("x"))) }},
		"block_id":       {255, func(n int) slack.Block { return slack.NewActionBlock(chars(n), button("x")) }},
		"url":            {3000, func(n int) slack.Block { return actions(button("x").WithURL("https://a/" + chars(n-10))) }},
		"confirm title":  {100, func(n int) slack.Block { return confirm(chars(n), "x", "x") }},
		"confirm text":   {300, func(n int) slack.Block { return confirm("x", chars(n), "x") }},
		"confirm button": {30, func(n int) slack.Block { return confirm("x", "x", chars(n)) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.post(slack.MsgOptionBlocks(test.build(test.limit)))
			fails(t, w.tryPost(channel, slack.MsgOptionBlocks(test.build(test.limit+1))), "invalid_blocks")
		})
	}
}

func TestMisshapenBlocksAreRefused(t *testing.T) {
	w := start(t)
	twin := slack.NewButtonBlockElement("a", "", plain("x"))
	divider := []slack.Block{slack.NewDividerBlock()}
	w.post(slack.MsgOptionBlocks(slices.Repeat(divider, 50)...))
	for want, blocks := range map[string][]slack.Block{
		"no more than 50 items":                slices.Repeat(divider, 51),
		"msg_blocks_too_long":                  slices.Repeat([]slack.Block{code(chars(3000))}, 5),
		"either `text` or `fields`":            {section(nil)},
		"0 characters [json-pointer:/blocks/1": {code("x"), section(plain(""))},
		"/blocks/0/elements/0/elements/0/text": {code("")},
		`unsupported type: "user"`:             {preformatted(slack.NewRichTextSectionUserElement(oncall, nil))},
		`unsupported type: "mrkdwn"`:           {slack.NewHeaderBlock(mrkdwn("x", false))},
		"additional property: verbatim":        {section(&slack.TextBlockObject{Type: slack.PlainTextType, Text: "x", Verbatim: true})},
		"additional property: emoji":           {section(&slack.TextBlockObject{Type: slack.MarkdownType, Text: "x", Emoji: new(true)})},
		`action_id "a" already exists`:         {actions(twin, twin)},
		`block_id "b" already exists`:          {slack.NewActionBlock("b", twin), slack.NewActionBlock("b", twin)},
		"valid enum value":                     {actions(button("x").WithStyle("loud"))},
		"invalid url":                          {actions(button("x").WithURL("/requests/1"))},
		"json-pointer:/blocks/0/elements]":     {actions()},
	} {
		if w.tryPost(channel, slack.MsgOptionBlocks(blocks...)) == nil {
			t.Errorf("blocks were accepted; want %s", want)
			continue
		}
		refusals := w.Refusals()
		if got := fmt.Sprint(refusals[len(refusals)-1]); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	equal(t, len(w.Messages()), 1)
}

func TestWhatSlackMakesOfText(t *testing.T) {
	const (
		source  = "<!channel> `<@U1>` <!subteam^S1|dba> <#C1> <https://a.example|safe> @here b.example/x :fire: &lt;"
		shown   = "@channel `@U1` @S1 #C1 safe @here b.example/x :fire: <"
		escaped = "&lt;!channel&gt; &amp;lt;"
	)
	mentions, fire, markup := []string{"@channel", "@U1", "@S1", "#C1"}, []string{":fire:"}, []string{source}
	links := []string{"https://a.example", "b.example/x"}
	for name, test := range map[string]struct {
		message slack.MsgOption
		want    slacksim.Content
	}{
		"preformatted": {slack.MsgOptionBlocks(code(source)), slacksim.Content{Text: source}},
		"plain":        {slack.MsgOptionBlocks(section(plain(source))), slacksim.Content{Text: source}},
		"plain with emoji": {
			slack.MsgOptionBlocks(section(&slack.TextBlockObject{Type: slack.PlainTextType, Text: source})),
			slacksim.Content{Text: source, Emoji: fire},
		},
		"mrkdwn": {
			slack.MsgOptionBlocks(section(mrkdwn(source, false))),
			slacksim.Content{Text: shown, Mentions: append(slices.Clone(mentions), "@here"), Links: links, Emoji: fire, Markup: markup},
		},
		"verbatim": {
			slack.MsgOptionBlocks(slack.NewContextBlock("", mrkdwn(source, true))),
			slacksim.Content{Text: shown, Mentions: mentions, Links: links[:1], Emoji: fire, Markup: markup},
		},
		"escaped": {text(escaped), slacksim.Content{Text: "<!channel> &lt;", Markup: []string{escaped}}},
		"fallback": {
			slack.MsgOptionCompose(text(source), slack.MsgOptionBlocks(code("x"))),
			slacksim.Content{Text: "x", Mentions: mentions, Links: links, Emoji: fire, Markup: markup},
		},
		"rich text": {
			slack.MsgOptionBlocks(slack.NewHeaderBlock(plain("Title")), slack.NewRichTextBlock("", slack.NewRichTextSection(
				slack.NewRichTextSectionUserElement("U1", nil), slack.NewRichTextSectionBroadcastElement("here"),
				slack.NewRichTextSectionLinkElement("https://a.example", " page", nil),
			))),
			slacksim.Content{Text: "Title\n@U1@here page", Mentions: []string{"@U1", "@here"}, Links: links[:1]},
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, start(t).post(test.message).Content, test.want) })
	}
}

func TestUnfurling(t *testing.T) {
	w := start(t)
	off := slack.MsgOptionCompose(slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	equal(t, []bool{w.post(text("x")).Unfurls, w.post(text("x"), off).Unfurls}, []bool{true, false})
}
