package slack

import (
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/describe"
)

// sheet builds rich text. There an element's type alone makes a mention, a link
// or a style, so whatever is written on a sheet stays text.
type sheet struct {
	parts []slack.RichTextElement
	// paragraph is the last part, if more can be written in it.
	paragraph *slack.RichTextSection
	// overflows is set once a piece of code is longer than Slack is known to show.
	overflows bool
}

var boldStyle = &slack.RichTextSectionTextStyle{Bold: true}

// line writes a line, unless it is empty.
func (s *sheet) line(text string) {
	if text != "" {
		s.begin(text, nil)
	}
}

func (s *sheet) lines(texts ...string) {
	for _, text := range texts {
		s.line(text)
	}
}

func (s *sheet) bold(text string) { s.begin(text, boldStyle) }

// heading is a bold line with space above it.
func (s *sheet) heading(text string) {
	if s.paragraph != nil {
		s.write("\n", nil)
	}
	s.bold(text)
}

func (s *sheet) begin(text string, style *slack.RichTextSectionTextStyle) {
	if s.paragraph == nil {
		s.paragraph = slack.NewRichTextSection()
		s.parts = append(s.parts, s.paragraph)
	} else {
		s.write("\n", nil)
	}
	s.write(text, style)
}

// write continues the line. It joins runs of one style, since each counts against the message's size.
func (s *sheet) write(text string, style *slack.RichTextSectionTextStyle) {
	if runs := s.paragraph.Elements; len(runs) > 0 {
		if last, ok := runs[len(runs)-1].(*slack.RichTextSectionTextElement); ok && last.Style == style {
			// Past the limit the sheet is of no use, and joining would take quadratic time.
			if s.overflows = s.overflows || len(last.Text) > maxBlocks; !s.overflows {
				last.Text += text
			}
			return
		}
	}
	s.paragraph.Elements = append(s.paragraph.Elements, slack.NewRichTextSectionTextElement(text, style))
}

// moment writes a line that ends with a time, in each reader's own zone.
func (s *sheet) moment(lead string, t time.Time) {
	s.line(lead)
	date := slack.NewRichTextSectionDateElement(t.Unix(), "{date_short_pretty} at {time}", nil, new(describe.Moment(t)))
	s.paragraph.Elements = append(s.paragraph.Elements, date)
}

// code sets text apart in a box, so that none of its lines can pass for one of Interlock's.
func (s *sheet) code(text string) {
	if text == "" {
		return
	}
	s.overflows = s.overflows || len(text) > maxCode
	s.paragraph = nil
	s.parts = append(s.parts, &slack.RichTextPreformatted{
		Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(text, nil)},
	})
}
