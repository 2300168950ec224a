package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/loader"
)

// problems translates the errors of OPA's loader and compiler.
func (s Sources) problems(err error, modules map[string]*ast.Module) Problems {
	var problems Problems
	if several, ok := errors.AsType[loader.Errors](err); ok {
		for _, err := range several {
			problems = append(problems, s.problems(err, modules)...)
		}
	} else if several, ok := errors.AsType[ast.Errors](err); ok {
		for _, err := range several {
			problems = append(problems, s.problems(err, modules)...)
		}
	} else if one, ok := errors.AsType[*ast.Error](err); ok {
		problem := translate(one, modules)
		problem.Message = localFile.ReplaceAllStringFunc(problem.Message, s.display)
		problems = Problems{s.place(one.Location, problem)}
	} else {
		problems = Problems{s.dataProblem(err.Error())}
	}
	return problems
}

// translate rewords the errors that have a better answer than OPA's, and adds
// the nearest valid name. OPA gives some of those names only in its text.
func translate(err *ast.Error, modules map[string]*ast.Module) Problem {
	if detail, ok := err.Details.(*ast.RefErrInvalidDetail); ok && len(detail.OneOf) > 0 {
		if name, ok := detail.Ref[detail.Pos].Value.(ast.String); ok {
			return Problem{
				Message: fmt.Sprintf("%s does not exist", detail.Ref[:detail.Pos+1]),
				Nearest: nearest(string(name), stringsAmong(detail.OneOf)),
			}
		}
	}
	if name, ok := strings.CutPrefix(err.Message, "undefined function "); ok {
		return undefinedFunction(name, modules)
	}
	if match := unsafeVariable.FindStringSubmatch(err.Message); match != nil {
		return Problem{Message: match[1] + " is not defined", Nearest: nearest(match[1], ruleNamesIn(modules, "input"))}
	}
	if detail, ok := err.Details.(*ast.UnificationErrDetail); ok {
		return Problem{Message: fmt.Sprintf("%s is never equal to %s", withArticle(detail.Left), withArticle(detail.Right))}
	}
	if detail, ok := err.Details.(*ast.ArgErrDetail); ok {
		return Problem{Message: err.Message + ": " + strings.Join(detail.Lines(), ", ")}
	}
	if rule, others, ok := strings.Cut(err.Message, " conflicts with:\n"); ok {
		first, _, _ := strings.Cut(others, "\n") // A rule named like a package conflicts with all that is in it.
		return Problem{Message: rule + " needs another name, since it conflicts with " + strings.TrimSpace(first)}
	}
	return Problem{Message: err.Message}
}

var (
	unsafeVariable = regexp.MustCompile(`^var (\w+) is unsafe$`)
	localFile      = regexp.MustCompile(`\b` + localRoot + `/\S+\.(rego|json|ya?ml)\b`)
)

func withArticle(kind fmt.Stringer) string {
	if name := fmt.Sprint(kind); strings.IndexAny(name, "aeiou") == 0 {
		return "an " + name
	}
	return fmt.Sprint("a ", kind)
}

func undefinedFunction(name string, modules map[string]*ast.Module) Problem {
	switch builtin := ast.BuiltinMap[name]; {
	case builtin == ast.NowNanos:
		return Problem{Message: name + " is not available, since policy has no clock but input.now", Nearest: "time.parse_rfc3339_ns(input.now)"}
	case strings.HasPrefix(name, "data.interlock.fixture.") && modules[stockRoot+"/fixture/fixture.rego"] == nil:
		return Problem{Message: name + " is for tests, so this file's name must end in _test.rego"}
	case builtin != nil:
		return Problem{Message: name + " is not available, since a decision must depend on nothing but the input and the policy's files"}
	}
	var builtins []string
	for _, builtin := range capabilities().Builtins {
		builtins = append(builtins, builtin.Name)
	}
	return Problem{Message: "there is no function " + name, Nearest: nearest(name, ruleNamesIn(modules, builtins...))}
}

// ruleNamesIn returns the names of the modules' rules, after some others.
func ruleNamesIn(modules map[string]*ast.Module, others ...string) []string {
	for _, module := range modules {
		for _, rule := range module.Rules {
			others = append(others, rule.Head.Ref().GroundPrefix().String())
		}
	}
	return others
}

var (
	dataError = regexp.MustCompile(`(?s)^((?:stock|local)/.*?\.(?:json|ya?ml|rego)): (.*)$`)
	yamlLine  = regexp.MustCompile(`line (\d+):`)
)

// dataProblem finds the file and line in the loader's text about a data file.
func (s Sources) dataProblem(text string) Problem {
	match := dataError.FindStringSubmatch(text)
	if match == nil {
		return Problem{Message: text}
	}
	name, problem := match[1], Problem{File: s.display(match[1]), Message: localFile.ReplaceAllStringFunc(match[2], s.display)}
	if line := yamlLine.FindStringSubmatch(problem.Message); line != nil {
		problem.Line, _ = strconv.Atoi(line[1])
	} else if strings.HasSuffix(name, ".json") {
		var document any
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal([]byte(s.Files[name]), &document)); ok {
			problem.Line = 1 + strings.Count(s.Files[name][:syntax.ByteOffset], "\n")
		}
	}
	return problem
}
