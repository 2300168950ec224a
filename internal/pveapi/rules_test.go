package pveapi

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"interlock/internal/plan"
)

func shapes() map[string]bool {
	known := map[string]bool{}
	for _, e := range Endpoints() {
		known[e.shape()] = true
	}
	return known
}

func TestEveryEndpointIsClassedOnce(t *testing.T) {
	known, times := shapes(), map[string]int{}
	for _, r := range allRules() {
		if plan.Actions[r.action] == "" {
			t.Errorf("%s is not a published action", r.action)
		}
		for _, pattern := range r.endpoints {
			used := false
			for _, shape := range expand(pattern) {
				times[shape]++
				used = used || known[shape]
				// A lenient rule must not wait for an endpoint that nobody has seen.
				if !known[shape] && (r.risk == plan.Read || r.risk == plan.Write) {
					t.Errorf("%s is classed %s and does not exist", shape, r.risk)
				}
			}
			if !used {
				t.Errorf("no endpoint is %s", pattern)
			}
		}
	}
	newest := 0
	for _, e := range Endpoints() {
		if times[e.shape()] != 1 {
			t.Errorf("%s has %d rules", e, times[e.shape()])
		}
		if available(e.Only, Newest) {
			newest++
		}
	}
	if newest != 675 {
		t.Errorf("Proxmox 9 has %d endpoints, want 675", newest)
	}
}

func TestReadsAndWritesKeepTheirMeaning(t *testing.T) {
	addresses := strings.Fields("url server portal directory reference")
	for _, e := range Endpoints() {
		if e.Risk == plan.Write && e.Method != http.MethodPost {
			t.Errorf("%s is a write", e)
		}
		for _, p := range e.Params() {
			if e.Risk == plan.Read && (p.Secret || slices.Contains(addresses, p.Name)) {
				t.Errorf("%s is a read, and takes %s", e, p.Name)
			}
		}
	}
}

func TestEveryFamilyHasAnEnd(t *testing.T) {
	for _, e := range Endpoints() {
		for _, p := range e.Params() {
			if strings.Contains(p.Name, "[") && lastIndex[p.Name] == 0 {
				t.Errorf("%s: %s has no last index", e, p.Name)
			}
		}
	}
}
