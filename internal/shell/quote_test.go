package shell_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"interlock/internal/shell"
	"interlock/internal/testenv"
)

// printWords is a command that prints each of its arguments and a NUL.
const printWords = `printf '%s\0' `

var splitAtNUL = cmpopts.AcyclicTransformer("words", func(s string) []string { return strings.Split(s, "\x00") })

// realShells returns sh, and those of the other login shells that are installed.
func realShells(tb testing.TB) []string {
	tb.Helper()
	shells := []string{testenv.Program(tb, "sh")}
	for _, name := range []string{"bash", "zsh"} {
		if path, err := exec.LookPath(name); err == nil {
			shells = append(shells, path)
		}
	}
	return shells
}

// expectWords runs a script of printWords in each shell, with no programs on its
// path and a file for globs to find.
func expectWords(t *testing.T, shells []string, script string, want []string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range shells {
		cmd := exec.CommandContext(t.Context(), path, "-c", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir, "HOME=" + dir, "LC_ALL=C.UTF-8"}
		got, err := cmd.CombinedOutput()
		if diff := cmp.Diff(strings.Join(want, "\x00")+"\x00", string(got), splitAtNUL); err != nil || diff != "" {
			t.Errorf("%s -c %.200q: %v (-want +got):\n%s", path, script, err, diff)
		}
	}
}

func FuzzQuote(f *testing.F) {
	shells := realShells(f)
	for _, seed := range []string{
		"", "a b", "it's", `"\`, "$HOME", "`x`", "*", "~", "=ls", "a=~", "a=b:=c", "{a,b}", "#", "!", "\n", "\\\n",
		"\r\n", "\xff\x01", "é", "%1", "if", "export",
	} {
		f.Add(seed, "x"+seed)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+second, "\x00") {
			t.Skip()
		}
		argv := []string{first, second}
		text := shell.Quote(argv)
		expectWords(t, shells, printWords+text, argv)

		got, ok := shell.Split(text)
		isPlain := first != "" && !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || unicode.IsControl(r) })
		if (ok || isPlain) && !slices.Equal(got, argv) {
			t.Errorf("Split(%q) = %q, want %q", text, got, argv)
		}
	})
}

func TestQuote(t *testing.T) {
	for want, argv := range map[string][]string{
		"ls -l --sort=size /var/log": {"ls", "-l", "--sort=size", "/var/log"},
		`echo '' 'it'\''s' '=ls'`:    {"echo", "", "it's", "=ls"},
		"'A=b' A=b":                  {"A=b", "A=b"},
		"'time' time":                {"time", "time"},
		"'repeat' 2":                 {"repeat", "2"},
	} {
		if got := shell.Quote(argv); got != want {
			t.Errorf("Quote(%q) = %s, want %s", argv, got, want)
		}
	}
}

// Whatever Split calls literal, every shell must read as the same words.
func FuzzSplit(f *testing.F) {
	shells := realShells(f)
	for _, seed := range []string{
		`a 'b c' "d\"e" f\ g`, `"a$" b$ "$|"`, "a \\\n b", "a #b", "a#b", `""#b`, "{} [ ]", "^a a~ a=b", `"\a\$"`,
		"a;", "\"a \\\nb\"", "'a \\\nb'", `\\`, "a!", `a\ #b`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, words string) {
		// With no slash and an empty PATH, a word that was misjudged can reach nothing.
		script := printWords + "first " + strings.ReplaceAll(words, "/", "")
		if argv, ok := shell.Split(script); ok {
			expectWords(t, shells, script, argv[2:])
		}
	})
}

// Mutated bytes rarely make shell syntax, so this strings its pieces together.
func TestSplitAgreesWithRealShells(t *testing.T) {
	pieces := []string{
		"a", "b", "1", "é", " ", " ", "\t", "\n", `\`, " \\\n", "'", `"`, "''", `""`, "$", "#", "!", "^", "~", "=", ":",
		"%", "@", "+", "-", ",", "{", "}", "[", "]", "(", ")", "*", ";", "|", "`",
	}
	shells, random := realShells(t), rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var scripts, want []string
		for len(scripts) < 1000 {
			script := printWords + "first "
			for range 1 + random.IntN(8) {
				script += pieces[random.IntN(len(pieces))]
			}
			if argv, ok := shell.Split(script); ok {
				scripts, want = append(scripts, script), append(want, argv[2:]...)
			}
		}
		expectWords(t, shells, strings.Join(scripts, "\n\n"), want)
	}
}

func TestSplit(t *testing.T) {
	got, ok := shell.Split(`  grep -e 'a b' "c\"" d\ e ''  # why`)
	if want := []string{"grep", "-e", "a b", `c"`, "d e", ""}; !ok || !slices.Equal(got, want) {
		t.Errorf("got %q, %t; want %q", got, ok, want)
	}
	for _, text := range []string{
		"", "a; b", "a | b", "a &", "! a", "(a)", "A=b a", "a >b", "a $b", "a *", "a [b]", "a ~", "a b=~", "a =b",
		"a {b,c}", "a $=b", `a "$^b"`, "a $[1]", "a $'b'", `a $"b"`, "a 'b", "a\r", "a\x00", "a \xff", `a \`, "export a",
	} {
		if argv, ok := shell.Split(text); ok {
			t.Errorf("Split(%q) = %q, want it refused", text, argv)
		}
	}
}
