package slacksim

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
)

// Content is what a person sees of a message or a modal, and what Slack made of its text.
type Content struct {
	// Text has a line for each text, without buttons and their dialogs.
	// Links show as their labels; marks of emphasis stay.
	Text    string
	Buttons []Button
	Inputs  []Input
	// Mentions are like "@U0123456789", "@S0123456789", "@here" and "#C0123456789".
	Mentions []string
	// Links are the addresses of live links and of images, but not of buttons.
	Links []string
	// Emoji are the :names: that Slack was free to draw as pictures.
	Emoji []string
	// Markup is the source of each text that was read as mrkdwn. Text that is
	// in none of these cannot have become bold, code or a quotation.
	Markup []string

	richText bool
}

// Button is a button.
type Button struct {
	Label, ActionID, BlockID, Value, URL, Style string
	// Confirm is the text of the dialog that comes before a click counts.
	Confirm string
}

// Input is a text field.
type Input struct {
	Label, ActionID, BlockID string
	Optional                 bool
	MinLength, MaxLength     int
}

// Button finds the first button with a label or an action id.
func (c Content) Button(name string) (Button, bool) {
	i := slices.IndexFunc(c.Buttons, func(b Button) bool { return b.Label == name || b.ActionID == name })
	if i < 0 {
		return Button{}, false
	}
	return c.Buttons[i], true
}

// node is any part of a valid block, as JSON.
type node object

func (n node) text(name string) string {
	s, _ := n[name].(string)
	return s
}

func (n node) child(name string) node {
	o, _ := n[name].(object)
	return o
}

func (n node) children(name string) (nodes []node) {
	items, _ := n[name].([]any)
	for _, item := range items {
		nodes = append(nodes, item.(object))
	}
	return nodes
}

// render reads blocks that have been checked.
func render(blocks jsontext.Value) (c Content) {
	var nodes []node
	if json.Unmarshal(blocks, &nodes) != nil {
		return c
	}
	var lines []string
	for _, b := range nodes {
		lines = append(lines, c.read(b, b))
	}
	c.Text = joinLines(lines)
	return c
}

func joinLines(lines []string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// read notes what is live in one part of a block, and returns what it shows.
func (c *Content) read(n, block node) string {
	switch n.text("type") {
	case "":
		return ""
	case "plain_text":
		if n["emoji"] != false {
			c.readEmoji(n.text("text"))
		}
		return n.text("text")
	case "mrkdwn":
		return c.readMrkdwn(n.text("text"), automatic{links: n["verbatim"] != true, names: n["verbatim"] != true})
	case "button":
		c.Buttons = append(c.Buttons, Button{
			Label: c.read(n.child("text"), block), ActionID: n.text("action_id"), BlockID: block.text("block_id"),
			Value: n.text("value"), URL: n.text("url"), Style: n.text("style"), Confirm: c.read(n.child("confirm").child("text"), block),
		})
		return ""
	case "plain_text_input":
		least, _ := n["min_length"].(float64)
		most, _ := n["max_length"].(float64)
		c.Inputs = append(c.Inputs, Input{
			Label: block.child("label").text("text"), ActionID: n.text("action_id"), BlockID: block.text("block_id"),
			Optional: block["optional"] == true, MinLength: int(least), MaxLength: cmp.Or(int(most), maxInputText),
		})
		return ""
	case "image":
		c.Links = append(c.Links, n.text("image_url"))
		return c.read(n.child("title"), block)
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		c.richText = true
		var line strings.Builder
		for _, run := range n.children("elements") {
			line.WriteString(c.readRun(run))
		}
		return line.String()
	}

	var lines []string
	for _, part := range slices.Concat(
		[]node{n.child("label"), n.child("text")}, n.children("fields"), n.children("elements"),
		[]node{n.child("accessory"), n.child("element"), n.child("hint")},
	) {
		lines = append(lines, c.read(part, block))
	}
	return joinLines(lines)
}

// readRun reads one element of rich text, where only the type makes anything live.
func (c *Content) readRun(n node) string {
	if url := n.text("url"); url != "" {
		c.Links = append(c.Links, url)
	}
	switch n.text("type") {
	case "user", "usergroup", "broadcast":
		return c.mention("@" + cmp.Or(n.text("user_id"), n.text("usergroup_id"), n.text("range")))
	case "channel":
		return c.mention("#" + n.text("channel_id"))
	case "emoji":
		c.Emoji = append(c.Emoji, ":"+n.text("name")+":")
		return ":" + n.text("name") + ":"
	}
	return cmp.Or(n.text("text"), n.text("fallback"), n.text("format"), n.text("url"))
}

func (c *Content) mention(name string) string {
	c.Mentions = append(c.Mentions, name)
	return name
}
