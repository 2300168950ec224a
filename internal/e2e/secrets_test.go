package e2e

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
)

// Each secret is marked with the way by which it comes in.
const (
	secretParameter = "MARKparameter7f3a"
	secretLogin     = "MARKlogin51c9"
	secretHook      = "MARKwebhook80de"
	secretStdin     = "MARKstdin2b6e"
	secretNewFile   = "MARKnewfile94aa"
	secretOldFile   = "MARKoldfile0c17"
	secretOutput    = "MARKoutput6d45"
)

// spill gathers all that the daemon says or keeps, by place.
type spill struct {
	mu     sync.Mutex
	places map[string]string
}

func (s *spill) add(place, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.places[place] += text + "\n"
}

// find returns what surrounds a secret in a place, be it plain, in hex or in base64.
func (s *spill) find(place, secret string) string {
	forms := []string{secret, hex.EncodeToString([]byte(secret))}
	for skip := range 3 {
		whole := secret[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range forms {
		if text := s.places[place]; strings.Contains(text, form) {
			at := strings.Index(text, form)
			return text[max(0, at-150):min(len(text), at+100)]
		}
	}
	return ""
}

func fetch(t *testing.T, client *http.Client, request *http.Request) (status int, body string) {
	t.Helper()
	response, err := client.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Error(err)
	}
	return response.StatusCode, string(text)
}

func TestSecretsStayIn(t *testing.T) {
	t.Parallel()
	s := &spill{places: map[string]string{}}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		s.add("the webhook", string(body))
		panic(http.ErrAbortHandler) // an HTTP client's error quotes the URL
	}))
	defer hook.Close()
	r := rig.Prepare(t, rig.Options{Slack: true, Store: rig.Bolt, More: fmt.Sprintf("[notify]\nurl = \"%s/%s\"\ntoken = %[2]q", hook.URL, secretHook)})
	host := r.Host.Host()
	r.Reconfigure("[ssh.web1]", fmt.Sprintf("[ssh.locked]\naddress = %q\nuser = \"root\"\npassword = %q\nknown_hosts_file = '%s'\n\n[ssh.web1]",
		host.Address, secretLogin, host.KnownHostsFile))
	r.Start("--log-level=debug")

	ids := sendSecrets(t, r, s)
	gatherSpill(t, r, s, ids)

	key, err := os.ReadFile(host.KeyFile)
	must(t, err)
	keyLines := strings.Split(string(key), "\n")
	const nowhere, pageOnly = "", "the page"
	for secret, allowed := range map[string]string{
		string(r.PVE.Cluster().TokenSecret): nowhere, slacksim.BotToken: nowhere, slacksim.AppToken: nowhere, keyLines[len(keyLines)-4]: nowhere,
		rig.Token(rig.Assistant): nowhere, rig.Token(rig.Oncall): nowhere, secretLogin: nowhere, secretHook: nowhere, secretParameter: nowhere,
		secretStdin: pageOnly, secretNewFile: pageOnly, secretOldFile: pageOnly, secretOutput: pageOnly + " and replies",
	} {
		for place := range s.places {
			if found, wanted := s.find(place, secret), strings.Contains(allowed, place); found != "" && !wanted {
				t.Errorf("%s is in %s: %q", secret, place, found)
			} else if found == "" && wanted {
				t.Errorf("%s is not in %s, where it belongs", secret, place)
			}
		}
	}
	// The search proves something only in places that tell of the requests at all.
	for _, place := range []string{"replies", "the log", "Slack", "the webhook", "the page", "the API", "the trail", "the command line", "the database"} {
		if s.find(place, ids[0]) == "" {
			t.Errorf("%s does not tell of the first request: %.500q", place, s.places[place])
		}
	}
}

// sendSecrets passes secrets in by every way, to success and to failure, and returns the requests that came of it.
func sendSecrets(t *testing.T, r *rig.Rig, s *spill) (ids []string) {
	t.Helper()
	call := func(tool, arguments string, values ...any) rig.Reply {
		t.Helper()
		reply := r.Do(tool, arguments, values...)
		if s.add("replies", reply.Text); reply.RequestID != "" {
			ids = append(ids, reply.RequestID)
		}
		return reply
	}
	approve := func(asked rig.Reply) rig.Reply {
		t.Helper()
		_, pending := r.HTTP(rig.Oncall, http.MethodGet, "/api/requests/"+asked.Is("pending").RequestID, "")
		s.add("the API", pending)
		reply := r.Approve(asked.RequestID, rig.Oncall)
		s.add("replies", reply.Text)
		return reply
	}
	setPassword := func(suffix, more string) rig.Reply {
		t.Helper()
		return call("update_guest", `{"vmid": 105, "set": {"cipassword": "%s%s"}%s}`, secretParameter, suffix, more)
	}

	first := setPassword("", "")
	rig.Eventually(t, "the webhook was tried", func() bool { return s.find("the webhook", first.RequestID) != "" })
	approve(first).Is("done")
	if sent := r.PVE.Writes()[0].Params.Get("cipassword"); sent != secretParameter {
		t.Errorf("Proxmox received the password %q", sent)
	}
	setPassword("-dry", `, "dry_run": true`).Is("dry_run")
	setPassword("-bad", `, "colour": "red"`).Is("failed", "invalid_argument")
	call("update_guest", `{"vmid": 105, "set": {"cipassword": {%[1]q: [%[1]q]}}}`, secretParameter).Is("failed", "invalid_argument")
	call("update_guest", `{"vmid": 105, "set": {"cipassword": %[1]q, "cipassword": %[1]q}}`, secretParameter).Is("failed", "invalid_argument")
	call("update_guest", `{"vmid": 105, "set": "cipassword=%s"}`, secretParameter).Is("failed", "invalid_argument")
	call("ssh_exec", `{"host": "web1", "command": "chpasswd", "stdin": [%q]}`, secretStdin).Is("failed", "invalid_argument")
	call("update_guest", `{"vmid": 102, "set": {"cipassword": %q}}`, secretParameter).Is("denied")
	call("call_api", `{"method": "POST", "path": "/access/users", "params": {"userid": "new@pve", "password": "%s"}}`, strings.Repeat(secretParameter, 10)).Is("failed", "invalid_argument")
	call("call_api", `{"method": "POST", "path": "/access/users", "params": {"userid": "new@pve", "password": %q}}`, secretParameter).Is("pending")
	call("submit_change", `{"steps": [{"tool": "update_guest", "arguments": {"vmid": 104, "set": {"cipassword": %q}}}]}`, secretParameter).Is("pending")
	call("get_guest", `{"vmid": 105}`).Is("done")
	call("call_api", `{"method": "GET", "path": "/nodes/pve1/qemu/105/config"}`).Is("done")

	// Proxmox quotes what it refuses.
	r.PVE.Intercept(func(request pvesim.Request) pvesim.Fault {
		if request.Method == http.MethodGet {
			return nil
		}
		return pvesim.Status(http.StatusInternalServerError, fmt.Sprint("invalid ", request.Params, " from ", string(r.PVE.Cluster().TokenSecret)))
	})
	approve(setPassword("-2", "")).Is("failed", "backend_error")
	approve(call("guest_exec", `{"vmid": 105, "command": "chpasswd", "stdin": %q}`, secretStdin)).Is("unknown")
	approve(call("write_file", `{"vmid": 105, "path": "/etc/motd", "content": %q}`, secretNewFile)).Is("unknown")
	r.PVE.Intercept(nil)
	r.PVE.FailNextTask("vzcreate", "bad password "+secretParameter, "setting "+secretParameter)
	call("create_container", `{"node": "pve1", "template": "local:vztmpl/ubuntu-24.04-standard_24.04-2_amd64.tar.zst", "set": {"password": %q}}`, secretParameter).Is("failed", "task_failed")

	call("ssh_exec", `{"host": "locked", "command": "uptime"}`).Is("failed", "backend_auth")
	call("list_targets", `{}`).Is("done")
	r.Host.SetFile("/etc/app.conf", secretOldFile)
	call("write_file", `{"host": "web1", "path": "/etc/app.conf", "content": %q, "dry_run": true}`, secretNewFile).Is("dry_run")
	approve(call("write_file", `{"host": "web1", "path": "/etc/app.conf", "content": %q}`, secretNewFile)).Is("done")
	overtaken := call("write_file", `{"host": "web1", "path": "/etc/app.conf", "content": "other"}`)
	r.Host.SetFile("/etc/app.conf", secretOutput)
	if stale := approve(overtaken).Is("stale"); strings.Contains(stale.Text, "SHA-256") {
		t.Errorf("the agent is told of the file's content: %s", stale.Text)
	}
	approve(call("read_file", `{"host": "web1", "path": "/etc/app.conf"}`)).Is("done")

	r.Host.Handle(func(context.Context, sshsim.Command) sshsim.Reply {
		return sshsim.Reply{Stdout: secretOutput, Stderr: secretOutput, ExitCode: 1}
	})
	call("ssh_exec", `{"host": "web1", "command": "uptime"}`).Is("done")
	approve(call("submit_change", `{"steps": [{"tool": "ssh_exec", "arguments": {"host": "web1", "command": "chpasswd", "stdin": %q}}]}`, secretStdin)).Is("failed", "command_failed")
	approve(call("guest_exec", `{"vmid": 105, "command": "true", "stdin": %q}`, secretStdin)).Is("done")
	call("call_api", `{"method": "POST", "path": "/nodes/pve1/qemu/105/agent/exec", "params": {"command": ["chpasswd"], "input-data": %q}}`, secretStdin).Is("pending")
	call("call_api", `{"method": "POST", "path": "/nodes/pve1/qemu/105/agent/file-write", "params": {"file": "/etc/motd", "content": %q}}`, secretNewFile).Is("pending")
	call("list_requests", `{"limit": 100}`).Is("done")
	return ids
}

// gatherSpill adds all that people are shown and all that is kept. It stops the daemon.
func gatherSpill(t *testing.T, r *rig.Rig, s *spill, ids []string) {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	for _, name := range []string{rig.Assistant, rig.Oncall} { // the first fails
		response, err := browser.PostForm(r.URL+"/sign-in", url.Values{"token": {rig.Token(name)}})
		must(t, err)
		response.Body.Close()
	}
	pages, api := []string{"/", "/history"}, []string{"/api/requests", "/metrics"}
	for _, id := range ids {
		pages, api = append(pages, "/requests/"+id), append(api, "/api/requests/"+id)
	}
	for _, path := range pages {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+path, nil)
		must(t, err)
		_, page := fetch(t, browser, request)
		s.add("the page", page)
	}
	for _, path := range api {
		_, body := r.HTTP(rig.Oncall, http.MethodGet, path, "")
		s.add("the API", body)
	}
	_, export := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit", "")
	s.add("the trail", export)
	for _, args := range [][]string{{"requests", ids[0], tokenFile(t, r, rig.Oncall)}, {"audit", "list", tokenFile(t, r, rig.Oncall)}, {"doctor", "--config", r.Config}} {
		out, _ := r.Run(args...) // doctor fails, at the locked host
		s.add("the command line", out)
	}

	for _, id := range ids {
		if request := r.Request(id); request.Parked() {
			rig.Eventually(t, "the request has a card", func() bool {
				return len(r.Slack.Messages(func(m slacksim.Message) bool { return strings.Contains(string(m.Blocks), id) })) > 0
			})
		}
	}
	r.Stop()
	for _, m := range r.Slack.Messages() {
		s.add("Slack", m.Fallback+string(m.Blocks)+string(m.Metadata.EventPayload))
	}
	s.add("the log", r.Log())
	database, err := os.ReadFile(filepath.Join(r.Dir, "data", "interlock.db"))
	must(t, err)
	s.add("the database", string(database))
}
