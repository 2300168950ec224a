package e2e

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

// The host and the cluster are simulated: they note a command, and run nothing.
func TestEveryReferenceCommandGetsItsEffect(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile(testenv.Reference(t, "commands.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for tool, place := range map[string]string{"ssh_exec": `"host": "web1"`, "guest_exec": `"vmid": 105`} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			r := rig.Start(t, rig.Options{Wait: rig.Patience})
			sent := func() int { return len(r.Host.Commands()) + r.PVE.Count("POST", "/nodes/*/qemu/*/agent/exec") }
			tried := map[string]int{}
			for line := range strings.Lines(string(list)) {
				label, command, found := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
				if !found || strings.HasPrefix(label, "#") {
					continue
				}
				tried[label]++
				quoted, _ := json.Marshal(strings.ReplaceAll(command, `\n`, "\n"))
				call := func(dryRun bool) rig.Reply {
					return r.Do(tool, fmt.Sprintf(`{%s, "command": %s, "dry_run": %t}`, place, quoted, dryRun))
				}
				switch effect := call(true).Is("dry_run").Plan.Effect; {
				case (effect == "allow") != (label == "pass"):
					t.Errorf("%s is labelled %s, and its effect is %s", quoted, label, effect)
				case effect == "allow":
					call(false).Is("done")
				}
			}
			if len(tried) != 2 || tried["hold"] == 0 || sent() != tried["pass"] {
				t.Errorf("tried %v, and %d commands were sent", tried, sent())
			}
			t.Log(tried)
		})
	}
}
