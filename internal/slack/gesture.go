package slack

import (
	"encoding/json/v2"
	"strings"
	"unicode"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

// action is a button's action id, a modal's callback id or a slash command's first word.
type action string

const (
	approve        action = "approve"
	grant          action = "grant"
	reject         action = "reject"
	breakGlass     action = "break_glass"
	revoke         action = "revoke"
	undo           action = "undo"
	removeSnapshot action = "remove_snapshot"
	freeze         action = "freeze"
	unfreeze       action = "unfreeze"
	openPage       action = "open_page"
	help           action = "help"
)

// gesture is something that a user did: a click, a submitted modal or a slash command.
type gesture struct {
	user, team string
	action     action
	// subject is a request's id or an agent's name.
	subject string
	// at and message say where the button was.
	at      place
	message string
	// trigger is set for a click, which may open a modal.
	trigger string
	reason  string
	// command is set for a slash command, whose success shows nowhere unless it is told.
	command bool
	// inAck wraps an answer for the acknowledgement, where Slack shows one.
	inAck func(note string) any
}

// origin is the click that opened a modal. Slack keeps it, and hands it back with the submission.
type origin struct {
	Subject string `json:"subject"`
	At      place  `json:"at"`
	Message string `json:"message"`
}

// reasonField is the block id and the action id of a modal's one input.
const reasonField = "reason"

// gestureOf returns a gesture with no action for an event that is none.
func gestureOf(event socketmode.Event) gesture {
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		return commandOf(data)
	case slack.InteractionCallback:
		if data.Type == slack.InteractionTypeViewSubmission {
			return submissionOf(data)
		}
		if data.Type == slack.InteractionTypeBlockActions && len(data.ActionCallback.BlockActions) == 1 {
			return clickOf(data)
		}
	}
	return gesture{}
}

func clickOf(c slack.InteractionCallback) gesture {
	pressed := c.ActionCallback.BlockActions[0]
	g := gesture{
		user: c.User.ID, team: c.User.TeamID, action: action(pressed.ActionID), subject: pressed.Value,
		at: place{Channel: c.Container.ChannelID}, message: c.Container.MessageTs, trigger: c.TriggerID,
	}
	// A message with replies names itself as its thread.
	if c.Container.ThreadTs != g.message {
		g.at.Thread = c.Container.ThreadTs
	}
	return g
}

func submissionOf(c slack.InteractionCallback) gesture {
	var from origin
	if json.Unmarshal([]byte(c.View.PrivateMetadata), &from) != nil || c.View.State == nil {
		return gesture{}
	}
	return gesture{
		user: c.User.ID, team: c.User.TeamID, action: action(c.View.CallbackID), subject: from.Subject,
		at: from.At, message: from.Message, reason: strings.TrimSpace(c.View.State.Values[reasonField][reasonField].Value),
		inAck: func(note string) any {
			return slack.NewErrorsViewSubmissionResponse(map[string]string{reasonField: shorten(note, maxNote)})
		},
	}
}

const usage = "Type /interlock freeze all, or /interlock freeze AGENT, followed by a reason if you like. " +
	"An admin lifts it with /interlock unfreeze all, or /interlock unfreeze AGENT."

// commandOf reads "freeze [all | AGENT] [reason]" and "unfreeze [all | AGENT]".
func commandOf(c slack.SlashCommand) gesture {
	verb, rest := cutWord(c.Text)
	g := gesture{
		user: c.UserID, team: c.TeamID, action: action(strings.ToLower(verb)), at: place{Channel: c.ChannelID}, command: true,
		inAck: func(note string) any { return privately(note).response() },
	}
	if g.subject, g.reason = cutWord(rest); g.subject == "all" {
		g.subject = ""
	}
	if g.action != freeze && g.action != unfreeze {
		g.action = help
	}
	return g
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
