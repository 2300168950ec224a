package policy

import (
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
	if err := sources.checkSets(modules); err != nil {
		return nil, err
	}
	compiler := newCompiler(data).WithStrict(true).WithSchemas(schemas())
	if compiler.Compile(modules); compiler.Failed() {
		return nil, sources.problems(compiler.Errors, modules).err()
	}
	return &program{sources: sources, compiler: compiler, data: data, store: newStore(data)}, nil
}

// parse hands the files to OPA's loader, so that data lands where OPA puts it.
func (s Sources) parse() (map[string]*ast.Module, ast.Value, error) {
	folder := s.folder()
	// The loader must find both roots, even if one is empty.
	maps.Copy(folder, fstest.MapFS{stockRoot + "/.keep": {}, localRoot + "/.keep": {}})
	loaded, err := loader.NewFileLoader().WithFS(folder).WithProcessAnnotation(true).All([]string{stockRoot, localRoot})
	if err != nil {
		return nil, nil, s.problems(err, nil).err()
	}
	data, err := ast.InterfaceToValue(loaded.Documents)
	return loaded.ParsedModules(), data, err
}

func (s Sources) folder() fstest.MapFS {
	folder := fstest.MapFS{}
	for name, text := range s.Files {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder
}

// checkSets makes sure that the four sets are sets. Most Rego elsewhere makes
// allow a boolean, which the compiler would only call a conflict.
func (s Sources) checkSets(modules map[string]*ast.Module) error {
	var problems Problems
	for name, module := range modules {
		for _, rule := range module.Rules {
			path := module.Package.Path.Extend(rule.Head.Ref())
			for _, set := range sets {
				switch {
				case !path.HasPrefix(root.Append(ast.StringTerm(set))):
				case isTest(name):
					problems = append(problems, s.place(rule.Location, Problem{Message: "a test file adds to " + set + ", but test files are no part of the policy"}))
				case rule.Head.RuleKind() != ast.MultiValue || len(path) > len(root)+1:
					problems = append(problems, s.place(rule.Location, Problem{Message: fmt.Sprintf(`%s is a set: write %[1]s contains "name" if { ... }`, set)}))
				}
			}
		}
	}
	return problems.err()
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

// rules returns the rules of package interlock that have this name.
func (p *program) rules(name string) []*ast.Rule {
	return p.compiler.GetRulesWithPrefix(root.Append(ast.StringTerm(name)))
}
