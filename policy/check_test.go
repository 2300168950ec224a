package policy

import (
	"errors"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

func refusal(t *testing.T, options Options) string {
	t.Helper()
	_, err := Load(options)
	if _, ok := errors.AsType[Problems](err); !ok {
		t.Fatalf("got %v, want problems", err)
	}
	return err.Error()
}

func TestMistakes(t *testing.T) {
	const deny = `deny contains "x" if `
	refusesEach(t, false, map[string]string{
		deny + `"db" in input.target.tag`:                              `2: input.target.tag does not exist; did you mean tags?`,
		deny + `not input.agnet.name`:                                  `2: input.agnet does not exist; did you mean agent?`,
		deny + `input.command.parsed.commands[_].prog`:                 `did you mean program?`,
		deny + `input.target.vmid == "101"`:                            `2: a number is never equal to a string`,
		deny + `startwith(input.tool, "a")`:                            `2: there is no function startwith; did you mean startswith?`,
		deny + `{ unused := 1 }`:                                       `2: assigned var unused unused`,
		deny + `{`:                                                     `2: unexpected eof token`,
		deny + `input.action == "guest.destroy"`:                       `2: "guest.destroy" is not an action; did you mean guest.`,
		deny + `"guest.delet" != input.action`:                         `2: "guest.delet" is not an action; did you mean guest.delete?`,
		deny + `not input.action in {"guest.stop", "guest.delet"}`:     `2: "guest.delet" is not an action; did you mean guest.delete?`,
		deny + `{ a := input.action; a == "guest.delet" }`:             `2: "guest.delet" is not an action`,
		deny + `{ some a in ["guest.delet"]; input.action == a }`:      `2: "guest.delet" is not an action`,
		deny + `startswith(input.action, "snapshots.")`:                `2: "snapshots." is not an action`,
		deny + "input.action in risky\nrisky := {\"guest.delet\"}":     `3: "guest.delet" is not an action`,
		deny + "risky[input.action]\nrisky := {\"guest.delet\": true}": `3: "guest.delet" is not an action`,
		deny + `input.risk == "destructiv"`:                            `2: "destructiv" is not a risk; did you mean destructive?`,
		deny + `{ t := input.target; t.kind == "guests" }`:             `2: "guests" is not a kind of target; did you mean guest?`,
		deny + `input.api.method == "delete"`:                          `2: "delete" is not a method; did you mean DELETE?`,
		deny + `input.tool in data.tools`:                              `2: no rule or data file defines data.tools`,
		deny + `http.send({})`:                                         `2: http.send is not available`,
		deny + `time.now_ns() > 0`:                                     `did you mean time.parse_rfc3339_ns(input.now)?`,
		deny + `crypto.x509.parse_and_verify_certificates("")`:         `is not available`,

		"review contains {\"rule\": \"r\", \"message\": input.tool,\n\"aprovals\": 2}":  `3: "aprovals" is not a review term; did you mean approvals?`,
		`review contains r if r := {"rule": "r", "message": "m", "group": ["dba"]}`:     `2: "group" is not a review term; did you mean groups?`,
		`review contains object.union({"rule": "r", "message": "m"}, {"expiry": "1h"})`: `2: "expiry" is not a review term; did you mean expires?`,
		`review contains {"rule": "r", "message": "m", "approvals": "two"}`:             `2: "approvals" must be a whole number of 1 or more, not "two"`,
		`review contains {"rule": "r"}`:                                                 `2: an entry of review needs "message"`,
		`deny contains {"rule": "r", "mesage": "m"}`:                                    `2: an entry of deny has no "mesage"; did you mean message?`,
		`allow contains {"rule": "r", "message": "m", "groups": ["dba"]}`:               `2: "groups" is a review term, and means nothing in allow`,
		`deny contains 42`:       `2: an entry of deny must be a string or an object, not 42`,
		`default allow := false`: `2: allow is a set`,
		`deny[x] if x := "a"`:    `2: deny is a set`,
		`denny contains "x"`:     `2: the set denny has no effect, since no rule uses it; did you mean deny?`,
	})
	refusesEach(t, true, map[string]string{
		deny + `not is_raed`:                                    `2: is_raed is not defined; did you mean is_read?`,
		deny + `data.interlock.comands.harmless`:                `2: no rule or data file defines data.interlock.comands; did you mean commands?`,
		`waive contains "destructiv"`:                           `2: waive names "destructiv", but no review has that name; did you mean destructive?`,
		`waive contains name if some name in ["exec", "acess"]`: `did you mean access?`,
		`waive contains "protected"`:                            `2: "protected" is a deny rule, and cannot be waived`,
		`allow if input.risk == "read"`:                         `2: allow is a set: write allow contains`,
	})
}

func refusesEach(t *testing.T, stock bool, mistakes map[string]string) {
	t.Helper()
	for rules, want := range mistakes {
		t.Run(rules, func(t *testing.T) {
			got := refusal(t, Options{Stock: stock, Dir: folder(t, "a.rego", header+rules)})
			if !strings.HasPrefix(got, "rules/a.rego:") || !strings.Contains(got, want) || strings.Contains(got, "\n") {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestWrongPackage(t *testing.T) {
	for text, want := range map[string]string{
		"package interlok\ndeny contains \"x\"":           "rules/a.rego:1: package interlok has no effect, since no rule of package interlock uses it; did you mean package interlock?",
		"package interlock.mine\ndeny contains \"x\"":     "rules/a.rego:1: package interlock.mine has no effect, since no rule of package interlock uses it; did you mean package interlock?",
		"package interlock.comands\nharmless := true":     "rules/a.rego:1: package interlock.comands has no effect, since no rule of package interlock uses it; did you mean package interlock.commands?",
		"package interlock.commands\ndeny contains \"x\"": "rules/a.rego:2: the set deny has no effect, since no rule uses it; did you mean package interlock?",
	} {
		if got := refusal(t, Options{Stock: true, Dir: folder(t, "a.rego", text)}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoImpureBuiltinCompiles(t *testing.T) {
	for _, builtin := range ast.Builtins {
		if !builtin.Nondeterministic {
			continue
		}
		arguments := strings.TrimSuffix(strings.Repeat("input.tool, ", builtin.Decl.Arity()), ", ")
		got := refusal(t, Options{Dir: folder(t, "a.rego", header+`deny contains "x" if `+builtin.Name+"("+arguments+")")})
		if want := "rules/a.rego:2: " + builtin.Name + " is not available"; !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSoundRulesAreNotMistakes(t *testing.T) {
	load(t, Options{Stock: true, Dir: folder(t,
		"lib/names.rego", "package lib.names\nfor_pool(pool) := concat(\"-\", [\"pool\", pool])",
		"teams.rego", "package interlock.teams\ndeny contains \"teams\" if input.target.type == \"\"",
		"limits.yaml", "limits: {cores: 8}",
		"a.rego", header+`
import data.lib.names
import input.action
review contains names.for_pool(input.target.pool) if startswith(action, "snapshot.")
waive contains "pool-scratch"
deny contains entry if some entry in data.interlock.teams.deny
deny contains "cores" if input.api.params.cores > object.get(data.limits, input.agent.name, data.limits.cores)
deny contains "verb" if split(input.action, ".")[1] == "delete"
deny contains "tag" if { some tag in input.target.tags; tag == "frozen"; input.action != tag_action(tag) }
tag_action(tag) := concat(".", ["guest", tag])
allow contains {"rule": "a", "message": $"Pool {input.target.pool}"} if input.target.ha
`)})
}
