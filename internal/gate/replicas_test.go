package gate

import (
	"strings"
	"testing"
	"time"
)

func TestSilenceAndSkewNeedNoCommonClock(t *testing.T) {
	ours := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for offset, warned := range map[time.Duration]bool{0: false, time.Second: false, -time.Second: false, time.Hour: true, -4 * time.Second: true} {
		var known company
		// listen lets time pass, half way through which the peer beats or does not.
		latest := heartbeat{Name: "b", Revision: "r1"}
		listen := func(elapsed time.Duration, beats bool) peer {
			if ours = ours.Add(elapsed); beats {
				latest.At = ours.Add(offset - elapsed/2)
			}
			known = company{at: ours, peers: []peer{known.hear("process", latest, ours)}}
			return known.peers[0]
		}
		listen(beatEvery, true)
		listen(beatEvery, false)
		if missed := listen(24*time.Hour, false).missed; missed != 2 {
			t.Errorf("offset %s: after two heartbeats and a long outage, it has missed %d", offset, missed)
		}
		if missed := listen(beatEvery, true).missed; missed != 0 {
			t.Errorf("offset %s: having just beaten, it has missed %d", offset, missed)
		}
		if problems := strings.Join(known.disagreements("r1"), ""); strings.Contains(problems, "clock") != warned {
			t.Errorf("offset %s: the warnings are %q", offset, problems)
		}
	}
}
