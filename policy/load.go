package policy

import (
	"errors"
	"fmt"
	"os"

	stock "interlock/rego"
)

// Options says where a policy comes from.
type Options struct {
	// Dir is a folder of Rego, JSON and YAML files, or empty for none.
	Dir string
	// Stock includes the stock rules.
	Stock bool
	// Bundle is a signed OPA bundle (.tar.gz) that takes the place of Dir.
	Bundle string
	// BundleKeyFile holds the public key, in PEM, that Bundle must be signed with.
	BundleKeyFile string
}

// Load reads a policy, checks it strictly and compiles it. Mistakes in its files
// are reported as [Problems]. Files named *_test.rego are no part of it.
func Load(options Options) (*Engine, error) {
	sources, err := options.read(func(name string) bool { return !isTest(name) })
	if err != nil {
		return nil, err
	}
	program, err := compile(sources)
	if err != nil {
		return nil, err
	}
	if err := program.check(); err != nil {
		return nil, err
	}
	return newEngine(program)
}

// Compile rebuilds an engine from the [Engine.Sources] of another. It skips the
// search for misspelt names, since an old revision may name an action that has
// since been retired.
func Compile(sources Sources) (*Engine, error) {
	program, err := compile(sources)
	if err != nil {
		return nil, err
	}
	return newEngine(program)
}

// WriteStock writes the stock rules and the test fixtures into a new folder, for
// OPA's own tools. Their tests are left out, since they expect no other rules.
func WriteStock(dir string) error {
	sources := Sources{Files: map[string]string{}}
	if err := sources.addFolder(".", stock.Files, func(name string) bool { return !isTest(name) }); err != nil {
		return err
	}
	// Among the files of another version, or a team's own, they would make another policy.
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: name a new folder, outside the policy's own", dir)
	}
	return os.CopyFS(dir, sources.folder())
}

// read gathers the stock rules and the local files that keep accepts.
func (o Options) read(keep func(name string) bool) (Sources, error) {
	sources := Sources{Origin: o.Dir + o.Bundle, Files: map[string]string{}}
	if o.Stock {
		isRule := func(name string) bool { return !isTest(name) && !isFixture(name) }
		if err := sources.addFolder(stockRoot, stock.Files, isRule); err != nil {
			return Sources{}, err
		}
	}
	var err error
	switch {
	case o.Bundle != "" && o.Dir != "":
		err = errors.New("the policy is either a folder or a bundle, not both")
	case (o.Bundle == "") != (o.BundleKeyFile == ""):
		err = errors.New("a policy bundle and the file of its public key go together")
	case o.Bundle != "":
		if err = sources.addBundle(o.Bundle, o.BundleKeyFile, keep); err != nil {
			err = fmt.Errorf("policy bundle %s: %w", o.Bundle, err)
		}
	case o.Dir != "":
		err = sources.addDir(o.Dir, keep)
	}
	return sources, err
}

func (s Sources) addDir(dir string, keep func(name string) bool) error {
	switch info, err := os.Stat(dir); {
	case err != nil:
		return fmt.Errorf("policy folder: %w", err)
	case !info.IsDir():
		return fmt.Errorf("policy folder: %s is not a folder", dir)
	}
	err := s.addFolder(localRoot, os.DirFS(dir), keep)
	if _, named := errors.AsType[Problems](err); err != nil && !named {
		return fmt.Errorf("policy folder %s: %w", dir, err)
	}
	return err
}
