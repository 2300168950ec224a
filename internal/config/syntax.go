package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// quotedInput matches where a parser's message quotes the file, which may be a secret.
var quotedInput = regexp.MustCompile(`(:| but got)? (U\+[0-9A-F]{4}( '.')?|strconv\..*)`)

// parse reads TOML into plain tables.
func parse(text []byte) (map[string]any, *Mistake) {
	tables := map[string]any{}
	err := toml.Unmarshal(text, &tables)
	if err == nil {
		return tables, nil
	}
	line := 1
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
	}
	cause := quotedInput.ReplaceAllString(strings.TrimPrefix(err.Error(), "toml: "), "")
	if lines := strings.Split(string(text), "\n"); line <= len(lines) {
		cause += syntaxHint(lines[line-1])
	}
	return nil, &Mistake{Line: line, Message: "not valid TOML: " + cause}
}

var unquotedText = regexp.MustCompile(`^[^="']*=\s*[^\s"'\[{]`)

func syntaxHint(line string) string {
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		return "; replace the curly quotes with straight ones"
	case strings.Contains(line, "\u00a0"):
		return "; replace the no-break space with a plain one"
	case strings.Contains(line, `\`):
		return "; put text that has a backslash in 'single quotes'"
	case unquotedText.MatchString(line):
		return `; in TOML only numbers, true and false go without "quotes"`
	}
	return ""
}

// lineIndex finds the line on which each key first appears.
type lineIndex struct {
	newlines []uint32
	lines    map[string]int
}

// keyLines indexes a document that is known to be valid TOML.
func keyLines(text []byte) map[string]int {
	x := lineIndex{lines: map[string]int{}}
	for offset, b := range text {
		if b == '\n' {
			x.newlines = append(x.newlines, uint32(offset))
		}
	}

	var parser unstable.Parser
	parser.Reset(text)
	table, lengths := "", map[string]int{}
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			table = x.addKey("", node)
		case unstable.ArrayTable:
			list := x.addKey("", node)
			table = elementPath(list, lengths[list])
			lengths[list]++
			x.add(table, node.Child())
		case unstable.KeyValue:
			x.addValue(x.addKey(table, node), node.Value())
		}
	}
	return x.lines
}

func (x lineIndex) add(path string, node *unstable.Node) {
	if x.lines[path] == 0 && node.Raw.Length > 0 {
		before, _ := slices.BinarySearch(x.newlines, node.Raw.Offset)
		x.lines[path] = before + 1
	}
}

// addKey adds each part of a dotted key, and returns the whole path.
func (x lineIndex) addKey(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		path = memberPath(path, string(parts.Node().Data))
		x.add(path, parts.Node())
	}
	return path
}

func (x lineIndex) addValue(path string, node *unstable.Node) {
	x.add(path, node)
	for i, children := 0, node.Children(); children.Next(); i++ {
		if child := children.Node(); node.Kind == unstable.InlineTable {
			x.addValue(x.addKey(path, child), child.Value())
		} else {
			x.addValue(elementPath(path, i), child)
		}
	}
}
