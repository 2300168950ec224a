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
		problems = Problems{s.place(one.Location, translate(one, modules))}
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
		return Problem{Message: fmt.Sprintf("a %s is never equal to a %s", detail.Left, detail.Right)}
	}
	if detail, ok := err.Details.(*ast.ArgErrDetail); ok {
		return Problem{Message: err.Message + ": " + strings.Join(detail.Lines(), ", ")}
	}
	return Problem{Message: err.Message}
}

var unsafeVariable = regexp.MustCompile(`^var (\w+) is unsafe$`)

func undefinedFunction(name string, modules map[string]*ast.Module) Problem {
	switch builtin := ast.BuiltinMap[name]; {
	case builtin == ast.NowNanos:
		return Problem{Message: name + " is not available, since policy has no clock but input.now", Nearest: "time.parse_rfc3339_ns(input.now)"}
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
	name, problem := match[1], Problem{File: s.display(match[1]), Message: match[2]}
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
