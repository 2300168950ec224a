package proxmox_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
)

func statusOf(t *testing.T, client *proxmox.Client, vmid int) string {
	t.Helper()
	inventory, err := client.Inventory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	guest, err := inventory.Guest(vmid)
	if err != nil {
		t.Fatal(err)
	}
	return guest.Status
}

// A load that began before a write must not answer those who ask after it.
func TestAWriteOvertakesALoad(t *testing.T) {
	sim, client := sampleCluster(t)
	served, release := make(chan struct{}), make(chan struct{})
	sim.Intercept(pvesim.Once("GET", "/cluster/resources", func(w http.ResponseWriter, _ *http.Request, serve func(http.ResponseWriter)) {
		before := httptest.NewRecorder()
		serve(before)
		close(served)
		<-release
		_, _ = w.Write(before.Body.Bytes())
	}))
	var early sync.WaitGroup
	early.Go(func() { _, _ = client.Inventory(t.Context()) })
	<-served
	if _, err := client.Send(t.Context(), startOldTest); err != nil {
		t.Fatal(err)
	}
	close(release)
	early.Wait()
	if got := statusOf(t, client, 106); got != proxmox.Running {
		t.Errorf("the guest that was started is %s", got)
	}
}

func TestRefreshCoversForLaggingStatistics(t *testing.T) {
	sim, client := sampleCluster(t)
	rows, err := client.Read(t.Context(), proxmox.Request{Path: "/cluster/resources"})
	if err != nil {
		t.Fatal(err)
	}
	sim.Intercept(pvesim.Once("GET", "/cluster/resources", answering(200, `{"data":`+string(rows)+`}`)))
	if _, err := client.Send(t.Context(), startOldTest); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Refresh(t.Context(), proxmox.Ref{Node: "pve3", Type: "qemu", VMID: 106}); err != nil {
		t.Fatal(err)
	}
	if got := statusOf(t, client, 106); got != proxmox.Running {
		t.Errorf("while the statistics lag, the guest is %s", got)
	}

	// Once they have caught up, they are believed again.
	for _, running := range []bool{true, false} {
		sim.EditGuest(106, func(g *pvesim.Guest) { g.Running = running })
		if _, err := client.InventorySince(t.Context(), time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	if got := statusOf(t, client, 106); got != proxmox.Stopped {
		t.Errorf("after someone else stopped it, the guest is %s", got)
	}
}

func TestSeesPools(t *testing.T) {
	audit, here := map[string]bool{"Pool.Audit": true}, map[string]bool{"Pool.Audit": false}
	other := map[string]bool{"VM.Audit": true}
	for name, test := range map[string]struct {
		permissions proxmox.Permissions
		want        bool
	}{
		"on the root":           {proxmox.Permissions{"/": audit}, true},
		"on /pool":              {proxmox.Permissions{"/": other, "/pool": audit, "/pool/dev": here}, true},
		"nowhere":               {proxmox.Permissions{"/": other, "/pool": other}, false},
		"without propagation":   {proxmox.Permissions{"/pool": here}, false},
		"on one pool":           {proxmox.Permissions{"/pool/dev": audit}, false},
		"overridden for a pool": {proxmox.Permissions{"/pool": audit, "/pool/prod": other}, false},
	} {
		if got := test.permissions.SeesPools(); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
