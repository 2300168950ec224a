package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/loader"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The two folders of [Sources.Files]. Each is a root of the data document.
const (
	stockRoot = "stock"
	localRoot = "local"
)

// Sources is the whole text of a policy. Kept beside a decision, it lets
// [Compile] rebuild the engine that made it.
type Sources struct {
	// Origin is the folder or bundle that the local files came from. It serves
	// only to name them in messages.
	Origin string `json:"origin,omitzero"`
	// Files maps a path below stock/ or local/ to its text.
	Files map[string]string `json:"files"`
}

// Revision is a hash of the files' paths and text.
func (s Sources) Revision() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(hash, "%d:%s%d:%s", len(name), name, len(s.Files[name]), s.Files[name])
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// display gives a file the name by which its author knows it.
func (s Sources) display(name string) string {
	if rest, ok := strings.CutPrefix(name, localRoot+"/"); ok {
		return filepath.Join(s.Origin, filepath.FromSlash(rest))
	}
	return name
}

// addFolder adds the Rego and data files of a folder that keep accepts. Hidden
// entries are left out: editors, Git and Kubernetes keep their own copies there.
func (s Sources) addFolder(root string, folder fs.FS, keep func(name string) bool) error {
	names, err := loader.FilteredPathsFS(visible{folder}, []string{"."}, nil)
	if err != nil {
		return err
	}
	for _, name := range names {
		name = filepath.ToSlash(name)
		if path.Ext(name) != ".rego" && !isData(name) || !keep(name) {
			continue
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		if err := s.add(path.Join(root, name), content); err != nil {
			return err
		}
	}
	return nil
}

// add adds one file, without the byte order mark and line ends of Windows.
func (s Sources) add(name string, content []byte) error {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return Problems{{File: s.display(name), Message: err.Error()}}
	}
	for i, line := range bytes.Split(content, []byte("\n")) {
		if !utf8.Valid(line) {
			return Problems{{File: s.display(name), Line: i + 1, Message: "the text is not UTF-8"}}
		}
	}
	s.Files[name] = strings.ReplaceAll(string(content), "\r\n", "\n")
	return nil
}

// visible lists a folder without its hidden entries.
type visible struct{ fs.FS }

func (v visible) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(v.FS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") }), err
}

func isData(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name))
}

func isTest(name string) bool  { return strings.HasSuffix(name, "_test.rego") }
func isLocal(name string) bool { return strings.HasPrefix(name, localRoot+"/") }

// isFixture picks the stock files that build inputs for tests.
func isFixture(name string) bool { return strings.HasPrefix(name, "fixture/") }
