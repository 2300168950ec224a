package policy

import "testing"

func TestStockDecides(t *testing.T) {
	engine, err := Load(Options{Stock: true})
	if err != nil {
		t.Fatal(err)
	}
	for risk, want := range map[string]Effect{"read": Allow, "write": Allow, "destructive": Review, "exec": Review, "access": Review, "": Deny} {
		if got, err := engine.Judge(t.Context(), Input{Risk: risk}); err != nil || got.Effect != want {
			t.Errorf("risk %q: got %+v, %v; want %s", risk, got, err, want)
		}
	}
}
