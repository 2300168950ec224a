package doctor

import (
	"slices"
	"strings"
	"testing"

	"interlock/internal/config"
)

func TestValidSetUpThatCanDoNothingGetsWarnings(t *testing.T) {
	cfg := config.Default()
	cfg.Policy.Stock = false
	found := slices.Concat(examineConfig("config.toml", cfg), examinePolicy(cfg))
	for _, want := range []string{"no agent", "no cluster and no SSH host", "no person", "no rules"} {
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Verdict == Warn && strings.Contains(f.Text, want) && f.Fix != "" }) {
			t.Errorf("no warning says %q: %v", want, found)
		}
	}
}
