package proxmox_test

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

var startOldTest = proxmox.Request{Method: "POST", Path: "/nodes/pve3/qemu/106/status/start"}

func clientOf(t *testing.T, cluster config.Cluster, options proxmox.Options) *proxmox.Client {
	t.Helper()
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{"lab": cluster}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(clusters.Close)
	client, err := clusters.Client("")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func sampleCluster(t *testing.T) (*pvesim.Server, *proxmox.Client) {
	t.Helper()
	sim := pvetest.Start(t)
	return sim, clientOf(t, sim.Cluster(), proxmox.Options{})
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func answering(status int, body string) pvesim.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
		w.Header().Set("Location", "/api2/json/version")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestAWriteIsSentOnce(t *testing.T) {
	tests := map[string]struct {
		fault pvesim.Fault
		want  fault.Code
	}{
		"answer lost":      {pvesim.After(pvesim.Drop), fault.OutcomeUnknown},
		"dropped":          {pvesim.Drop, fault.OutcomeUnknown},
		"hang":             {pvesim.Hang, fault.OutcomeUnknown},
		"proxy's page":     {pvesim.HTML, fault.OutcomeUnknown},
		"login page":       {answering(200, "<html>Sign in</html>"), fault.OutcomeUnknown},
		"other JSON":       {answering(200, `{"ok":true}`), fault.OutcomeUnknown},
		"redirect":         {answering(307, ""), fault.OutcomeUnknown},
		"hop timed out":    {pvesim.Status(596, "Connection timed out"), fault.OutcomeUnknown},
		"node is down":     {pvesim.Status(595, "No route to host"), fault.Unreachable},
		"refused":          {pvesim.Status(500, "cluster not ready - no quorum?"), fault.BackendError},
		"locked":           {pvesim.Status(500, "VM is locked (backup)"), fault.Busy},
		"no privilege":     {pvesim.Status(403, "Permission check failed (/vms/106, VM.PowerMgmt)"), fault.BackendForbidden},
		"unknown endpoint": {pvesim.Status(501, "Method not implemented"), fault.Unsupported},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			sim := pvetest.Start(t)
			options := proxmox.Options{}
			if name == "hang" {
				options.Timeout = time.Second
			}
			client := clientOf(t, sim.Cluster(), options)
			if _, err := client.Version(t.Context()); err != nil { // leaves a pooled connection
				t.Fatal(err)
			}
			sim.ClearRequests()
			sim.Intercept(pvesim.Once("POST", startOldTest.Path, test.fault))
			if _, err := client.Send(t.Context(), startOldTest); codeOf(err) != test.want {
				t.Errorf("got %v (%s), want %s", err, codeOf(err), test.want)
			}
			if got := sim.Requests(); len(got) != 1 {
				t.Errorf("the cluster received %v", got)
			}
			if _, err := client.Send(t.Context(), proxmox.Request{Method: "POST", Path: "/nodes/pve2/lxc/203/status/start"}); err != nil {
				t.Errorf("afterwards: %v", err)
			}
		})
	}
}

func TestAWriteMovesOnOnlyIfItCouldNotConnect(t *testing.T) {
	sim, client := sampleCluster(t)
	sim.SetURLDown("pve1", true)
	if _, err := client.Send(t.Context(), startOldTest); err != nil {
		t.Fatal(err)
	}
	sim.SetURLDown("pve2", true)
	sim.SetURLDown("pve3", true)
	if _, err := client.Send(t.Context(), startOldTest); codeOf(err) != fault.Unreachable {
		t.Errorf("with no URL left: %v", err)
	}
	if writes := sim.Writes(); len(writes) != 1 || writes[0].Via != "pve2" {
		t.Errorf("the cluster received %v", writes)
	}
}

func TestAReadFailsOverAndStays(t *testing.T) {
	for name, trouble := range map[string]pvesim.Fault{"drop": pvesim.Drop, "page": pvesim.HTML, "595": pvesim.Status(595, "No route to host"), "hang": pvesim.Hang} {
		t.Run(name, func(t *testing.T) {
			sim := pvetest.Start(t)
			var observed atomic.Int64
			client := clientOf(t, sim.Cluster(), proxmox.Options{Timeout: time.Second, Observe: func(string, string, int, time.Duration) { observed.Add(1) }})
			sim.Intercept(func(r pvesim.Request) pvesim.Fault {
				if r.Via == "pve1" {
					return trouble
				}
				return nil
			})
			for range 2 {
				if members, err := client.ClusterStatus(t.Context()); err != nil || len(members) != 4 {
					t.Fatalf("got %v, %v", members, err)
				}
			}
			if got := sim.Requests(); len(got) != 3 || observed.Load() != 3 {
				t.Errorf("observed %d of %v", observed.Load(), got)
			}
		})
	}
}

func TestAReadEndsWithItsContext(t *testing.T) {
	sim, client := sampleCluster(t)
	ctx, cancel := context.WithCancel(t.Context())
	sim.Intercept(func(pvesim.Request) pvesim.Fault { cancel(); return pvesim.Hang })
	if _, err := client.ClusterStatus(ctx); err != ctx.Err() || len(sim.Requests()) != 1 { //nolint:errorlint // it is to be that very error
		t.Errorf("got %v after %v", err, sim.Requests())
	}
}

func TestTrustAndToken(t *testing.T) {
	sim, stranger := pvetest.Start(t), pvetest.Start(t)
	caOf := func(s *pvesim.Server) string {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, s.CAPEM(), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	ours, theirs := sim.Cluster().Fingerprints, stranger.Cluster().Fingerprints
	tests := map[string]struct {
		ca           string
		fingerprints []string
		want         fault.Code
	}{
		"CA":                    {caOf(sim), nil, ""},
		"fingerprint":           {"", ours, ""},
		"system roots":          {"", nil, fault.TLSUntrusted},
		"other CA":              {caOf(stranger), nil, fault.TLSUntrusted},
		"other fingerprint":     {"", theirs, fault.TLSUntrusted},
		"CA, other fingerprint": {caOf(sim), theirs, fault.TLSUntrusted},
	}
	for name, test := range tests {
		sim.ClearRequests()
		cluster := sim.Cluster()
		cluster.CAFile, cluster.Fingerprints = test.ca, test.fingerprints
		client := clientOf(t, cluster, proxmox.Options{})
		_, readErr := client.Version(t.Context())
		_, sendErr := client.Send(t.Context(), proxmox.Request{Method: "GET", Path: "/version"})
		if codeOf(readErr) != test.want || codeOf(sendErr) != test.want || test.want != "" && len(sim.Requests()) > 0 {
			t.Errorf("%s: got %v and %v after %v", name, readErr, sendErr, sim.Requests())
		}
	}

	cluster := sim.Cluster()
	cluster.TokenSecret = "mistyped"
	_, err := clientOf(t, cluster, proxmox.Options{}).Inventory(t.Context())
	if codeOf(err) != fault.BackendAuth || !strings.Contains(fault.From(err).Next, "[proxmox.lab]") {
		t.Errorf("with a wrong token: %+v", fault.From(err))
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	const secret = `pa"ss wo&rd`
	sim, client := sampleCluster(t)
	value, _ := jsontext.AppendQuote(nil, secret)
	op := plan.Operation{
		API:    &plan.Request{Method: "PUT", Path: "/nodes/pve1/qemu/100/config", Params: plan.Params{"cipassword": []byte(`"********"`)}},
		Sealed: plan.Sealed{Params: plan.Params{"cipassword": value}},
	}
	token := string(sim.Cluster().TokenSecret)
	for _, trouble := range []pvesim.Fault{
		pvesim.Status(500, "bad value '"+secret+"' from "+token),
		pvesim.Status(596, "lost "+url.QueryEscape(secret)),
		answering(400, `{"data":null,"errors":{"cipassword":`+string(value)+`}}`),
	} {
		sim.Intercept(pvesim.Once("PUT", op.API.Path, trouble))
		_, err := client.Send(t.Context(), proxmox.RequestOf(op))
		if err == nil || strings.Contains(err.Error(), "&rd") || strings.Contains(err.Error(), "%26rd") || strings.Contains(err.Error(), token) || !strings.Contains(err.Error(), plan.Masked) {
			t.Errorf("got %v", err)
		}
	}
	if got := sim.Writes()[0].Params.Get("cipassword"); got != secret {
		t.Errorf("Proxmox was sent %q", got)
	}
}

func TestWhatCannotBeSentIsNot(t *testing.T) {
	sim, client := sampleCluster(t)
	huge := plan.Params{"description": []byte(`"` + strings.Repeat("x", 600<<10) + `"`)}
	for _, request := range []proxmox.Request{
		{Method: "DELETE", Path: "/nodes/pve1/qemu/100/snapshot/.."},
		{Method: "DELETE", Path: "/nodes/pve1/qemu/100/snapshot/"},
		{Method: "PUT", Path: "/nodes/pve1/qemu/100/config", Params: huge},
	} {
		if _, err := client.Send(t.Context(), request); codeOf(err) != fault.InvalidArgument || len(sim.Requests()) > 0 {
			t.Errorf("%s: got %v after %v", request.Path, err, sim.Requests())
		}
	}
}

func TestAClusterIsNeverGuessed(t *testing.T) {
	cluster := pvetest.Start(t).Cluster()
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{"east": cluster, "west": cluster}, proxmox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]fault.Code{"": fault.InvalidArgument, "north": fault.NotFound, "west": ""} {
		if _, err := clusters.Views().View(name); codeOf(err) != want {
			t.Errorf("View(%q): got %v, want %q", name, err, want)
		}
	}
}
