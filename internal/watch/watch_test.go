package watch

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// tree is a folder whose app.toml and rules are watched.
type tree struct {
	t       *testing.T
	dir     string
	changed chan struct{}
}

func (tr *tree) at(name string) string { return filepath.Join(tr.dir, name) }

func (tr *tree) check(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *tree) write(name, text string) {
	tr.t.Helper()
	tr.check(os.MkdirAll(filepath.Dir(tr.at(name)), 0o700))
	tr.check(os.WriteFile(tr.at(name), []byte(text), 0o600))
}

func (tr *tree) rename(from, to string) { tr.t.Helper(); tr.check(os.Rename(tr.at(from), tr.at(to))) }

// link makes a link, or swaps it in one step.
func (tr *tree) link(name, target string) {
	tr.t.Helper()
	tr.check(os.Symlink(target, tr.at(".link")))
	tr.rename(".link", name)
}

func (tr *tree) files() Files {
	return Files{Paths: []string{tr.at("app.toml"), tr.at("rules")}, Extensions: []string{".rego"}}
}

func (tr *tree) watch() {
	tr.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- tr.files().Run(ctx, func() { tr.changed <- struct{}{} }) }()
	tr.t.Cleanup(func() { stop(); tr.check(<-done) })
	tr.notices("the start")
}

func (tr *tree) notices(what string) {
	tr.t.Helper()
	select {
	case <-tr.changed:
	case <-time.After(time.Minute):
		tr.t.Fatalf("%s went unnoticed", what)
	}
}

func newTree(t *testing.T) *tree {
	t.Helper()
	t.Parallel()
	return &tree{t: t, dir: t.TempDir(), changed: make(chan struct{}, 100)}
}

func TestEditors(t *testing.T) {
	tr := newTree(t)
	tr.write("app.toml", "1")
	tr.watch()
	for _, text := range []string{"2", "3"} {
		tr.write("app.toml~", text)
		tr.rename("app.toml~", "app.toml")
		tr.notices("a rename over the file")
	}
	tr.write("app.toml", "4")
	tr.notices("a write in place")
}

func TestFoldersComeAndGo(t *testing.T) {
	tr := newTree(t)
	tr.watch()
	tr.write("rules/team/db/a.rego", "1")
	tr.notices("a new folder")
	tr.write("rules/team/db/a.rego", "2")
	tr.notices("a write in a new folder")
	tr.write("next/team/db/a.rego", "3")
	tr.rename("rules", "last")
	tr.rename("next", "rules")
	tr.notices("a swap of folders")
	tr.write("rules/team/db/a.rego", "4")
	tr.notices("a write after a swap")
	tr.check(os.RemoveAll(tr.at("rules/team")))
	tr.notices("a removal")
}

func TestLinksAsKubernetesSwapsThem(t *testing.T) {
	tr := newTree(t)
	tr.write("rules/..1/a.rego", "1")
	tr.link("rules/..data", "..1")
	tr.link("rules/a.rego", "..data/a.rego")
	tr.watch()
	tr.write("rules/..2/a.rego", "2")
	tr.link("rules/..data", "..2")
	tr.notices("a swap of the link")
	tr.write("rules/..2/a.rego", "3")
	tr.notices("a write behind the link")
}

func TestLinksElsewhereAndInLoops(t *testing.T) {
	tr := newTree(t)
	tr.write("srv/releases/1/rules/a.rego", "1")
	tr.write("srv/releases/2/rules/a.rego", "2")
	tr.link("srv/releases/2/rules/self", ".")
	tr.link("srv/current", "../srv/releases/1")
	tr.link("rules", tr.at("srv/current/rules"))
	tr.link("app.toml", "app.toml")
	tr.watch()
	tr.link("srv/current", "releases/2")
	tr.notices("a swap halfway along the path")
}

func TestOtherFilesAreNoChange(t *testing.T) {
	tr := newTree(t)
	tr.write("rules/a.rego", "1")
	before := tr.files().survey().digest().content
	for _, name := range []string{"daemon.log", "rules/a.rego.swp", "rules/.git/b.rego", "rules/.#a.rego"} {
		tr.write(name, "2")
	}
	if tr.files().survey().digest().content != before {
		t.Error("files that do not count changed the digest")
	}
}
