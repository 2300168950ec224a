package bench

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
)

// parking are the options of a daemon that answers pending at once, to any number of calls.
func parking(guests int) rig.Options {
	o := defaults(guests)
	o.Wait, o.Agent = time.Millisecond, "max_pending = 100000"
	return o
}

var restarts atomic.Int64

// restart returns a new call that needs one approval.
func restart() string {
	return fmt.Sprintf(`{"host": "web1", "command": "systemctl restart app@%d"}`, restarts.Add(1))
}

func vote(r *rig.Rig, id, decision string) error {
	if status := r.Vote(rig.Oncall, id, decision); status != http.StatusOK {
		return fmt.Errorf("a vote got %d", status)
	}
	return nil
}

// idleGuests yields the generated guests that are running and not tagged prod.
func idleGuests(n int) (vmids []int) {
	for vmid := 100; len(vmids) < n; vmid++ {
		if vmid%5 != 0 && vmid%7 != 0 {
			vmids = append(vmids, vmid)
		}
	}
	return vmids
}

func BenchmarkVoteToBackend(b *testing.B) {
	const others, samples = 100, 41
	r := rig.Start(b, parking(250))
	defer r.PVE.HoldTasks()()
	arrived := make(chan time.Time, 1)
	r.PVE.Intercept(func(request pvesim.Request) pvesim.Fault {
		if request.Method == http.MethodPost {
			arrived <- time.Now()
		}
		return nil
	})
	c := dial(b, r.URL, stateless)
	var took []float64
	for i, vmid := range idleGuests(others + samples) {
		id, err := c.park("stop_guest", fmt.Sprintf(`{"vmid": %d}`, vmid))
		check(b, err)
		voted := time.Now()
		check(b, vote(r, id, "approve"))
		if at := <-arrived; i >= others {
			took = append(took, milliseconds(at.Sub(voted)))
		}
	}
	row("Last vote to request at Proxmox, with 100 others running", took, " ms", "< 20 ms", "")
}

func BenchmarkWaitingAgents(b *testing.B) {
	const agents, watched = 1000, 20 * time.Second
	o := parking(50)
	o.Wait = defaults(50).Wait
	r := rig.Start(b, o)
	var waiting sync.WaitGroup
	for range agents {
		c := dial(b, r.URL, stateless)
		waiting.Go(func() {
			if _, err := c.park("ssh_exec", restart()); err != nil {
				b.Error(err)
			}
		})
		time.Sleep(2 * time.Millisecond)
	}
	time.Sleep(3 * time.Second)
	before := busy(b, r.PID())
	time.Sleep(watched)
	row("1,000 agents waiting: resident memory", []float64{memory(b, r.PID(), "VmRSS")}, " MB", "< 200 MB", mapped(b, r.PID()))
	row("1,000 agents waiting: share of one core", []float64{100 * float64(busy(b, r.PID())-before) / float64(watched)}, " %", "near 0", "")
	r.Stop() // which answers them all
	waiting.Wait()
}
