package e2e

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"interlock/internal/e2e/rig"
)

// consoleRig is a rig with what console tests share. Guest 105 is running, and has no tags.
type consoleRig struct {
	*rig.Rig
	t *testing.T
}

// startConsoles needs no real noVNC, since no browser will load it.
func startConsoles(t *testing.T, settings string) consoleRig {
	t.Helper()
	r := consoleRig{t: t}
	dir := t.TempDir()
	r.check(os.Mkdir(filepath.Join(dir, "core"), 0o700))
	r.check(os.WriteFile(filepath.Join(dir, "core", "rfb.js"), nil, 0o600))
	r.Rig = rig.Start(t, rig.Options{More: fmt.Sprintf("[console]\nnovnc_dir = '%s'\n%s", dir, settings)})
	return r
}

func (r consoleRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r consoleRig) editConfig(before, after string) {
	r.t.Helper()
	text, err := os.ReadFile(r.Config)
	r.check(err)
	r.check(os.WriteFile(r.Config, []byte(strings.Replace(string(text), before, after, 1)), 0o600))
}

// link asks for a console, and has the DBA approve it.
func (r consoleRig) link(vmid int) string {
	r.t.Helper()
	var result struct {
		URL string `json:"url"`
	}
	id := r.Call("open_console", `{"vmid": %d, "again": true}`, vmid).Is("pending").RequestID
	r.Approve(id, rig.DBA).Is("done").Into(&result)
	return result.URL
}

func (r consoleRig) tickets() int { return r.PVE.Count("POST", "/nodes/*/*/*/vncproxy") }

// wantTrail compares what people did with consoles, as "kind person note".
func (r consoleRig) wantTrail(want ...string) {
	r.t.Helper()
	_, trail := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit", "")
	var got []string
	for line := range strings.Lines(trail) {
		var record struct{ Kind, Person, Note string }
		r.check(json.Unmarshal([]byte(line), &record, json.MatchCaseInsensitiveNames(true)))
		if strings.HasPrefix(record.Kind, "console_") || record.Kind == "recheck" {
			got = append(got, strings.TrimSpace(record.Kind+" "+record.Person+" "+record.Note))
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		r.t.Errorf("the trail has %q, want %q", got, want)
	}
}

// visitor is a person who is signed in, without a browser.
type visitor struct {
	consoleRig
	client *http.Client
	csrf   string
}

func (r consoleRig) signIn(name string) visitor {
	r.t.Helper()
	jar, _ := cookiejar.New(nil)
	v := visitor{consoleRig: r, client: &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
	_, page := v.read(v.client.PostForm(r.URL+"/sign-in", url.Values{"token": {rig.Token(name)}}))
	v.csrf = regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(page)[1]
	return v
}

func (v visitor) read(response *http.Response, err error) (status int, page string) {
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (v visitor) look(link string) (status int, page string) {
	return v.read(v.client.Get(link))
}

func (v visitor) click(link string) (status int, page string) {
	return v.read(v.client.PostForm(link, url.Values{"csrf": {v.csrf}}))
}

// dial returns the link's socket, or nil and the status that refused it.
func (v visitor) dial(link, origin string) (*websocket.Conn, int) {
	v.t.Helper()
	socket, response, err := (&websocket.Dialer{Jar: v.client.Jar}).Dial("ws"+strings.TrimPrefix(link, "http")+"/socket", http.Header{"Origin": {origin}})
	if response == nil {
		v.t.Fatal(err)
	}
	response.Body.Close()
	if socket != nil {
		v.t.Cleanup(func() { socket.Close() })
	}
	return socket, response.StatusCode
}

// greet plays noVNC's part of the handshake, and returns the server's first word on its screen.
func (v visitor) greet(socket *websocket.Conn) (serverInit []byte, err error) {
	for _, answer := range []string{"RFB 003.008\n", "\x01", "\x01"} {
		_, _, err := socket.ReadMessage()
		v.check(err)
		v.check(socket.WriteMessage(websocket.BinaryMessage, []byte(answer)))
	}
	_, serverInit, err = socket.ReadMessage()
	return serverInit, err
}

// connect goes on from a click until the guest's screen answers.
func (v visitor) connect(link string) *websocket.Conn {
	v.t.Helper()
	socket, status := v.dial(link, v.URL)
	if socket == nil {
		v.t.Fatalf("the socket got %d", status)
	}
	_, err := v.greet(socket)
	v.check(err)
	return socket
}

func (v visitor) open(link string) *websocket.Conn {
	v.t.Helper()
	if status, page := v.click(link); status != http.StatusOK {
		v.t.Fatalf("the click got %d: %s", status, page)
	}
	return v.connect(link)
}
