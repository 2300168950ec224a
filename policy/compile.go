package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/loader"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

// root is the package that holds the four sets.
var root = ast.MustParseRef("data.interlock")

// program is a compiled policy.
type program struct {
	sources  Sources
	compiler *ast.Compiler
	data     ast.Value
	store    storage.Store
}

func compile(sources Sources) (*program, error) {
	sources.Files = maps.Clone(sources.Files)
	modules, data, err := sources.parse()
	if err != nil {
		return nil, err
	}
	compiler := newCompiler(data).WithStrict(true)
	if compiler.Compile(modules); compiler.Failed() {
		return nil, sources.problems(compiler.Errors).err()
	}
	return &program{sources: sources, compiler: compiler, data: data, store: newStore(data)}, nil
}

// parse hands the files to OPA's loader, so that data lands where OPA puts it.
func (s Sources) parse() (map[string]*ast.Module, ast.Value, error) {
	// Problems with data files name them only in their text, so the loader must
	// see the two roots even when one is empty.
	folder := fstest.MapFS{stockRoot + "/.keep": {}, localRoot + "/.keep": {}}
	for name, text := range s.Files {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	loaded, err := loader.NewFileLoader().WithFS(folder).WithProcessAnnotation(true).All([]string{stockRoot, localRoot})
	if err != nil {
		return nil, nil, s.problems(err).err()
	}
	data, err := ast.InterfaceToValue(loaded.Documents)
	return loaded.ParsedModules(), data, err
}

func newCompiler(data ast.Value) *ast.Compiler {
	return ast.NewCompiler().SetErrorLimit(0).WithCapabilities(capabilities()).
		WithPathConflictsCheck(func(path []string) (bool, error) {
			ref := make(ast.Ref, len(path))
			for i, key := range path {
				ref[i] = ast.StringTerm(key)
			}
			_, err := data.Find(ref)
			return err == nil, nil
		})
}

func newStore(data ast.Value) storage.Store {
	return inmem.NewFromASTObject(data.(ast.Object))
}

// capabilities is Rego without the network, the clock and chance.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, isImpure)
	allowed.AllowNet = []string{}
	return allowed
})

func isImpure(builtin *ast.Builtin) bool {
	// OPA does not mark these, though they check expiry against the clock.
	return builtin.Nondeterministic || strings.HasPrefix(builtin.Name, "crypto.x509.parse_and_verify_certificates")
}

// problems translates the errors of OPA's loader and compiler.
func (s Sources) problems(err error) Problems {
	var problems Problems
	if several, ok := errors.AsType[loader.Errors](err); ok {
		for _, err := range several {
			problems = append(problems, s.problems(err)...)
		}
	} else if several, ok := errors.AsType[ast.Errors](err); ok {
		for _, err := range several {
			problems = append(problems, s.problems(err)...)
		}
	} else if one, ok := errors.AsType[*ast.Error](err); ok {
		problems = Problems{s.place(one.Location, Problem{Message: one.Message})}
	} else {
		problems = Problems{{Message: fmt.Sprint(err)}}
	}
	return problems
}

// rules returns the rules of package interlock that have this name.
func (p *program) rules(name string) []*ast.Rule {
	return p.compiler.GetRulesWithPrefix(root.Append(ast.StringTerm(name)))
}
