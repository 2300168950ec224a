package policy

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestDataLoadsAsInOPA(t *testing.T) {
	engine := load(t, Options{Dir: folder(t,
		"top.json", `{"one": "a"}`, "teams/web/any.yaml", "two: b", "teams/web/other.yml", "three: c", "notes.txt", "{",
		"a.rego", header+`allow contains concat("", [data.one, data.teams.web.two, data.teams.web.three])`,
	)})
	if got := judge(t, engine, Input{}); got.Rules[0].Rule != "abc" {
		t.Errorf("got %+v", got)
	}
}

func TestBadFiles(t *testing.T) {
	for want, files := range map[string][]string{
		"rules/a.json:2: ":                      {"a.json", "{\n\"a\": ,}"},
		"rules/a.yaml:2: ":                      {"a.yaml", "a: 1\nb: : :\n"},
		"rules/b.json: ":                        {"a.json", `{"a": 1}`, "b.json", `{"a": 2}`},
		"rules/list.json: ":                     {"list.json", `[1]`},
		"rules/a.rego:2: the text is not UTF-8": {"a.rego", header + "# caf\xe9"},
		"rules/a.rego:2: conflicting rule":      {"a.rego", header + `deny contains "x"`, "interlock/data.json", `{"deny": []}`},
	} {
		if got := refusal(t, Options{Dir: folder(t, files...)}); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnreadableFileIsNotSkipped(t *testing.T) {
	dir := folder(t, "a.rego", header)
	if err := os.Symlink("absent.rego", dir+"/b.rego"); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "b.rego") {
		t.Errorf("got %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	dir := folder(t, "a.rego", header)
	for want, options := range map[string]Options{
		"no such file":    {Dir: "absent"},
		"is not a folder": {Dir: dir + "/a.rego"},
		"not both":        {Dir: dir, Bundle: "b.tar.gz", BundleKeyFile: "key.pem"},
		"go together":     {Bundle: "b.tar.gz"},
	} {
		if _, err := Load(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
}

func TestRevisionFollowsTheRulesAlone(t *testing.T) {
	const rules, data = header + "allow contains data.name\n", "{\n\"name\": \"a\"}"
	revision := func(files ...string) string { return load(t, Options{Dir: folder(t, files...)}).Revision() }
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rules)
	if err != nil {
		t.Fatal(err)
	}
	want := revision("a.rego", rules, "d.json", data)
	for name, got := range map[string]string{
		"BOM and CRLF":           revision("a.rego", windows(rules), "d.json", windows(data)),
		"UTF-16":                 revision("a.rego", wide, "d.json", data),
		"tests and hidden files": revision("a.rego", rules, "d.json", data, "a_test.rego", "{", ".#a.rego", "{", ".git/x.json", "{"),
	} {
		if got != want {
			t.Errorf("%s changed the revision", name)
		}
	}
	if revision("a.rego", rules, "d.json", `{"name": "b"}`) == want {
		t.Error("other data has the same revision")
	}
}

// Kubernetes mounts a ConfigMap as links into a hidden folder.
func TestLinksAreFollowed(t *testing.T) {
	dir := folder(t, "..data/a.rego", header+`deny contains "a"`, "..data/more/b.rego", header+`deny contains "b"`)
	for _, name := range []string{"a.rego", "more"} {
		if err := os.Symlink("..data/"+name, dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]Rule{{"a", "a"}, {"b", "b"}}, judge(t, load(t, Options{Dir: dir}), Input{}).Rules); diff != "" {
		t.Error(diff)
	}
}

func TestStoredSourcesGiveTheSameEngine(t *testing.T) {
	first := load(t, Options{Stock: true, Dir: folder(t, "a.rego", header+"review contains data.name", "d.yaml", "name: mine")})
	var sources Sources
	if err := json.Unmarshal(must(json.Marshal(first.Sources())), &sources); err != nil {
		t.Fatal(err)
	}
	second, err := Compile(sources)
	if err != nil {
		t.Fatal(err)
	}
	in := commandStep("reboot")
	if diff := cmp.Diff(must(first.Explain(t.Context(), in)), must(second.Explain(t.Context(), in))); diff != "" {
		t.Error(diff)
	}
}

func TestUsersMayAnnotateThePackage(t *testing.T) {
	load(t, Options{Stock: true, Dir: folder(t, "ours.rego", "# METADATA\n# title: Our rules\npackage interlock\n\ndeny contains \"no\" if input.target.vmid == 1\n")})
}

func TestWrittenStockRulesStandInForTheBuiltInOnes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "stock")
	if err := WriteStock(dir); err != nil {
		t.Fatal(err)
	}
	if err := WriteStock(dir); err == nil {
		t.Error("it wrote into a folder that holds files")
	}
	written := Sources{Files: map[string]string{localRoot + "/a_test.rego": `package interlock_test
import data.interlock.fixture
test_df if fixture.decide(fixture.command(["df", "-h"], {})).effect == "allow"`}}
	if err := written.addFolder(stockRoot, os.DirFS(dir), func(string) bool { return true }); err != nil {
		t.Fatal(err)
	}
	if report, err := written.test(t.Context()); err != nil || len(report.Results) != 1 || report.Failed() > 0 {
		t.Errorf("got %+v and %v, want the one test to pass", report, err)
	}
}
