package slack_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/daemon"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/slacksim"
	"interlock/internal/sim/sshsim"
	"interlock/internal/store"
)

// Users of the simulated workspace. The stranger is not a configured person.
const (
	oncall   = "U00000ONCALL"
	dba      = "U00000000DBA"
	stranger = "U000STRANGER"
)

type (
	args    = map[string]any
	message = slacksim.Message
)

// world is the real daemon between a simulated Slack and simulated machines.
type world struct {
	*testing.T
	ctx    context.Context
	slack  *slacksim.Server
	pve    *pvesim.Server
	host   *sshsim.Server
	config *config.Config
	daemon *daemon.Daemon
	log    logBuffer
	stop   func()
}

// start returns a world that is connected to Slack, with rules beside the stock ones.
func start(t *testing.T, rules string) *world {
	t.Helper()
	w := prepare(t, rules)
	w.serve()
	w.connected()
	return w
}

func prepare(t *testing.T, rules string) *world {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	w, dir := &world{T: t, ctx: ctx, config: config.Default()}, t.TempDir()
	w.slack, w.pve, w.host = must(slacksim.Start()), must(pvesim.Start(pvesim.Options{})), must(sshsim.Start(dir, "web1"))
	t.Cleanup(func() {
		w.slack.Close()
		w.pve.Close()
		w.host.Close()
		w.checkAllWasFit()
	})

	c := w.config
	c.PublicURL, c.DataDir, c.KeyFile, c.Policy.Dir = "https://gate.example.com", dir, filepath.Join(dir, "key"), t.TempDir()
	c.Proxmox["lab"], c.SSH["web1"], c.Slack = w.pve.Cluster(), w.host.Host(), new(w.slack.Config())
	c.Agents["assistant"] = config.Agent{TokenSHA256: identity.HashToken("a"), Owner: "oncall", Wait: c.Wait, MaxPending: 200}
	c.People["oncall"] = config.Person{TokenSHA256: identity.HashToken("o"), SlackID: oncall, Groups: []string{"ops", "admin"}}
	c.People["dba"] = config.Person{TokenSHA256: identity.HashToken("d"), SlackID: dba, Groups: []string{"dba"}}
	w.ok(os.WriteFile(filepath.Join(c.Policy.Dir, "rules.rego"), []byte("package interlock\n"+rules), 0o600))
	return w
}

func (w *world) serve() {
	w.Helper()
	d, err := daemon.Open(w.config, slog.New(slog.NewTextHandler(&w.log, nil)))
	w.ok(err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- d.Serve(ctx, must(net.Listen("tcp", "127.0.0.1:0"))) }()
	w.daemon, w.stop = d, sync.OnceFunc(func() {
		cancel()
		w.ok(<-served)
		w.ok(d.Close())
	})
	w.Cleanup(w.stop)
}

// checkAllWasFit holds every test to Slack's limits, and to the promises about text and tokens.
func (w *world) checkAllWasFit() {
	for _, refusal := range w.slack.Refusals() {
		if len(refusal.Details) > 0 && refusal.Code != "missing_scope" || refusal.Method == "socket" {
			w.Errorf("Slack refused: %s", refusal)
		}
	}
	for _, m := range w.slack.Messages() {
		if m.Unfurls || len(m.Links)+len(m.Emoji) > 0 || len(m.Markup) > 0 && !slices.Equal(m.Markup, []string{mentionsOf(m)}) {
			w.Errorf("live text: unfurls %t, links %q, emoji %q, markup %q", m.Unfurls, m.Links, m.Emoji, m.Markup)
		}
	}
	if log := w.log.String(); strings.Contains(log, string(w.config.Slack.BotToken)) || strings.Contains(log, string(w.config.Slack.AppToken)) {
		w.Error("a token is in the log")
	} else if w.Failed() {
		w.Log(log)
	}
}

func mentionsOf(m message) string {
	return strings.NewReplacer("@S", "<!subteam^S", "@U", "<@U").Replace(strings.Join(m.Mentions, "> ")) + ">"
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for !done() {
		if w.ctx.Err() != nil {
			w.Fatalf("waited in vain until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (w *world) connected() {
	w.Helper()
	w.until("Slack is connected", func() bool { return w.slack.Connections() > 0 && w.daemon.Slack.Connected() })
}

func (w *world) call(tool string, arguments args) *approval.Request {
	w.Helper()
	agent, _ := w.daemon.Directory.Agent("assistant")
	answer, err := w.daemon.Gate.Call(w.ctx, agent, tool, must(json.Marshal(arguments)))
	w.ok(err)
	return answer.Request
}

// ask parks a request, and waits for its card.
func (w *world) ask(tool string, arguments args) (id string, card message) {
	w.Helper()
	r := w.call(tool, arguments)
	if r.Status != approval.Pending {
		w.Fatalf("the request is %s: %v", r.Status, r.Error)
	}
	return r.ID, w.await(about(r.ID))
}

func (w *world) request(id string) *approval.Request { return must(w.daemon.Gate.Request(id)) }

func (w *world) onPage(name string) gate.Actor {
	return gate.Actor{Person: w.daemon.Directory.People()[name], Channel: approval.Page}
}

func (w *world) approveOnPage(name, id string) {
	w.Helper()
	_, err := w.daemon.Gate.Vote(w.onPage(name), id, approval.Ballot{Decision: approval.Approve})
	w.ok(err)
}

// deliver does what another replica's courier would.
func (w *world) deliver(kind, id string) time.Time {
	w.Helper()
	again, err := w.daemon.Slack.Deliver(w.ctx, store.Subject{Kind: kind, ID: id})
	w.ok(err)
	return again
}

// about matches the messages that link to a request's page.
func about(id string) func(message) bool {
	return func(m message) bool {
		page, _ := m.Button("Open page")
		return page.URL == "https://gate.example.com/requests/"+id
	}
}

var containing = slacksim.Containing

func (w *world) await(conditions ...func(message) bool) message {
	w.Helper()
	m, err := w.slack.WaitMessage(w.ctx, conditions...)
	if err != nil {
		for _, m := range w.slack.Messages() {
			w.Logf("in Slack:\n%s", m.Text)
		}
		w.Fatal(err)
	}
	return m
}

func (w *world) click(user string, m message, button string) {
	w.Helper()
	w.ok(w.slack.Click(w.ctx, user, m, button))
}

// refused clicks, and expects a private explanation.
func (w *world) refused(user string, m message, button, why string) {
	w.Helper()
	match := []func(message) bool{slacksim.EphemeralTo(user), containing("did not count", why)}
	before := len(w.slack.Messages(match...))
	w.click(user, m, button)
	if _, err := w.slack.WaitMessages(w.ctx, before+1, match...); err != nil {
		w.Fatalf("no explanation with %q: %v", why, err)
	}
}

func (w *world) fillIn(user string, m message, button, reason string) error {
	w.Helper()
	w.click(user, m, button)
	return w.slack.Submit(w.ctx, must(w.slack.WaitModal(w.ctx, user)), reason)
}

// forged returns a message with a button that the app never put there.
func forged(m message, action, value string) message {
	m.Buttons = []slacksim.Button{{Label: action, ActionID: action, BlockID: "forged", Value: value}}
	return m
}

func (w *world) wantButtons(m message, actions ...string) {
	w.Helper()
	var got []string
	for _, b := range m.Buttons {
		got = append(got, b.ActionID)
	}
	if !slices.Equal(got, actions) {
		w.Errorf("buttons %q, want %q, on:\n%s", got, actions, m.Text)
	}
}

func (w *world) wantText(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (w *world) wantCount(what string, got, want int) {
	w.Helper()
	if got != want {
		w.Errorf("%d %s, want %d", got, what, want)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
