package execute_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"interlock/internal/fault"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

func TestHAThatFails(t *testing.T) {
	for _, test := range []struct {
		request string
		states  []string
		says    string
	}{
		{`POST /nodes/pve2/qemu/101/status/stop`, []string{"request_stop", "error"}, "state error"},
		{`POST /nodes/pve2/qemu/101/migrate {"target":"pve3","online":true}`, []string{"started", "migrate", "started"}, "gave up"},
	} {
		sim := pvetest.StartWith(t, pvesim.Options{HADelay: 1 << 50})
		var looks atomic.Int64
		sim.Intercept(func(r pvesim.Request) pvesim.Fault {
			if !r.Is("GET", "/nodes/pve2/qemu/101/status/current") || len(sim.Writes()) == 0 {
				return nil
			}
			state := test.states[min(int(looks.Add(1)), len(test.states))-1]
			return answerWith(`{"status":"running","ha":{"managed":1,"state":"` + state + `"}}`)
		})
		_, err := newAPIRig(t, sim).run(test.request)
		if !fault.Is(err, fault.TaskFailed) || !strings.Contains(err.Error(), test.says) || int(looks.Load()) != len(test.states) {
			t.Errorf("%s: got %v after %d looks", test.request, err, looks.Load())
		}
	}
}

// The task of a bulk action ends OK whatever became of its guests.
func TestBulkActionsAreCheckedGuestByGuest(t *testing.T) {
	stop := func(g *pvesim.Guest) { g.Running = false }
	move := func(g *pvesim.Guest) { g.Node = "pve1" }
	for _, test := range []struct {
		request string
		effect  func(*pvesim.Guest)
		reaches []int
		left    string
	}{
		{`POST /nodes/pve2/stopall`, stop, []int{104, 201}, ""}, // HA's guest 101 is skipped, and not waited for
		{`POST /nodes/pve2/stopall`, stop, []int{104}, "container 201"},
		{`POST /nodes/pve3/migrateall {"target":"pve1","vms":"106,107"}`, move, []int{106, 107}, ""},
		{`POST /cluster/bulk-action/guest/migrate {"target":"pve1","vms":[106,107]}`, move, []int{107}, "VM 106"},
	} {
		sim := pvetest.Start(t)
		sim.Intercept(func(r pvesim.Request) pvesim.Fault {
			switch {
			case r.Method == http.MethodPost:
				for _, vmid := range test.reaches {
					sim.EditGuest(vmid, test.effect)
				}
				return answerWith(`"UPID:pve2:00000001:00000001:00000001:bulk::interlock@pve!gate:"`)
			case r.Is("GET", "/nodes/*/tasks/*/status"):
				return answerWith(`{"status":"stopped","exitstatus":"OK"}`)
			}
			return nil
		})
		_, err := newAPIRig(t, sim).run(test.request)
		if test.left == "" && err != nil || test.left != "" && (!fault.Is(err, fault.TaskFailed) || !strings.Contains(err.Error(), test.left)) {
			t.Errorf("%s reaching %v: got %v", test.request, test.reaches, err)
		}
	}
}
