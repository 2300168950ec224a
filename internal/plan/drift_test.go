package plan

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"testing"
)

func stop() Step {
	return Step{
		Action: GuestStop, Risk: Destructive,
		Targets:       []Target{{Kind: KindNode, Cluster: "lab", Node: "pve1"}, {Kind: KindGuest, Cluster: "lab", VMID: 100}},
		API:           &Request{Cluster: "lab", Method: "POST", Path: "/stop", Params: Params{"a": jsontext.Value("1"), "password": jsontext.Value(`"` + Masked + `"`)}},
		Sealed:        Sealed{Params: Params{"password": jsontext.Value(`"hunter2"`)}, Input: []byte("hunter2"), Previous: []byte("hunter2")},
		Preconditions: []Fact{{Name: "tags", Value: "dev"}},
	}
}

func TestDrift(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Step)
		want   string
	}{
		"nothing":               {func(*Step) {}, ""},
		"the impact":            {func(s *Step) { s.Impact = []Fact{{Name: "Last backup", Value: "just now"}} }, ""},
		"a new fact":            {func(s *Step) { s.Preconditions = append(s.Preconditions, Fact{Name: "identity", Value: "x"}) }, ""},
		"a target less":         {func(s *Step) { s.Targets = s.Targets[:1] }, ""},
		"a fact's value":        {func(s *Step) { s.Preconditions[0].Value = "prod" }, `tags was "dev" and is now "prod"`},
		"a fact gone":           {func(s *Step) { s.Preconditions = nil }, `tags is no longer "dev"`},
		"a target more":         {func(s *Step) { s.Targets[1].VMID = 101 }, "it would now also touch VM 101"},
		"another cluster's 100": {func(s *Step) { s.Targets[1].Cluster = "live" }, "it would now also touch VM 100"},
		"the risk":              {func(s *Step) { s.Risk = Access }, "it was guest.stop (destructive) and is now guest.stop (access)"},
		"a parameter":           {func(s *Step) { s.API.Params["a"] = jsontext.Value("2") }, "it would no longer be sent as it was shown"},
	} {
		fresh := stop()
		c.change(&fresh)
		if got := Drift(stop(), fresh); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDriftTellsNothingOfAFilesContent(t *testing.T) {
	write := func(facts ...Fact) Step {
		return Step{File: &File{Path: "/etc/pin", Write: true}, Preconditions: facts}
	}
	shown := write(Fact{Name: "Old file", Value: "4 bytes, SHA-256 03ac67"})
	for _, fresh := range []Step{write(), write(Fact{Name: "Old file", Value: "4 bytes, SHA-256 fe2592"})} {
		if got := Drift(shown, fresh); got != "Old file is not what it was" {
			t.Errorf("got %q", got)
		}
	}
	if got := Drift(shown, shown); got != "" {
		t.Errorf("an unchanged file: got %q", got)
	}
}

func TestSecretsAreOnlyOnTheWire(t *testing.T) {
	step := stop()
	if wire := step.WireParams(); string(wire["password"]) != `"hunter2"` || string(wire["a"]) != "1" {
		t.Errorf("the parameters sent are %s", wire)
	}
	public, err := json.Marshal(step)
	if text := string(public); err != nil || strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVyMg") || !strings.Contains(text, Masked) {
		t.Errorf("the public form is %s (%v)", public, err)
	}
}

func TestKeyIsSharedOnlyByOneAddress(t *testing.T) {
	guest := Target{Kind: KindGuest, Cluster: "lab", VMID: 100}
	seen := map[string]bool{}
	for _, target := range []Target{
		guest, {Kind: KindGuest, Cluster: "live", VMID: 100}, {Kind: KindHost, Host: "lab"}, {Kind: KindCluster, Cluster: "lab"},
		{Kind: KindNode, Cluster: "lab", Node: "x"}, {Kind: KindStorage, Cluster: "lab", Name: "x"},
	} {
		if seen[target.Key()] {
			t.Errorf("%s shares the key %s", target, target.Key())
		}
		seen[target.Key()] = true
	}
	if host := (Target{Kind: KindHost, Host: "web1", Cluster: "lab", VMID: 100}); host.Key() != guest.Key() {
		t.Errorf("a host has the key %s, and its guest %s", host.Key(), guest.Key())
	}
}
