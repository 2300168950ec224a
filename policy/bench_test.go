package policy

import (
	"fmt"
	"strings"
	"testing"
)

// manyRules writes 500 rules. OPA can index two fifths of them.
func manyRules() string {
	var rules strings.Builder
	for i := range 100 {
		fmt.Fprintf(&rules, `
deny contains "vm-%[1]d" if { input.action == "guest.delete"; input.target.vmid == 9%[1]d }
allow contains "pool-%[1]d" if input.target.pool == "pool-%[1]d"
review contains "tag-%[1]d" if { not is_read; "tag-%[1]d" in input.target.tags }
deny contains "name-%[1]d" if startswith(input.target.name, "frozen-%[1]d")
deny contains "group-%[1]d" if { some group in input.agent.groups; lower(group) == "group-%[1]d" }`, i)
	}
	return rules.String()
}

func BenchmarkJudge(b *testing.B) {
	for _, policy := range []struct{ name, rules string }{{"stock", ""}, {"500 rules", manyRules()}} {
		engine := withRules(b, true, policy.rules)
		for _, in := range []Input{step("guest.read", "read"), step("guest.delete", "destructive", "prod"), commandStep("df", "-h", "/var")} {
			b.Run(policy.name+"/"+in.Action+"/new", func(b *testing.B) {
				for b.Loop() {
					in.Change.Steps++
					if _, err := engine.Judge(b.Context(), in); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run(policy.name+"/"+in.Action+"/remembered", func(b *testing.B) {
				for b.Loop() {
					if _, err := engine.Judge(b.Context(), in); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, policy := range []struct{ name, rules string }{{"stock", ""}, {"500 rules", manyRules()}} {
		b.Run(policy.name, func(b *testing.B) {
			options := Options{Stock: true, Dir: folder(b, "a.rego", header+policy.rules)}
			for b.Loop() {
				load(b, options)
			}
		})
	}
}
