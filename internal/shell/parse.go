package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"interlock/policy"
)

const (
	// maxLength is the longest argument that Linux passes to sh -c.
	maxLength = 128 << 10
	// maxDepth bounds nesting, since each level repeats the text inside it.
	maxDepth = 16
)

// Parse returns the structure of text. It never fails: a script that is too
// long, too deep or not valid has only Unparsed set.
func Parse(text string) policy.Script {
	r := reader{text: text, script: emptyScript()}
	if err := r.read(); err != nil {
		r.script = emptyScript()
		r.script.Unparsed = err.Error()
	}
	return r.script
}

func emptyScript() policy.Script {
	return policy.Script{Commands: []policy.SimpleCommand{}, Constructs: []string{}}
}

// checkText refuses what the parser and real shells read differently. The
// parser drops NUL and CR, and continues a comment's line where a shell does not.
func checkText(text string) error {
	if len(text) > maxLength {
		return fmt.Errorf("it is longer than %d KiB", maxLength>>10)
	}
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8")
	}
	for _, r := range text {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return fmt.Errorf("it holds the control character %q", r)
		}
	}
	for line := range strings.Lines(text) {
		before, continued := strings.CutSuffix(line, "\\\n")
		if continued && (strings.TrimRight(before, " \t") == before || strings.Contains(before, "#")) {
			return errors.New("it continues a line inside a word or after a #")
		}
	}
	return nil
}

// reader flattens a syntax tree into a script.
type reader struct {
	text   string
	script policy.Script
	err    error
}

func (r *reader) read() error {
	if err := checkText(r.text); err != nil {
		return err
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(r.text), "")
	if err != nil {
		return err
	}
	r.descend(file, 0)
	return r.err
}

// descend reads the outermost statements below parent.
func (r *reader) descend(parent syntax.Node, depth int) {
	syntax.Walk(parent, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.statement(node, "", depth)
			return false
		case *syntax.Comment:
			r.comment(node)
		}
		return true
	})
}

// comment refuses a comment that starts within a word, where a shell sees none.
func (r *reader) comment(c *syntax.Comment) {
	if at := c.Hash.Offset(); at > 0 && strings.IndexByte(" \t\n;", r.text[at-1]) < 0 {
		r.err = fmt.Errorf("%s: it has a # that shells read differently", c.Hash)
	}
}

func (r *reader) statement(stmt *syntax.Stmt, after string, depth int) {
	if depth > maxDepth {
		r.err = fmt.Errorf("it is nested more than %d deep", maxDepth)
		return
	}
	for i := range stmt.Comments {
		r.comment(&stmt.Comments[i])
	}
	if stmt.Background || stmt.Coprocess || stmt.Disown {
		r.construct("a background job")
	}
	if stmt.Negated {
		r.construct("a negation")
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
		r.simple(&syntax.CallExpr{}, stmt.Redirs, after)
	case *syntax.CallExpr:
		r.simple(cmd, stmt.Redirs, after)
		r.descend(cmd, depth+1)
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.PipeAll {
			r.construct("the operator |&")
		}
		r.statement(cmd.X, after, depth)
		r.statement(cmd.Y, strings.Replace(cmd.Op.String(), "|&", "|", 1), depth)
	default:
		r.construct(describe(cmd))
		if len(stmt.Redirs) > 0 {
			r.simple(&syntax.CallExpr{}, stmt.Redirs, after)
		}
		r.descend(cmd, depth+1)
	}
	for _, redirect := range stmt.Redirs {
		r.descend(redirect, depth+1)
	}
}

func (r *reader) construct(name string) {
	if !slices.Contains(r.script.Constructs, name) {
		r.script.Constructs = append(r.script.Constructs, name)
	}
}

func (r *reader) simple(call *syntax.CallExpr, redirects []*syntax.Redirect, after string) {
	c := policy.SimpleCommand{
		After: after, Args: []string{}, Globs: []string{}, Expansions: []string{},
		Assignments: []string{}, Redirects: []policy.Redirect{},
	}
	for _, assign := range call.Assigns {
		if assign.Value == nil || assign.Index != nil || assign.Append {
			c.Assignments = append(c.Assignments, r.source(assign))
		} else {
			c.Assignments = append(c.Assignments, assign.Name.Value+"="+r.word(&c, assign.Value))
		}
	}
	for i, word := range call.Args {
		if value := r.word(&c, word); i == 0 {
			c.Program = value
		} else {
			c.Args = append(c.Args, value)
		}
	}
	for _, redirect := range redirects {
		operator := redirect.Op.String()
		if redirect.N != nil {
			operator = redirect.N.Value + operator
		}
		c.Redirects = append(c.Redirects, policy.Redirect{Operator: operator, Target: r.word(&c, redirect.Word)})
	}
	r.script.Commands = append(r.script.Commands, c)
}

// word returns the value of a word, and notes in c if it is not literal.
func (r *reader) word(c *policy.SimpleCommand, word *syntax.Word) string {
	value, kind := unquote(r.source(word))
	switch kind {
	case glob:
		c.Globs = append(c.Globs, value)
	case expanded:
		c.Expansions = append(c.Expansions, value)
	case literal:
	}
	return value
}

// source returns the text of a node. Inside backquotes the parser's offsets
// are approximate, and may split a character or pass the end.
func (r *reader) source(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(r.text)))
	return strings.ToValidUTF8(r.text[min(node.Pos().Offset(), end):end], "\uFFFD")
}

func describe(cmd syntax.Command) string {
	switch cmd := cmd.(type) {
	case *syntax.IfClause, *syntax.CaseClause, *syntax.TestClause:
		return "a conditional"
	case *syntax.ForClause, *syntax.WhileClause:
		return "a loop"
	case *syntax.Subshell:
		return "a subshell"
	case *syntax.Block:
		return "a { } group"
	case *syntax.FuncDecl:
		return "a function definition"
	case *syntax.ArithmCmd, *syntax.LetClause:
		return "arithmetic"
	case *syntax.DeclClause:
		return "the keyword " + cmd.Variant.Value
	case *syntax.TimeClause:
		return "the keyword time"
	default:
		return "a compound command"
	}
}
