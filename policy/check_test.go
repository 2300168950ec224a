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

func TestMistakesBehindHelpers(t *testing.T) {
	const deny, slip = "\ndeny contains \"x\" if ", `"guest.delet" is not an action; did you mean guest.delete?`
	const entry = "entry(name) := {\"rule\": name, \"message\": \"m\"}\nreview contains entry(\"a\")\n"
	refusesEach(t, false, map[string]string{
		`has(t, tag) if tag in t.tag` + deny + `has(input.target, "db")`:                                               `2: input.target.tag does not exist; did you mean tags?`,
		deny + `"db" in object.get(input.target, "tag", [])`:                                                           `3: input.target.tag does not exist; did you mean tags?`,
		deny + `"db" in object.get(input, ["target", "tag"], [])`:                                                      `3: input.target.tag does not exist; did you mean tags?`,
		deny + `{ every c in input.command.parsed.commands { c.prog == "ls" } }`:                                       `3: input.command.parsed.commands[_].prog does not exist; did you mean program?`,
		`is(action) if input.action == action` + deny + `is("guest.delet")`:                                            `3: ` + slip,
		`risky(action) if action in {"guest.delet"}` + deny + `risky(input.action)`:                                    `2: ` + slip,
		`risky("guest.delet")` + deny + `risky(input.action)`:                                                          `2: ` + slip,
		`risky contains "guest.delet"` + deny + `input.action in risky`:                                                `2: ` + slip,
		`risky := {"guest.delet"} | {"guest.stop"}` + deny + `input.action in risky`:                                   `2: ` + slip,
		`acl := {"bot": ["guest.delet"]}` + deny + `input.action in acl[input.agent.name]`:                             `2: ` + slip,
		`rows := [{"a": "guest.delet"}]` + deny + `{ some r in rows; r.a == input.action }`:                            `2: ` + slip,
		`risky := {"delete_guest"}` + deny + `input.action in risky`:                                                   `2: "delete_guest" is not an action`,
		`risky := {"guest.*"}` + deny + `input.action in risky`:                                                        `2: "guest.*" is not an action`,
		"two(n) := {\"rule\": n, \"message\": n, \"aprovals\": 2}\nreview contains two(\"a\")":                         `2: "aprovals" is not a review term; did you mean approvals?`,
		"mine contains {\"rule\": \"r\", \"message\": \"m\", \"group\": [\"a\"]}\nreview contains r if some r in mine": `2: "group" is not a review term; did you mean groups?`,
		entry + `waive contains "b"`:                                                                                   `4: waive names "b", but no review has that name; did you mean a?`,
		"review contains sprintf(\"pool-%s\", [input.target.pool])\nwaive contains \"prod\"":                           `3: waive names "prod", but no review has that name`,
		`violation contains sprintf("no %s", [input.tool])`:                                                            `2: the set violation has no effect`,
		deny + `data.interlock.fixture.step("guest.stop", {})`:                                                         `3: data.interlock.fixture.step is for tests`,
	})
}

func TestHelpersAndPlaceholdersAreNotMistakes(t *testing.T) {
	const review = "\nreview contains {\"rule\": \"r\", \"message\": \"m\", "
	for _, rules := range []string{
		"default owners := []\nowners := [\"dba\"] if input.target.ha" + review + `"groups": owners} if count(owners) > 0`,
		`needed := 2 if { input.target.ha } else := 0` + review + `"approvals": needed} if needed > 0`,
		`setting(key) := 2 if { key == "approvals" } else := "1h"` + review + `"approvals": setting("approvals")}`,
		"quorum := {\"guest.stop\": 2, \"default\": 1}" + review + `"approvals": n} if { not quorum[input.action]; n := quorum["default"] }`,
		"default problem := \"\"\nproblem := \"No reason.\" if input.reason == \"\"\ndeny contains problem if problem != \"\"",
		"acl := [\"*\"]\nallow contains \"a\" if input.action in acl\nallow contains \"a\" if \"*\" in acl",
		"acl := [\"snapshot.*\"]\nallow contains \"a\" if input.action in acl\nallow contains \"a\" if { some p in acl; glob.match(p, [], input.action) }",
		"is(\"action\", v) if input.action == v\nis(\"pool\", v) if input.target.pool == v\ndeny contains \"a\" if is(\"pool\", \"scratch\")",
		"has(x, v) if v in x.tags\nhas(x, v) if v in x.groups\ndeny contains \"a\" if { has(input.target, \"db\"); has(input.agent, \"dev\") }",
		"rows := [{\"of\": \"pool\", \"is\": \"web\"}, {\"of\": \"action\", \"is\": \"guest.stop\"}]\n" +
			`deny contains "a" if { some r in rows; r.of == "action"; r.is == input.action }`,
		"review contains $\"pool-{input.target.pool}\"\nwaive contains \"pool-web\"",
		"review contains input.target.pool\nwaive contains \"web\"",
		`deny contains "a" if object.get(input, ["api", "params", "cores"], 0) > 8`,
		"fits(p, a) if p == a\nfits(p, a) if glob.match(p, [], a)\nallow contains \"a\" if fits(\"snapshot.*\", input.action)",
		"banned := {\"guest.stop\", \"exec\"}\ndeny contains \"a\" if input.action in banned\ndeny contains \"a\" if input.risk in banned",
		`lower_tags contains lower(tag) if some tag in input.target.tags`,
	} {
		t.Run(rules, func(t *testing.T) { withRules(t, false, rules) })
	}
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
		"lib/more_names.rego", "package lib.names\nspare contains \"x\"",
		"lib/clock.rego", "package lib.clock\nweekday := time.weekday(time.parse_rfc3339_ns(input.now))",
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
