package execute_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"interlock/internal/config"
	"interlock/internal/execute"
	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

const startOldTest = "POST /nodes/pve3/qemu/106/status/start"

// apiRig is an inspector and an executor on a simulated cluster.
type apiRig struct {
	*execute.Executor
	t     *testing.T
	views proxmox.Views
}

func newAPIRig(t *testing.T, sim *pvesim.Server) apiRig {
	t.Helper()
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{"lab": sim.Cluster()}, proxmox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(clusters.Close)
	return apiRig{execute.New(clusters, nil, nil, nil), t, clusters.Views()}
}

// step inspects "METHOD PATH" with, after another space, the parameters as JSON.
func (r apiRig) step(line string) plan.Step {
	r.t.Helper()
	fields := append(strings.SplitN(line, " ", 3), "{}")
	request := &plan.Request{Method: fields[0], Path: fields[1]}
	if err := json.Unmarshal([]byte(fields[2]), &request.Params); err != nil {
		r.t.Fatal(err)
	}
	step, err := inspect.New(r.views, nil).Inspect(r.t.Context(), plan.Operation{API: request}, plan.Scope{})
	if err != nil {
		r.t.Fatal(err)
	}
	return step
}

func (r apiRig) run(line string) (plan.Result, error) {
	r.t.Helper()
	step := r.step(line)
	handle, result, err := r.Start(r.t.Context(), step)
	if err != nil || handle.ID == "" {
		return result, err
	}
	return r.Follow(r.t.Context(), step, handle, func(string) {})
}

func answerWith(data string) pvesim.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
		fmt.Fprintf(w, `{"data":%s}`, data)
	}
}

func TestTaskOutcomes(t *testing.T) {
	const status = "/nodes/*/tasks/*/status"
	tests := map[string]struct {
		prepare    func(*pvesim.Server)
		code       fault.Code
		exitStatus string
		logged     string
	}{
		"OK":       {func(*pvesim.Server) {}, "", "OK", ""},
		"warnings": {func(s *pvesim.Server) { s.WarnNextTask("", "no efidisk") }, "", "WARNINGS: 1", "no efidisk"},
		"failure after a long log": {func(s *pvesim.Server) {
			s.FailNextTask("", "start failed", append(slices.Repeat([]string{"noise"}, 6000), "out of memory")...)
		}, fault.TaskFailed, "start failed", "out of memory"},
		"worker died": {func(s *pvesim.Server) {
			s.Intercept(pvesim.Once("GET", status, answerWith(`{"status":"stopped","exitstatus":"unexpected status"}`)))
		}, fault.OutcomeUnknown, "unexpected status", ""},
		"task cannot be read": {func(s *pvesim.Server) {
			s.Intercept(pvesim.Once("GET", status, pvesim.Status(403, "Permission check failed")))
		}, fault.OutcomeUnknown, "", ""},
		"node away for a while": {func(s *pvesim.Server) {
			var polls atomic.Int64
			s.Intercept(func(r pvesim.Request) pvesim.Fault {
				if r.Is("GET", status) && polls.Add(1) <= 9 {
					return pvesim.Status(595, "No route to host")
				}
				return nil
			})
		}, "", "OK", ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			sim := pvetest.Start(t)
			test.prepare(sim)
			result, err := newAPIRig(t, sim).run(startOldTest)
			if (err != nil || test.code != "") && !fault.Is(err, test.code) {
				t.Errorf("got %v, want %q", err, test.code)
			}
			if result.UPID == "" || result.ExitStatus != test.exitStatus || len(result.Log) > 30 || !strings.Contains(strings.Join(result.Log, "\n"), test.logged) {
				t.Errorf("got %+v", result)
			}
			if writes := sim.Writes(); len(writes) != 1 {
				t.Errorf("the cluster received %v", writes)
			}
		})
	}
}

func TestFollowResumesInAnotherExecutor(t *testing.T) {
	sim := pvetest.Start(t)
	release := sim.HoldTasks()
	first := newAPIRig(t, sim)
	step := first.step(`POST /nodes/pve1/qemu/9000/clone {"newid":300}`)
	handle, _, err := first.Start(t.Context(), step)
	if err != nil {
		t.Fatal(err)
	}
	sim.Intercept(pvesim.Once("GET", "/nodes/*/tasks/*/log", answerWith(`[{"n":1,"t":"begin"},{"n":2,"t":"41% copied"}]`)))
	ctx, stop := context.WithCancel(t.Context())
	var progress string
	if _, err := first.Follow(ctx, step, handle, func(line string) { progress = line; stop() }); !errors.Is(err, context.Canceled) || progress != "41% copied" {
		t.Fatalf("got %v after the progress %q", err, progress)
	}
	release()
	result, err := newAPIRig(t, sim).Follow(t.Context(), step, handle, func(string) {})
	if err != nil || result.VMID != 300 || result.Identity == "" || len(sim.Writes()) != 1 {
		t.Errorf("got %+v, %v after %v", result, err, sim.Writes())
	}
}

func TestDoneMeansThatHAHasActed(t *testing.T) {
	sim := pvetest.StartWith(t, pvesim.Options{HADelay: 100 * time.Millisecond})
	rig := newAPIRig(t, sim)
	for _, test := range []struct {
		request, node string
		running       bool
	}{
		{`POST /nodes/pve2/qemu/101/migrate {"target":"pve3","online":true}`, "pve3", true},
		{`POST /nodes/pve3/qemu/101/status/shutdown`, "pve3", false},
		{`POST /nodes/pve3/qemu/101/status/start`, "pve3", true},
		{`PUT /cluster/ha/resources/vm:101 {"state":"stopped"}`, "pve3", false},
	} {
		_, err := rig.run(test.request)
		if guest, _ := sim.Guest(101); err != nil || guest.Node != test.node || guest.Running != test.running {
			t.Fatalf("%s: %v; the guest is on %s, running %t", test.request, err, guest.Node, guest.Running)
		}
	}
}

func TestAnswersThatOnlyLookLikeSuccess(t *testing.T) {
	for _, test := range []struct {
		request, answer string
		want            fault.Code
	}{
		{`POST /nodes/pve1/vzdump {"vmid":"100"}`, `"OK"`, fault.BackendError},
		{`POST /cluster/ha/resources/vm:101/migrate {"node":"pve3"}`, `{"blocking-resources":[{"sid":"vm:100","cause":"resource-affinity"}]}`, fault.Conflict},
	} {
		sim := pvetest.Start(t)
		sim.Intercept(pvesim.Once("POST", strings.Fields(test.request)[1], answerWith(test.answer)))
		if _, err := newAPIRig(t, sim).run(test.request); !fault.Is(err, test.want) {
			t.Errorf("%s: got %v, want %s", test.request, err, test.want)
		}
	}
}

func TestARebootIsDoneWhenTheGuestIsBack(t *testing.T) {
	const current = "/nodes/pve1/qemu/100/status/current"
	sim := pvetest.Start(t)
	var looks atomic.Int64
	sim.Intercept(func(r pvesim.Request) pvesim.Fault {
		if r.Is("GET", current) && len(sim.Writes()) > 0 && looks.Add(1) <= 3 {
			return answerWith(`{"status":"stopped"}`)
		}
		return nil
	})
	if _, err := newAPIRig(t, sim).run("POST /nodes/pve1/qemu/100/status/reboot"); err != nil || looks.Load() <= 3 {
		t.Errorf("got %v after %d looks", err, looks.Load())
	}
}

func TestANewGuestIsListedAtOnce(t *testing.T) {
	rig := newAPIRig(t, pvetest.StartWith(t, pvesim.Options{StatusLag: time.Hour}))
	if _, err := rig.run(`POST /nodes/pve1/qemu {"vmid":300,"name":"new"}`); err != nil {
		t.Fatal(err)
	}
	view, _ := rig.views.View("")
	inventory, err := view.Inventory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if guest, err := inventory.Guest(300); err != nil || guest.Name != "new" || guest.Status != proxmox.Stopped {
		t.Errorf("got %+v, %v", guest, err)
	}
}

func TestResultsHoldNoSecret(t *testing.T) {
	const secret = "hunter2hunter2"
	sim := pvetest.Start(t)
	rig := newAPIRig(t, sim)
	check := func(request string) {
		t.Helper()
		result, failure := rig.run(request)
		text, err := json.Marshal(result)
		if all := fmt.Sprint(string(text), failure); err != nil || strings.Contains(all, secret) || !strings.Contains(all, plan.Masked) {
			t.Errorf("%s: got %s, %v", request, all, err)
		}
	}
	sim.FailNextTask("", "cannot set "+secret, "update VM 100: -cipassword "+secret)
	check(`POST /nodes/pve1/qemu/100/config {"cipassword":"` + secret + `"}`)
	if got := sim.Writes()[0].Params.Get("cipassword"); got != secret {
		t.Errorf("Proxmox was sent %q", got)
	}
	sim.Intercept(pvesim.Once("POST", "/access/users/*/token/*", answerWith(`{"value":"`+secret+`"}`)))
	check(`POST /access/users/root@pam/token/new`)
	sim.Intercept(pvesim.Once("POST", "/access/users", answerWith(`{"echo":["is `+secret+`"]}`)))
	check(`POST /access/users {"userid":"dba@pve","password":"` + secret + `"}`)
}

func TestALongAnswerIsCutAtAnItem(t *testing.T) {
	result, err := newAPIRig(t, pvetest.StartWith(t, pvesim.Options{Guests: 2000})).run("GET /cluster/resources")
	var reply struct {
		Data      []struct{} `json:"data"`
		Truncated bool       `json:"data_truncated"`
	}
	if err != nil || json.Unmarshal(result.Data, &reply) != nil || !reply.Truncated || len(reply.Data) < 100 || len(result.Data) > 260<<10 {
		t.Errorf("got %d items in %d bytes, %v", len(reply.Data), len(result.Data), err)
	}
}
