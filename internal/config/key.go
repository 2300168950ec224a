package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// document is what is known of a file while it is being checked.
type document struct {
	dir      string
	lines    map[string]int
	failed   map[string]bool
	mistakes []Mistake
	// secretFiles are those that "file:" has named.
	secretFiles []string
}

// key is a place in the file. One that is not written there has the line of
// the table in which it would go.
type key struct {
	doc  *document
	path string
	line int
	// moot says that an enclosing table or list could not be read.
	moot bool
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func memberPath(table, name string) string {
	if !bareKey.MatchString(name) {
		name = strconv.Quote(name)
	}
	if table == "" {
		return name
	}
	return table + "." + name
}

func elementPath(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func (k key) at(name string) key { return k.child(memberPath(k.path, name)) }

func (k key) index(i int) key { return k.child(elementPath(k.path, i)) }

func (k key) child(path string) key {
	return key{doc: k.doc, path: path, line: cmp.Or(k.doc.lines[path], k.line), moot: k.failed()}
}

func (k key) written() bool { return k.doc.lines[k.path] != 0 }

func (k key) failed() bool { return k.moot || k.doc.failed[k.path] }

// given reports whether the writer gave the key a value, or tried to.
func (k key) given[S ~string](value S) bool { return value != "" || k.failed() }

// fail records a mistake. Only a key's first is kept: the rest follow from it.
func (k key) fail(format string, args ...any) {
	if k.failed() {
		return
	}
	k.doc.failed[k.path] = true
	k.doc.mistakes = append(k.doc.mistakes, Mistake{Line: k.line, Key: k.path, Message: fmt.Sprintf(format, args...)})
}

// namesInOrder returns the names in the table at k as the file orders them.
func (k key) namesInOrder[T any](table map[string]T) []string {
	names := slices.Sorted(maps.Keys(table))
	lines := make(map[string]int, len(names))
	for _, name := range names {
		lines[name] = k.at(name).line
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(lines[a], lines[b]) })
	return names
}
