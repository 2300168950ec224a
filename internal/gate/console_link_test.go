package gate

import (
	"testing"
	"time"

	"interlock/internal/identity"
)

func TestLinkDeadlines(t *testing.T) {
	noon := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	link := Link{ExpiresAt: noon}
	if link.Dead(noon.Add(-time.Nanosecond)) != nil || link.Dead(noon) == nil {
		t.Error("the link does not expire at its deadline")
	}
	link.SpentBy, link.SpentAt = "oncall", noon
	oncall, last := identity.Person{Name: "oncall"}, noon.Add(connectWithin)
	if link.Unconnectable(oncall, last) != nil || link.Unconnectable(oncall, last.Add(time.Nanosecond)) == nil {
		t.Error("the time to connect does not end at its deadline")
	}
}
