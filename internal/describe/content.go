package describe

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"interlock/internal/plan"
)

// Content is text that only a revealed request has.
type Content struct {
	Label string `json:"label"`
	// Text may have several lines.
	Text string `json:"text"`
	// Diff is set if Text is a unified diff.
	Diff bool `json:"diff,omitzero"`
	// Whole is all of the new content, beside a diff. That is what is written, even
	// if earlier steps have changed the file by then. It may have several lines.
	Whole string `json:"whole,omitzero"`
}

func input(op plan.Operation) Content {
	before, after := EscapeLines(string(op.Sealed.Previous)), EscapeLines(string(op.Sealed.Input))
	switch {
	case before == "" && after == "":
		return Content{}
	case op.File == nil:
		return Content{Label: "Stdin", Text: after}
	case before == "":
		return Content{Label: "New content", Text: after}
	case before == after:
		return Content{Label: "New content, the same as the old", Text: after}
	default:
		return Content{Label: "Change to the file", Text: udiff.Unified("old", "new", before, after), Diff: true, Whole: after}
	}
}

func output(result plan.Result) (all []Content) {
	add := func(label, text string) {
		if text != "" {
			all = append(all, Content{Label: label, Text: EscapeLines(text)})
		}
	}
	if out := result.Output; out != nil {
		add("Output", out.Stdout)
		add("Error output", out.Stderr)
		if out.Truncated {
			add("Left out", "Some of the output was cut from its middle.")
		}
	}
	add("End of the task's log", strings.Join(result.Log, "\n"))
	if data := result.Data.Clone(); data.Indent(jsontext.WithIndent("  ")) == nil {
		add("Result", string(data))
	}
	return all
}
