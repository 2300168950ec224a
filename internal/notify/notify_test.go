package notify_test

import (
	"context"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/daemon"
	"interlock/internal/identity"
	"interlock/internal/notify"
	"interlock/internal/plan"
	"interlock/internal/seal"
	"interlock/internal/sim/pvesim"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
	"interlock/policy"
)

const (
	publicURL = "https://gate.example.com"
	topic     = "/SECRET-TOPIC"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type post struct {
	header http.Header
	body   string
}

// receiver returns a webhook's URL, and what it is sent.
func receiver(t *testing.T, answer http.HandlerFunc) (config.Secret, chan post) {
	t.Helper()
	posts := make(chan post, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		posts <- post{r.Header, string(must(io.ReadAll(r.Body)))}
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return config.Secret(server.URL + topic), posts
}

func accept(http.ResponseWriter, *http.Request) {}

var waiting = store.Subject{Kind: store.SubjectRequest, ID: "waiting"}

// webhook has a store with the requests "waiting" and "ended".
func webhook(t *testing.T, c config.Notify) notify.Webhook {
	t.Helper()
	dir := t.TempDir()
	s := must(store.Open(must(bolt.Open(filepath.Join(dir, "db"))), store.Options{Key: must(seal.Load(filepath.Join(dir, "key"))), Log: slog.Default()}))
	t.Cleanup(func() { s.Close() })
	err := s.Update(func(tx *store.Tx) error {
		for _, id := range []string{"waiting", "ended"} {
			step := plan.Step{Summary: "Stop VM 1 (a\nb)", Targets: []plan.Target{{Kind: plan.KindGuest, VMID: 1}}}
			r := &approval.Request{ID: id, Agent: "assistant", Reason: "PRIVATE", Steps: []approval.Step{{Step: step, Status: approval.Waiting}}}
			if r.Park([]policy.Terms{{Rule: "destructive", Approvals: 1, Expires: policy.Duration(time.Hour)}}, tx.Now); id == "ended" {
				r.Expire(r.ExpiresAt)
			}
			tx.AddRequest(r)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return notify.Webhook{Config: c, Store: s, PublicURL: publicURL}
}

func TestOnlyAWaitingRequestIsToldAndOnlyOnce(t *testing.T) {
	url, posts := receiver(t, accept)
	w := webhook(t, config.Notify{URL: url, Token: "tk", Format: config.FormatText})
	for _, subject := range []store.Subject{
		{Kind: store.SubjectCheckpoint, ID: "waiting"}, {Kind: store.SubjectFreeze},
		{Kind: store.SubjectRequest, ID: "ended"}, {Kind: store.SubjectRequest, ID: "none"}, waiting, waiting,
	} {
		if again := must(w.Deliver(t.Context(), subject)); !again.IsZero() {
			t.Errorf("%v is to be delivered again", subject)
		}
	}
	if len(posts) != 1 {
		t.Fatalf("%d posts", len(posts))
	}
	got, link := <-posts, publicURL+"/requests/waiting"
	if got.body != `Agent assistant asks: Stop VM 1 (a\u{A}b)`+"\n"+link+"\n" || got.header.Get("Click") != link || got.header.Get("Authorization") != "Bearer tk" {
		t.Errorf("posted %+v", got)
	}
}

func TestFailuresAreTriedAgainAndKeepTheURLSecret(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"answered 403": func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusForbidden) },
		"answered 302": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, topic, http.StatusFound) },
		"did not answer": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			must(io.WriteString(conn, topic+"\r\n\r\n"))
		},
	} {
		url, posts := receiver(t, answer)
		w := webhook(t, config.Notify{URL: url})
		for range 2 {
			_, err := w.Deliver(t.Context(), waiting)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), topic) || strings.Contains(err.Error(), "127.0.0.1") {
				t.Errorf("error %v, want %q", err, want)
			}
		}
		if len(posts) != 2 {
			t.Errorf("%s: %d posts", want, len(posts))
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	url, _ := receiver(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	earliest := time.Now().Add(10 * time.Minute)
	if again := must(webhook(t, config.Notify{URL: url}).Deliver(t.Context(), waiting)); again.Before(earliest) {
		t.Errorf("tried again at %v", again)
	}
}

func TestDaemonPostsJSON(t *testing.T) {
	url, posts := receiver(t, accept)
	cluster := must(pvesim.Start(pvesim.Options{}))
	defer cluster.Close()
	c := config.Default()
	c.DataDir, c.PublicURL, c.Notify = t.TempDir(), publicURL, &config.Notify{URL: url, Format: config.FormatJSON}
	c.KeyFile, c.Proxmox["lab"] = filepath.Join(c.DataDir, "key"), cluster.Cluster()
	c.Agents["assistant"], c.People["oncall"] = config.Agent{MaxPending: 1}, config.Person{TokenSHA256: identity.HashToken("o")}
	d := must(daemon.Open(c, slog.New(slog.DiscardHandler)))
	defer d.Close()
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- d.Serve(ctx, must(net.Listen("tcp", "127.0.0.1:0"))) }()
	defer func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()

	agent, _ := d.Directory.Agent("assistant")
	r := must(d.Gate.Call(ctx, agent, "delete_guest", []byte(`{"vmid": 106, "reason": "PRIVATE"}`)))
	if r.Status != approval.Pending {
		t.Fatalf("the request is %s", r.Status)
	}
	want := `{"event":"request.pending","id":"` + r.ID + `","title":"` + r.Title() + `","agent":"assistant","rules":["destructive"],` +
		`"url":"` + publicURL + "/requests/" + r.ID + `","expires_at":` + string(must(json.Marshal(r.ExpiresAt))) + "}"
	if got := <-posts; got.body != want || got.header.Get("Content-Type") != "application/json" {
		t.Errorf("posted %+v, want %s", got, want)
	}
}
