package shell

import "strings"

// wordKind says what a shell would do to a word.
type wordKind int

const (
	literal wordKind = iota
	glob
	expanded
)

// unquote returns the value of a word, or its source if it is expanded.
//
// It reads the source and not the parser's tree, because the tree is bash's
// view, and has as plain text what only zsh expands (=ls, $=name).
func unquote(source string) (string, wordKind) {
	var value strings.Builder
	kind := literal
	var quote byte
	for i := 0; i < len(source); i++ {
		c, rest := source[i], source[i+1:]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			value.WriteByte(c)
		case c == '\\' && rest == "", c == '`', c == '$' && !isPlainDollar(rest, quote):
			return source, expanded
		case c == '\\' && (quote == 0 || strings.IndexByte("$`\"\\\n", rest[0]) >= 0):
			if i++; rest[0] != '\n' {
				value.WriteByte(rest[0])
			}
		case quote != 0:
			value.WriteByte(c)
		case c == '\'', c == '"':
			quote = c
		case source != "{}" && isActive(c, value.String()):
			return source, expanded
		default:
			if source != "[" && strings.IndexByte("*?[", c) >= 0 {
				kind = glob
			}
			value.WriteByte(c)
		}
	}
	if quote != 0 {
		return source, expanded
	}
	return value.String(), kind
}

// isPlainDollar reports whether a $ followed by rest stands for itself, as at
// the end of a regular expression.
func isPlainDollar(rest string, quote byte) bool {
	return rest == "" || quote == '"' && strings.IndexByte(`" |)`, rest[0]) >= 0
}

// isActive reports whether the unquoted byte c starts an expansion when it
// follows the text before.
func isActive(c byte, before string) bool {
	switch c {
	case '~':
		return before == "" || strings.HasSuffix(before, "=") || strings.HasSuffix(before, ":")
	case '=':
		return before == ""
	}
	return strings.IndexByte("{}()<>|&; \t\n", c) >= 0
}
