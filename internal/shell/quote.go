// Package shell quotes and parses shell commands. It knows syntax only: what a
// program does with its arguments is policy's knowledge.
//
// The shell that runs a command may be bash, dash or zsh, each with its default
// options. A word is literal only if all three leave it alone.
package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	bareProgram  = regexp.MustCompile(`^[\w./][\w./+-]*$`)
	bareArgument = regexp.MustCompile(`^[\w./+@%:,-][\w./+@%:,=-]*$`)
)

// reserved holds the words that bash or zsh parse specially at the start of a
// command, besides those of [syntax.IsKeyword].
var reserved = []string{
	"declare", "elif", "end", "export", "float", "foreach", "integer", "let", "local",
	"nameref", "nocorrect", "readonly", "repeat", "typeset",
}

// Quote returns the command that a POSIX shell reads as exactly argv. No
// program can be given a NUL byte, so the caller must refuse those.
func Quote(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if !isBare(word, i == 0) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

func isBare(word string, first bool) bool {
	if first {
		return bareProgram.MatchString(word) && !syntax.IsKeyword(word) && !slices.Contains(reserved, word)
	}
	// In a word that looks like an assignment, zsh may expand := as it does a leading =.
	return bareArgument.MatchString(word) && !strings.Contains(word, ":=")
}

// Split returns the words of text if it is one simple, wholly literal command,
// which therefore needs no shell to run.
func Split(text string) (argv []string, ok bool) {
	script := Parse(text)
	if len(script.Commands) != 1 || len(script.Constructs) > 0 {
		return nil, false
	}
	c := script.Commands[0]
	if c.Program == "" || len(c.Globs)+len(c.Expansions)+len(c.Assignments)+len(c.Redirects) > 0 {
		return nil, false
	}
	return append([]string{c.Program}, c.Args...), true
}
