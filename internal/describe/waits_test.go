package describe

import (
	"strings"
	"testing"
)

func TestWaitsForNeverCountsNobody(t *testing.T) {
	for want, d := range map[string]Description{
		"2 of: dba, oncall": {Needed: 2, Awaited: []string{"dba", "oncall"}},
		"approve once more": {Awaited: []string{"dba"}},
		"break the glass":   {Needed: 1},
	} {
		if got := d.WaitsFor(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
