package mcpserver

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/console"
	"interlock/internal/execute"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/inspect"
	"interlock/internal/proxmox"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
	"interlock/internal/sim/sshsim"
	"interlock/internal/ssh"
	"interlock/internal/store/storetest"
	"interlock/internal/tools"
	"interlock/policy"
)

// The agents. Each one's token is its name.
const (
	hasty   = "hasty"   // is answered at once
	patient = "patient" // waits for as long as a test takes
	unasked = "unasked" // has elicitation off
	slow    = "slow"    // may make a call every few minutes
)

func testConfig() *config.Config {
	cfg := config.Default()
	for name, agent := range map[string]config.Agent{
		hasty: {}, patient: {Wait: config.Duration{Duration: time.Minute}}, unasked: {Elicitation: new(false)}, slow: {CallsPerSecond: 0.001},
	} {
		agent.TokenSHA256, agent.MaxPending = identity.HashToken(name), 50
		cfg.Agents[name] = agent
	}
	cfg.People["oncall"], cfg.People["dba"] = config.Person{}, config.Person{}
	return cfg
}

// world is a server with a real gate, and simulated backends.
type world struct {
	*testing.T
	*Server
	pve    *pvesim.Server
	client *http.Client
	url    string
}

func newWorld(t *testing.T, rules string) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, pve: pvetest.StartWith(t, pvesim.Options{})}
	host := must(sshsim.Start(t.TempDir(), "web1"))
	t.Cleanup(host.Close)
	cfg := testConfig()
	cfg.Proxmox["lab"], cfg.SSH["web1"] = w.pve.Cluster(), host.Host()
	clusters, hosts := must(proxmox.NewClusters(cfg.Proxmox, proxmox.Options{})), must(ssh.New(cfg.SSH))
	t.Cleanup(func() { hosts.Close(); clusters.Close() })

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "test.rego"), []byte("package interlock\n"+rules), 0o600); err != nil {
		t.Fatal(err)
	}
	engine := must(policy.Load(policy.Options{Dir: dir, Stock: true}))
	st, catalog, directory := storetest.Open(t), tools.New(cfg, clusters.Views()), identity.NewDirectory(cfg)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	g := gate.New(gate.Options{
		Store: st, Directory: directory, Log: log, Policy: func() gate.Policy { return engine },
		Tools: catalog, Inspector: inspect.New(clusters.Views(), hosts), Executor: execute.New(clusters, hosts, catalog, console.Links{}),
	})
	var running sync.WaitGroup
	running.Go(func() { g.Run(t.Context()) })
	t.Cleanup(func() { running.Wait(); g.Drain(context.Background()) })

	w.Server = New(Options{Gate: g, Directory: directory, Key: st.Key(), PublicURL: "http://127.0.0.1:7470", Log: log})
	server := httptest.NewServer(w.Server)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	w.client, w.url = server.Client(), server.URL
	return w
}

// response is the last message of an HTTP response.
type response struct {
	ID     jsontext.Value `json:"id"`
	Error  *jsonrpc.Error `json:"error"`
	Result struct {
		Reply     jsontext.Value              `json:"structuredContent"`
		State     string                      `json:"requestState"`
		Questions map[string]requestedOfHuman `json:"inputRequests"`
	} `json:"result"`
	status  int
	session string
	reply   reply
}

type requestedOfHuman struct {
	Params mcp.ElicitParams `json:"params"`
}

func (r response) question() mcp.ElicitParams { return r.Result.Questions[questionKey].Params }

// open posts a body as an agent, with pairs of header names and values.
func (w *world) open(ctx context.Context, agent string, body io.Reader, header ...string) *http.Response {
	w.Helper()
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, w.url, body))
	request.Header = http.Header{"Authorization": {"Bearer " + agent}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return must(w.client.Do(request))
}

func (w *world) post(agent, body string, header ...string) (r response) {
	w.Helper()
	answer := w.open(w.Context(), agent, strings.NewReader(body), header...)
	defer answer.Body.Close()
	data := must(io.ReadAll(answer.Body))
	if _, last, isStream := bytes.CutLast(data, []byte("\ndata: ")); isStream {
		data = last
	}
	if json.Unmarshal(data, &r) == nil && r.Result.Reply != nil {
		if err := json.Unmarshal(r.Result.Reply, &r.reply); err != nil {
			w.Fatal(err)
		}
	}
	r.status, r.session = answer.StatusCode, answer.Header.Get("Mcp-Session-Id")
	return r
}

// The elicitation that a client declares.
const (
	noElicitation = `{}`
	forms         = `{"elicitation": {}}`
	pages         = `{"elicitation": {"url": {}}}`
	formsAndPages = `{"elicitation": {"form": {}, "url": {}}}`
)

// stateless makes a call in the stateless era. More is further members of its parameters.
func (w *world) stateless(agent, capabilities, tool, arguments, more string) response {
	w.Helper()
	return w.post(agent, fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s, %s "_meta": {
		"io.modelcontextprotocol/protocolVersion": %q, "io.modelcontextprotocol/clientCapabilities": %s}}}`, tool, arguments, more, statelessSince, capabilities),
		"Mcp-Protocol-Version", statelessSince, "Mcp-Method", "tools/call", "Mcp-Name", tool)
}

func (w *world) call(agent, tool, arguments string) response {
	w.Helper()
	return w.stateless(agent, noElicitation, tool, arguments, "")
}

// greet opens a legacy session, and returns its headers.
func (w *world) greet(agent, capabilities string) []string {
	w.Helper()
	const version = "2025-11-25"
	greeted := w.post(agent, fmt.Sprintf(`{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
		"protocolVersion": %q, "capabilities": %s, "clientInfo": {"name": "test", "version": "1"}}}`, version, capabilities))
	header := []string{"Mcp-Session-Id", greeted.session, "Mcp-Protocol-Version", version}
	if status := w.post(agent, `{"jsonrpc": "2.0", "method": "notifications/initialized"}`, header...).status; status != http.StatusAccepted {
		w.Fatalf("the session was not opened: %+v, then %d", greeted, status)
	}
	return header
}

func (w *world) vote(id, person string, decision approval.Decision) {
	w.Helper()
	must(w.Gate.Vote(gate.Actor{Person: w.Directory.People()[person], Channel: approval.API}, id, approval.Ballot{Decision: decision}))
}

func (w *world) is(r response, status approval.Status) response {
	w.Helper()
	if r.reply.Status != status {
		w.Fatalf("want %s, got %s (HTTP %d, error %v, question %q)", status, r.Result.Reply, r.status, r.Error, r.question().Message)
	}
	return r
}

func (w *world) wantWrites(want int) {
	w.Helper()
	if got := w.pve.Writes(); len(got) != want {
		w.Fatalf("Proxmox received %v, want %d writes", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
