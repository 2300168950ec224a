package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/identity"
	"interlock/internal/sim/pvesim"
)

func TestConsoleLinkIsForOneOwnerOrApprover(t *testing.T) {
	t.Parallel()
	r := startConsoles(t, "")
	link := r.link(201)
	owner, approver, bystander := r.signIn(rig.Oncall), r.signIn(rig.DBA), r.signIn(rig.Backup)
	want := func(what string, got, want int) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %d, want %d", what, got, want)
		}
	}
	status, _ := bystander.click(link)
	want("a bystander's click", status, http.StatusForbidden)
	status, _ = r.HTTP(rig.Assistant, http.MethodPost, strings.TrimPrefix(link, r.URL), "")
	want("the agent's click", status, http.StatusUnauthorized)
	status, _ = owner.look(link + "X")
	want("another link", status, http.StatusNotFound)
	for _, v := range []visitor{owner, approver} {
		status, _ = v.look(link)
		want("a look", status, http.StatusOK)
		_, status = v.dial(link, r.URL)
		want("a socket without a click", status, http.StatusConflict)
	}
	repeat := r.Call("open_console", `{"vmid": 201}`).Is("done")
	if !repeat.Repeat || !strings.Contains(repeat.Text, link) {
		t.Errorf("a repeat before the click got %s", repeat.Text)
	}
	offered := func(v visitor) bool {
		_, page := v.look(repeat.Approval.URL)
		return strings.Contains(page, "Go to the console")
	}
	if !offered(owner) || offered(bystander) {
		t.Error("the request's page offers the console to the wrong people")
	}

	r.Stop()
	r.Start()
	var opened atomic.Int64
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() {
			if status, _ := approver.click(link); status == http.StatusOK {
				opened.Add(1)
			} else {
				want("a late click", status, http.StatusGone)
			}
		})
	}
	clicks.Wait()
	want("clicks that counted", int(opened.Load()), 1)
	_, status = owner.dial(link, r.URL)
	want("a socket of someone who did not click", status, http.StatusConflict)
	_, status = approver.dial(link, "http://elsewhere.example")
	want("a socket from another site's page", status, http.StatusForbidden)
	want("tickets before a browser connects", r.tickets(), 0)

	approver.connect(link)
	_, status = approver.dial(link, r.URL)
	want("a second socket", status, http.StatusConflict)
	want("tickets", r.tickets(), 1)
	r.wantTrail("console_click dba", "console_open dba")
	if anew := r.Call("open_console", `{"vmid": 201}`).Is("pending"); anew.Repeat || offered(owner) {
		t.Errorf("the spent link is still offered; a repeat got %s", anew.Text)
	}
}

func TestConsoleClickRechecksTheGuest(t *testing.T) {
	t.Parallel()
	freeze := func(r consoleRig) { r.HTTP(rig.Backup, http.MethodPost, "/api/freeze", "{}") }
	rules := func(text string) func(consoleRig) {
		return func(r consoleRig) { r.Stop(); r.WriteRules(text); r.Start() }
	}
	for says, change := range map[string]func(consoleRig){
		"identity":    func(r consoleRig) { r.PVE.RecreateGuest(105) },
		"tags":        func(r consoleRig) { r.PVE.EditGuest(105, func(g *pvesim.Guest) { g.Config["tags"] = "prod" }) },
		"not running": func(r consoleRig) { r.PVE.EditGuest(105, func(g *pvesim.Guest) { g.Running = false }) },
		"No consoles": rules(`deny contains "No consoles." if input.action == "guest.console"`),
		"more approv": rules(`review contains {"rule": "two", "message": "Two.", "approvals": 2} if input.action == "guest.console"`),
		"has frozen":  freeze,
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			r := startConsoles(t, "")
			link, owner := r.link(105), r.signIn(rig.Oncall)
			change(r)
			status, page := owner.click(link)
			if _, problem, _ := strings.Cut(page, `role="alert"`); status == http.StatusOK || !strings.Contains(problem, says) {
				t.Errorf("the click got %d: %s", status, page)
			}
			if socket, _ := owner.dial(link, r.URL); socket != nil || r.tickets() > 0 {
				t.Error("the console connected")
			}
			r.wantTrail("recheck oncall")
		})
	}
	t.Run("between the click and the socket", func(t *testing.T) {
		t.Parallel()
		r := startConsoles(t, "")
		link, owner := r.link(105), r.signIn(rig.Oncall)
		owner.click(link)
		r.PVE.RecreateGuest(105)
		socket, _ := owner.dial(link, r.URL)
		if _, err := owner.greet(socket); err == nil || r.tickets() > 0 {
			t.Error("the console connected")
		}
		r.wantTrail("console_click oncall", "recheck oncall")
	})
}

func TestConsoleSessionsEndOnTheRecord(t *testing.T) {
	t.Parallel()
	edit := func(before, after string) func(visitor) {
		return func(v visitor) { v.editConfig(before, after) }
	}
	for name, test := range map[string]struct {
		settings string
		end      func(visitor)
		note     string
	}{
		"limit":     {`max_session = "500ms"`, func(visitor) {}, "The session reached its limit of 500ms."},
		"shutdown":  {"", func(v visitor) { v.Stop(); v.Start() }, "Interlock shut down."},
		"sign-out":  {"", func(v visitor) { v.click(v.URL + "/sign-out") }, "dba signed out."},
		"removal":   {"", edit("[people.dba]", "[people.auditor]"), "dba may no longer use this console."},
		"new token": {"", edit(identity.HashToken(rig.Token(rig.DBA)), identity.HashToken("new")), "dba may no longer use this console."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startConsoles(t, test.settings)
			approver := r.signIn(rig.DBA)
			socket := approver.open(r.link(105))
			test.end(approver)
			r.check(socket.SetReadDeadline(time.Now().Add(rig.Patience)))
			if _, _, err := socket.ReadMessage(); err == nil || os.IsTimeout(err) {
				t.Fatalf("the socket is still open: %v", err)
			}
			r.wantTrail("console_click dba", "console_open dba", "console_close dba "+test.note)
		})
	}
}

func TestConsoleThatProxmoxRefusesSaysWhy(t *testing.T) {
	t.Parallel()
	r := startConsoles(t, "")
	link, owner := r.link(105), r.signIn(rig.Oncall)
	r.PVE.Revoke("VM.Console")
	owner.click(link)
	socket, _ := owner.dial(link, r.URL)
	if _, err := owner.greet(socket); err == nil {
		t.Error("the console connected")
	}
	if _, page := owner.look(link); !strings.Contains(page, "VM.Console") {
		t.Errorf("the link's page says %s", page)
	}
}

func TestConsoleWithoutNoVNCIsProxmoxs(t *testing.T) {
	t.Parallel()
	r := consoleRig{rig.Start(t, rig.Options{More: "[console]\nnovnc_dir = ''"}), t}
	if link, want := r.link(104), r.PVE.Cluster().URLs[0]+"/?console=kvm&node=pve2&novnc=1&vmid=104"; link != want || r.tickets() > 0 {
		t.Errorf("got %s after %d tickets, want %s", link, r.tickets(), want)
	}
}
