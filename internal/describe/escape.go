package describe

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns text as one line in which every character can be seen. A
// control, bidirectional, zero-width or otherwise blank character becomes
// \u{202E}, and a byte that is not UTF-8 becomes \x{FF}. A backslash is escaped
// only where it would look like the start of one of those, so commands stay
// readable and no two texts look alike.
func Escape(text string) string { return escape(text, "") }

// EscapeLines is [Escape], but keeps line feeds and tabs.
func EscapeLines(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x{%02X}`, text[0])
		case invisible(r) && !strings.ContainsRune(kept, r), strings.HasPrefix(text, `\u{`), strings.HasPrefix(text, `\x{`):
			fmt.Fprintf(&out, `\u{%X}`, r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// blanks are symbols that fonts draw as nothing: the empty Braille cell, the
// object replacement character, a Khitan filler and the null note head.
const blanks = "\u2800\uFFFC\U00016FE4\U0001D159"

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return !unicode.IsPrint(r)
	}
	return !unicode.IsPrint(r) || strings.ContainsRune(blanks, r) ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func escapeAll(texts []string) []string {
	var escaped []string
	for _, text := range texts {
		escaped = append(escaped, Escape(text))
	}
	return escaped
}
