package slacksim

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"net/url"
	"unicode/utf8"
)

const (
	unlimited = math.MaxInt
	// maxBlocksSize is not documented. Refusals are reported near this figure,
	// and sooner where there are many blocks, so the whole JSON is counted.
	maxBlocksSize = 13_200
	maxViewBytes  = 250_000
	maxInputText  = 3000
)

func plainText(most int) rule {
	return types{"plain_text": shape(members{"text!": text(1, most), "emoji": boolean})}.check
}

func mrkdwnText(most int) rule {
	return shape(members{"text!": text(1, most), "verbatim": boolean})
}

func anyText(most int) rule {
	return types{"plain_text": plainText(most), "mrkdwn": mrkdwnText(most)}.check
}

var (
	id          = text(1, 255)
	buttonStyle = enum("primary", "danger")
	address     = all(text(1, 3000), absoluteURL)

	button = shape(members{
		"text!": plainText(75), "action_id": id, "value": text(1, 2000), "url": address,
		"style": buttonStyle, "accessibility_label": text(1, 75),
		"confirm": shape(members{
			"title!": plainText(100), "text!": anyText(300), "confirm": plainText(30), "deny": plainText(30), "style": buttonStyle,
		}),
	})
	image     = shape(members{"image_url!": address, "alt_text!": text(1, 2000)})
	textInput = shape(members{
		"action_id": id, "placeholder": plainText(150), "initial_value": text(0, maxInputText), "multiline": boolean,
		"min_length": number(0, maxInputText), "max_length": number(1, maxInputText), "focus_on_load": boolean,
	})
)

var (
	textStyle = shape(members{"bold": boolean, "italic": boolean, "strike": boolean, "code": boolean, "underline": boolean})
	richRun   = shape(members{"text!": text(1, unlimited), "style": textStyle})
	richLink  = shape(members{"url!": address, "text": text(0, unlimited), "unsafe": boolean, "style": textStyle})
	richRuns  = list(1, unlimited, types{
		"text":      richRun,
		"link":      richLink,
		"emoji":     shape(members{"name!": id, "unicode": id, "skin_tone": number(1, 6), "style": textStyle}),
		"user":      shape(members{"user_id!": id, "style": textStyle}),
		"usergroup": shape(members{"usergroup_id!": id, "style": textStyle}),
		"channel":   shape(members{"channel_id!": id, "style": textStyle}),
		"broadcast": shape(members{"range!": enum("here", "channel", "everyone"), "style": textStyle}),
		"date":      shape(members{"timestamp!": number(0, math.MaxUint32), "format!": id, "url": address, "fallback": id, "style": textStyle}),
	}.check)
	richSection = shape(members{"elements!": richRuns})
	richParts   = types{
		"rich_text_section": richSection,
		"rich_text_quote":   shape(members{"elements!": richRuns, "border": number(0, 1)}),
		"rich_text_preformatted": shape(members{
			"elements!": list(1, unlimited, types{"text": richRun, "link": richLink}.check), "border": number(0, 1), "language": id,
		}),
		"rich_text_list": shape(members{
			"elements!": list(1, unlimited, types{"rich_text_section": richSection}.check), "style!": enum("bullet", "ordered"),
			"indent": number(0, 8), "offset": number(0, math.MaxInt32), "border": number(0, 1),
		}),
	}
)

var block = types{
	"divider": shape(members{"block_id": id}),
	"header":  shape(members{"block_id": id, "text!": plainText(150), "level": number(1, 4)}),
	"section": all(textOrFields, shape(members{
		"block_id": id, "text": anyText(3000), "fields": list(1, 10, anyText(2000)), "expand": boolean,
		"accessory": types{"button": button, "image": image}.check,
	})),
	"context": shape(members{
		"block_id":  id,
		"elements!": list(1, 10, types{"plain_text": plainText(3000), "mrkdwn": mrkdwnText(3000), "image": image}.check),
	}),
	"actions":   shape(members{"block_id": id, "elements!": all(list(1, 25, types{"button": button}.check), distinct("action_id"))}),
	"image":     shape(members{"block_id": id, "image_url!": address, "alt_text!": text(1, 2000), "title": plainText(2000)}),
	"rich_text": shape(members{"block_id": id, "elements!": list(1, unlimited, richParts.check)}),
	"input": shape(members{
		"block_id": id, "label!": plainText(2000), "hint": plainText(2000), "optional": boolean, "dispatch_action": boolean,
		"element!": types{"plain_text_input": textInput}.check,
	}),
}

var (
	messageBlocks = all(list(0, 50, block.check), distinct("block_id"))
	modalView     = types{"modal": all(submitForInputs, shape(members{
		"title!": plainText(24), "submit": plainText(24), "close": plainText(24),
		"blocks!":     all(list(0, 100, block.check), distinct("block_id")),
		"callback_id": id, "external_id": id, "private_metadata": text(0, 3000),
		"clear_on_close": boolean, "notify_on_close": boolean,
	}))}.check
)

func absoluteURL(at string, value any) []string {
	s, _ := value.(string)
	if u, err := url.Parse(s); err != nil || !u.IsAbs() {
		return problem(at, "invalid url")
	}
	return nil
}

func textOrFields(at string, value any) []string {
	if section, _ := value.(object); section["text"] == nil && section["fields"] == nil {
		return problem(at, "must define either `text` or `fields`")
	}
	return nil
}

func submitForInputs(at string, value any) []string {
	view, _ := value.(object)
	blocks, _ := view["blocks"].([]any)
	for _, b := range blocks {
		if b, _ := b.(object); b["type"] == "input" && view["submit"] == nil {
			return problem(at, "must define `submit` to use an input block in modals")
		}
	}
	return nil
}

// readBlocks checks a message's blocks argument. It returns nil if there are no blocks.
func readBlocks(argument string) (jsontext.Value, *Refusal) {
	if argument == "" {
		return nil, nil
	}
	var blocks []any
	if err := json.Unmarshal([]byte(argument), &blocks); err != nil {
		return nil, refuse("invalid_blocks_format", err.Error())
	}
	if len(blocks) == 0 {
		return nil, nil
	}
	if problems := messageBlocks("/blocks", blocks); problems != nil {
		return nil, refuse("invalid_blocks", problems...)
	}
	if n := utf8.RuneCount(encode(blocks)); n > maxBlocksSize {
		return nil, refuse("msg_blocks_too_long", fmt.Sprintf("the blocks are %d characters of JSON; the limit is %d", n, maxBlocksSize))
	}
	assignIDs(blocks)
	return encode(blocks), nil
}

// readView checks the view argument of views.open.
func readView(argument string) (object, *Refusal) {
	if len(argument) > maxViewBytes {
		return nil, refuse("view_too_large")
	}
	var view object
	if err := json.Unmarshal([]byte(argument), &view); err != nil {
		return nil, refuse("invalid_arguments", err.Error())
	}
	if problems := modalView("/view", view); problems != nil {
		return nil, refuse("invalid_arguments", problems...)
	}
	assignIDs(view["blocks"].([]any))
	return view, nil
}

// assignIDs gives the ids that were left out of valid blocks, as Slack does.
func assignIDs(blocks []any) {
	for i, b := range blocks {
		b := b.(object)
		if b["block_id"] == nil {
			b["block_id"] = fmt.Sprintf("+b%d", i)
		}
		elements, _ := b["elements"].([]any)
		for j, e := range append([]any{b["accessory"], b["element"]}, elements...) {
			if e, _ := e.(object); e["action_id"] == nil && (e["type"] == "button" || e["type"] == "plain_text_input") {
				e["action_id"] = fmt.Sprintf("+a%d", j)
			}
		}
	}
}
