package slack

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"interlock/internal/describe"
)

// Slack's limits. They count characters; counting bytes errs on the safe side.
const (
	// maxBlocks is not documented. Refusals are reported from about 13,200.
	maxBlocks = 12_000
	maxCode   = 3000
	maxLabel  = 75
	maxDialog = 300
	maxNote   = 500
)

// message is what one Slack message shows.
type message struct {
	// notification is what a lock screen shows. Slack parses it, so it holds no
	// text of an agent's or a guest's.
	notification string
	sheet
	// mentions is the only mrkdwn, and is made of ids from the configuration.
	mentions []string
	buttons  []slack.BlockElement
	// vital is set if it must be posted anew when it has been deleted.
	vital      bool
	approvable bool
}

func plainLine(text string) message {
	m := message{notification: shorten(describe.Escape(text), maxNote)}
	m.code(shorten(describe.Escape(text), maxCode))
	return m
}

func privately(note string) message {
	m := message{notification: "Interlock answered you."}
	m.line(shorten(describe.Escape(note), maxCode))
	return m
}

// blocks always begins with rich text, which Slack does not let an update replace with anything else.
func (m message) blocks(id string) []slack.Block {
	blocks := []slack.Block{slack.NewRichTextBlock(id+"/text", m.parts...)}
	if len(m.mentions) > 0 {
		text := slack.NewTextBlockObject(slack.MarkdownType, strings.Join(m.mentions, " "), false, true)
		blocks = append(blocks, slack.NewSectionBlock(text, nil, nil, slack.SectionBlockOptionBlockID(id+"/mentions")))
	}
	if len(m.buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock(id+"/buttons", m.buttons...))
	}
	return blocks
}

func (m message) encoded() []byte {
	data, _ := json.Marshal(m.blocks(""), jsontext.AllowInvalidUTF8(true)) // blocks are plain data
	return data
}

func (m message) fits() bool { return !m.overflows && len(m.encoded()) <= maxBlocks }

func (m message) digest() string { return hash(m.notification + string(m.encoded())) }

// marker begins the id of each block of the message with a key, by which it is found again.
func marker(key string) string { return "interlock/" + hash(key) + "/" }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func (m message) options(key string) slack.MsgOption {
	return slack.MsgOptionCompose(
		slack.MsgOptionText(m.notification, true), slack.MsgOptionBlocks(m.blocks(marker(key)+m.digest())...),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	)
}

// response is the message as the answer to a slash command.
func (m message) response() any {
	return struct {
		Text   string        `json:"text"`
		Blocks []slack.Block `json:"blocks"`
	}{m.notification, m.blocks("")}
}

func (m *message) button(does action, subject, label string) *slack.ButtonBlockElement {
	b := slack.NewButtonBlockElement(string(does), subject, plain(shorten(label, maxLabel)))
	m.buttons = append(slices.Clip(m.buttons), b)
	return b
}

func confirmation(title, text, yes string) *slack.ConfirmationBlockObject {
	return slack.NewConfirmationBlockObject(plain(title), plain(shorten(text, maxDialog)), plain(yes), plain("Cancel"))
}

func plain(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

// shorten cuts text to at most limit bytes, and shows that it did.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("…")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
