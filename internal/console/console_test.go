package console

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gorilla/websocket"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clustersOf(t *testing.T, cluster config.Cluster) *proxmox.Clusters {
	t.Helper()
	clusters := must(proxmox.NewClusters(map[string]config.Cluster{"lab": cluster}, proxmox.Options{}))
	t.Cleanup(clusters.Close)
	return clusters
}

func stepFor(node string, guestType plan.GuestType, vmid int) plan.Step {
	return plan.Step{
		Console: &plan.GuestID{Cluster: "lab", VMID: vmid},
		Targets: []plan.Target{{Kind: plan.KindGuest, Cluster: "lab", Node: node, Type: guestType, VMID: vmid}},
	}
}

func TestScreenUsesTheNodeThatGaveTheTicket(t *testing.T) {
	sim := pvetest.Start(t)
	cluster := sim.Cluster()
	gone := httptest.NewTLSServer(nil)
	gone.Close()
	cluster.URLs = append([]string{gone.URL}, cluster.URLs...)
	client := must(clustersOf(t, cluster).Client("lab"))
	for name, step := range map[string]plan.Step{"VM 104": stepFor("pve2", plan.VM, 104), "CT 202": stepFor("pve3", plan.Container, 202)} {
		screen := must(Screen(t.Context(), client, step))
		must(screen.Write([]byte{1}))
		serverInit := make([]byte, 24+len(name))
		must(io.ReadFull(screen, serverInit))
		screen.Close()
		if got := string(serverInit[24:]); got != name {
			t.Errorf("the screen is that of %q, want %q", got, name)
		}
	}
}

func TestAFailedScreenNamesTheCauseAndNoSecret(t *testing.T) {
	sim := pvetest.Start(t)
	client := must(clustersOf(t, sim.Cluster()).Client("lab"))
	const ticket, socket = "/nodes/*/qemu/105/vncproxy", "/nodes/*/qemu/105/vncwebsocket"
	quote := func(w http.ResponseWriter, r *http.Request, serve func(http.ResponseWriter)) {
		pvesim.Status(500, "cannot use "+r.FormValue("vncticket")+" in "+r.RequestURI)(w, r, serve)
	}
	misshapen := func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
		must(io.WriteString(w, `{"data": {"port": "PVEVNC", "ticket": "PVEVNC:1"}}`))
	}
	for want, intercept := range map[string]func(pvesim.Request) pvesim.Fault{
		"VM.Console":     pvesim.Once("POST", ticket, pvesim.Status(403, "Permission check failed (/vms/105, VM.Console)")),
		"gave no ticket": pvesim.Once("POST", ticket, misshapen),
		"cannot use":     pvesim.Once("GET", socket, quote),
		"did not answer": pvesim.Once("GET", socket, pvesim.Drop),
	} {
		sim.Intercept(intercept)
		_, err := Screen(t.Context(), client, stepFor("pve1", plan.VM, 105))
		if got := fault.From(err).Message; !strings.Contains(got, want) || strings.Contains(got, "PVEVNC") || strings.Contains(got, pvesim.VNCPassword) {
			t.Errorf("want %q and no secret, got %v", want, err)
		}
	}
}

func TestTheSocketIsVerifiedLikeAnyRequest(t *testing.T) {
	sim := pvetest.Start(t)
	cluster := sim.Cluster()
	cluster.Fingerprints = []string{strings.Repeat("0", 64)}
	_, err := Screen(t.Context(), must(clustersOf(t, cluster).Client("lab")), stepFor("pve1", plan.VM, 105))
	if !fault.Is(err, fault.TLSUntrusted) || len(sim.Requests()) > 0 {
		t.Errorf("got %v after %d requests", err, len(sim.Requests()))
	}
}

// scripted is a peer that says what it holds, and keeps what it is told.
type scripted struct {
	io.Reader
	io.Writer
}

func TestLogInSaysWhyItFailed(t *testing.T) {
	challenge := strings.Repeat("c", 16)
	for server, want := range map[string]string{
		"":                       "closed the connection",
		"RFB 003.003\n":          "RFB 3.8",
		version + "\x00":         "security types []",
		version + "\x02\x01\x13": "security types [1 19]",
		version + "\x01\x02" + challenge + "\x00\x00\x00\x01": "refused the password",
	} {
		h := handshake{peer: scripted{strings.NewReader(server), io.Discard}}
		if h.logIn("password"); h.err == nil || !strings.Contains(h.err.Error(), want) {
			t.Errorf("%q: got %v, want %q", server, h.err, want)
		}
	}
}

func TestOnlyEightBytesOfATicketArePassword(t *testing.T) {
	challenge := []byte("0123456789abcdef")
	if long, short := respond(challenge, "PVEVNC:65A1::abc"), respond(challenge, "PVEVNC:6"); !bytes.Equal(long, short) || bytes.Equal(long, respond(challenge, "PVEVNC:")) {
		t.Errorf("the responses are %x and %x", long, short)
	}
}

func TestASilentPeerIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		if err := shakeHands(t.Context(), near, func(h *handshake) { h.logIn("password") }); err != context.DeadlineExceeded { //nolint:errorlint // it is not wrapped
			t.Errorf("got %v", err)
		}
		if _, err := far.Write([]byte(version)); err == nil {
			t.Error("the connection is still open")
		}
	})
}

func TestALongWriteIsSentInWholeFrames(t *testing.T) {
	const size, header = proxmox.MaxConsoleMessage, 8 // flags, a 16-bit length and a mask
	sim := pvetest.Start(t)
	received := make(chan []byte, 1)
	sim.Intercept(pvesim.Once("GET", "/nodes/*/*/*/vncwebsocket", func(w http.ResponseWriter, r *http.Request, _ func(http.ResponseWriter)) {
		socket := must(new(websocket.Upgrader).Upgrade(w, r, nil))
		defer socket.Close()
		wire, _ := io.ReadAll(socket.NetConn())
		received <- wire
	}))
	socket, _, err := must(clustersOf(t, sim.Cluster()).Client("lab")).OpenConsole(t.Context(), proxmox.Ref{Node: "pve1", Type: plan.VM, VMID: 105})
	screen := &stream{socket: must(socket, err)}
	must(screen.Write(make([]byte, 2*size)))
	screen.Close()
	const finalAndBinary = 0x82
	if wire := <-received; len(wire) != 2*(header+size) || wire[0] != finalAndBinary || wire[header+size] != finalAndBinary {
		t.Errorf("%d bytes were sent, beginning %x", len(wire), wire[:header])
	}
}

func TestProxmoxLinks(t *testing.T) {
	links := ProxmoxLinks{clustersOf(t, config.Cluster{URLs: []string{"https://pve1.example.com:8006"}}).Views()}
	for want, step := range map[string]plan.Step{
		"https://pve1.example.com:8006/?console=kvm&node=pve2&novnc=1&vmid=104": stepFor("pve2", plan.VM, 104),
		"https://pve1.example.com:8006/?console=lxc&node=pve3&novnc=1&vmid=202": stepFor("pve3", plan.Container, 202),
	} {
		var got offer
		result := must(links.Open(t.Context(), step))
		if err := json.Unmarshal(result.Data, &got); err != nil || got.URL != want || result.Link.ID != "" {
			t.Errorf("got %s, want %s", result.Data, want)
		}
	}
}

func TestNoVNCServesOnlyTheLibrary(t *testing.T) {
	dir := t.TempDir()
	if _, err := NoVNC(dir); err == nil || !strings.Contains(err.Error(), "core/rfb.js") {
		t.Errorf("an empty folder: %v", err)
	}
	served := map[string]bool{"core/rfb.js": true, "vendor/pako/inflate.js": true, "vendor/README.md": false, "vnc.html": false, "app/ui.js": false}
	for name := range served {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(name), 0o600))
	}
	served["core/"], served["core/../app/ui.js"] = false, false
	library := must(NoVNC(dir))
	for name, want := range served {
		response := httptest.NewRecorder()
		library.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/"+name, nil))
		if got := response.Code == http.StatusOK; got != want || got && response.Body.String() != name {
			t.Errorf("%s: %d %s", name, response.Code, response.Body)
		}
	}
}
