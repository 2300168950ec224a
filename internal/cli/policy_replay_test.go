package cli

import (
	"strings"
	"testing"

	"interlock/policy"
)

func TestBundleKeySkipsOnlyAFolderBesideABundle(t *testing.T) {
	f := replayFlags{options: func(path string) policy.Options { return policy.Options{Bundle: path, BundleKeyFile: "key"} }}
	folder, bundle := t.TempDir(), "rules.tar.gz"
	for pair, verified := range map[[2]string]bool{{folder, bundle}: false, {bundle, folder}: true, {folder, folder}: true, {folder, ""}: true} {
		if got := f.beside(pair[0], pair[1]); (got.BundleKeyFile != "") != verified {
			t.Errorf("%q is loaded with %+v", pair, got)
		}
	}
}

func TestReplayRefusesAnEmptyExport(t *testing.T) {
	cmd := policyReplayCommand()
	cmd.SetArgs([]string{t.TempDir(), "--stock=false", "--from", "-"})
	cmd.SetIn(strings.NewReader(""))
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "is empty") {
		t.Errorf("got %v", err)
	}
}
