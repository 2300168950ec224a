package bench

import (
	"fmt"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
)

// BenchmarkLargeInputs sets each large input against a small one of its kind.
// Dry runs plan, judge and record, and can be repeated.
func BenchmarkLargeInputs(b *testing.B) {
	const rehearsed = `"status":"dry_run"`
	r := rig.Start(b, defaults(250))

	change := func(steps int) side {
		var stops []string
		for _, vmid := range idleGuests(steps) {
			stops = append(stops, fmt.Sprintf(`{"tool": "stop_guest", "arguments": {"vmid": %d}}`, vmid))
		}
		return callers(b, 1, stateless, "submit_change", `{"dry_run": true, "steps": [`+strings.Join(stops, ",")+`]}`, rehearsed, r.URL)
	}
	compare(b, "Planning a change of 100 steps against one of 1: latency", "≤ 100×", change(100), change(1))

	// Each script differs from the last, so that no decision is remembered.
	script := func(size int) side {
		var lines strings.Builder
		for i := 0; lines.Len() < size; i++ {
			fmt.Fprintf(&lines, "grep -c error /var/log/nginx/site-%d.log\n", i)
		}
		c := dial(b, r.URL, stateless)
		return side{func() error {
			return c.call("ssh_exec", fmt.Sprintf(`{"host": "web1", "dry_run": true, "command": %q}`, fmt.Sprint(&lines, "ls /tmp/", c.calls)), rehearsed)
		}}
	}
	compare(b, "Judging a script of 64 KB against one of 640 bytes: latency", "≤ 100×", script(64_000), script(640))

	// One rule reads the clock, so that no decision is remembered for long.
	o := defaults(250)
	o.Rules = "deny contains \"never\" if input.now == \"\"\n"
	for i := range 500 {
		o.Rules += fmt.Sprintf("deny contains \"rule-%[1]d\" if {\n\t\"team-%[1]d\" in input.target.tags\n\tnot \"team-%[1]d\" in input.agent.groups\n}\n", i)
	}
	guests := func(url string) side {
		c := dial(b, url, stateless)
		return side{func() error { return c.call("get_guest", fmt.Sprintf(`{"vmid": %d}`, 100+c.calls%250), done) }}
	}
	compare(b, "`get_guest` of 250 guests in turn, with 500 more rules against none: latency", "", guests(rig.Start(b, o).URL), guests(r.URL))
}
