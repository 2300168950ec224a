package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/config"
	"interlock/internal/e2e/rig"
	"interlock/internal/proxmox"
	"interlock/internal/setup"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

func noError(t *testing.T, err error, output ...string) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v\n%s", err, strings.Join(output, "\n"))
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func wantFailure(t *testing.T, output string, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("the command succeeded:\n%s", output)
	}
	wantText(t, output, parts...)
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	noError(t, err)
	if info.Mode().Perm() != want {
		t.Errorf("%s has the mode %v", path, info.Mode())
	}
}

// confineToken leaves the token only the privileges that init's commands give it.
func confineToken(t *testing.T, r *rig.Rig, version string) {
	t.Helper()
	clusters, err := proxmox.NewClusters(map[string]config.Cluster{"lab": r.PVE.Cluster()}, proxmox.Options{})
	noError(t, err)
	defer clusters.Close()
	view, err := clusters.Views().View("lab")
	noError(t, err)
	held, err := view.Permissions(t.Context())
	noError(t, err)
	for privilege := range held["/"] {
		r.PVE.Revoke(privilege)
	}
	for _, need := range setup.Needs(int(version[0] - '0')) {
		r.PVE.Grant(need.Privileges...)
	}
}

// inFolder prepares one of the program's commands, to run in a folder with answers on its stdin.
func inFolder(t *testing.T, dir, answers string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), rig.Binary, args...)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(answers), append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

func outputOf(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// serveIn starts the daemon, and returns a function that waits for a line of its log.
func serveIn(t *testing.T, dir string) (awaitLog func(text string)) {
	t.Helper()
	cmd := inFolder(t, dir, "", "serve", "--log-format", "json")
	log, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	lines := bufio.NewScanner(log)
	awaitLog = func(text string) {
		t.Helper()
		defer time.AfterFunc(rig.Patience, func() { log.Close() }).Stop()
		for lines.Scan() {
			if t.Log(lines.Text()); strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the daemon did not log %s", text)
	}
	awaitLog(`"msg":"serving"`)
	return awaitLog
}

// trusting returns a client that trusts only the certificate that init wrote in a folder.
func trusting(t *testing.T, dir string) *http.Client {
	t.Helper()
	certificate, err := os.ReadFile(filepath.Join(dir, "interlock.crt"))
	noError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, ForceAttemptHTTP2: true}}
}

func postJSON(client *http.Client, url, token, body string) string {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	reply, err := withToken{client.Transport, token}.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.Status, "\n", string(text))
}

// withToken sends a token with each request.
type withToken struct {
	next  http.RoundTripper
	token string
}

func (w withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+w.token)
	return w.next.RoundTrip(request)
}

// callTool returns the text of a tool's reply, or of the error.
func callTool(t *testing.T, client *http.Client, url, token, tool, arguments string) string {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: withToken{client.Transport, token}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		return err.Error()
	}
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: jsontext.Value(arguments)})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func TestInitThenDoctorThenServe(t *testing.T) {
	t.Parallel()
	pve, dir, listen := pvetest.StartWith(t, pvesim.Options{Version: pvesim.Version8}), t.TempDir(), rig.FreeAddress(t)
	cluster := pve.Cluster()
	answers := []string{
		"not a name", "oncall", "", "yes", // the person, the agent, a lab
		listen, "y", "", // the listener, a certificate, its URL
		cluster.URLs[1] + "/#v1:0:18", "yes", "8.4", "a-wrong-secret", string(cluster.TokenSecret),
	}
	out, err := outputOf(inFolder(t, dir, strings.Join(answers, "\r\n"), "init"))
	noError(t, err, out)
	wantText(t, out, "a name has letters", "refuses it as the secret", "VM.Monitor", "pveum user token add interlock@pve gate --privsep 0", "trust the CA")
	wantText(t, strings.ToLower(strings.ReplaceAll(out, ":", "")), cluster.Fingerprints[1])
	tokens := regexp.MustCompile(`(?s)person oncall: (\S+).*agent assistant: (\S+)`).FindStringSubmatch(out)
	for _, name := range []string{"config.toml", "proxmox-token", "pve-root-ca.pem", "interlock.key", "rules/lab.rego"} {
		wantMode(t, filepath.Join(dir, name), 0o600)
	}

	healthy := func(want ...string) {
		t.Helper()
		out, err := outputOf(inFolder(t, dir, "", "doctor"))
		noError(t, err, out)
		wantText(t, out, want...)
		if strings.Contains(out, "Fix:") {
			t.Errorf("doctor found fault with what init wrote:\n%s", out)
		}
	}
	healthy("at the first start", listen+" is free", "every privilege")
	if _, err := os.Stat(filepath.Join(dir, "data")); err == nil {
		t.Error("doctor made the data folder")
	}
	awaitLog := serveIn(t, dir)
	healthy("in use by a running Interlock", "a daemon is ready")

	// web-1 is tagged prod, and the one person suffices.
	client, url := trusting(t, dir), "https://"+listen
	answered := make(chan string, 1)
	go func() { answered <- callTool(t, client, url, tokens[2], "stop_guest", `{"vmid": 100}`) }()
	awaitLog(`"msg":"request parked"`)
	asPerson := func(args ...string) string {
		t.Helper()
		noError(t, os.WriteFile(filepath.Join(dir, "mine"), []byte(tokens[1]), 0o600))
		cmd := inFolder(t, dir, "", append(args, "--token-file", "mine", "--ca-file", "interlock.crt")...)
		cmd.Env = append(cmd.Env, "INTERLOCK_URL="+url)
		out, err := outputOf(cmd)
		noError(t, err, out)
		return out
	}
	id := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(asPerson("requests"))
	wantText(t, postJSON(client, url+"/api/requests/"+id+"/approve", tokens[1], `{}`), "200 OK")
	wantText(t, <-answered, `"status":"done"`)
	asPerson("backup", "copy.db")

	// A renewal, caught between its two files.
	next := t.TempDir()
	out, err = outputOf(inFolder(t, next, "", "init", "--no-input", "--self-signed", "--proxmox-url", cluster.URLs[0],
		"--fingerprint", cluster.Fingerprints[0], "--token-secret-file", filepath.Join(dir, "proxmox-token")))
	noError(t, err, out)
	renewed := trusting(t, next)
	answers200 := func(client *http.Client) bool {
		return strings.HasPrefix(postJSON(client, url+"/api/freeze", tokens[1], `{}`), "200")
	}
	noError(t, os.Rename(filepath.Join(next, "interlock.key"), filepath.Join(dir, "interlock.key")))
	awaitLog("the last good one stays in use")
	if !answers200(client) {
		t.Error("a bad pair replaced the good one")
	}
	out, err = outputOf(inFolder(t, dir, "", "serve"))
	wantFailure(t, out, err, "tls.cert_file", "does not match")
	out, err = outputOf(inFolder(t, dir, "", "doctor"))
	wantFailure(t, out, err, "FAIL  certificate")
	noError(t, os.Rename(filepath.Join(next, "interlock.crt"), filepath.Join(dir, "interlock.crt")))
	awaitLog("loaded the certificate")
	if !answers200(renewed) || answers200(client) {
		t.Error("the new pair is not in use")
	}
}
