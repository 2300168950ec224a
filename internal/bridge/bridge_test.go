package bridge

import (
	"bufio"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/mcpserver"
)

// daemon keeps sessions as the real one does, and leaves calls to the test.
type daemon struct {
	next   http.RoundTripper
	answer func(http.ResponseWriter, *http.Request, message)

	mu       sync.Mutex
	down     bool
	sessions int
	live     string
	received []string
}

func (d *daemon) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// RoundTrip refuses connections while the daemon is down.
func (d *daemon) RoundTrip(r *http.Request) (*http.Response, error) {
	var down bool
	if d.set(func() { down = d.down }); down {
		httptrace.ContextClientTrace(r.Context()).GetConn(r.Host)
		return nil, errors.New("connection refused")
	}
	return d.next.RoundTrip(r)
}

func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := decode(body)
	session, lost := r.Header.Get(sessionHeader), false
	d.set(func() {
		if m.Method == initialize {
			d.sessions++
			d.live = fmt.Sprint("session", d.sessions)
			w.Header().Set(sessionHeader, d.live)
		}
		if lost = session != "" && session != d.live; !lost {
			d.received = append(d.received, fmt.Sprintln(r.Method, session, r.Header.Get(versionHeader), r.Header.Get("Mcp-Name"), string(body)))
		}
	})
	switch {
	case lost:
		http.Error(w, "session not found", http.StatusNotFound)
	case m.Method == initialize:
		emit(w, `"id": %s, "result": {"protocolVersion": "2025-06-18"}`, m.ID)
	case m.Method != "" && m.ID != nil:
		d.answer(w, r, m)
	}
}

func emit(w http.ResponseWriter, members string, values ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, ":\n\nevent: message\ndata: {\"jsonrpc\": \"2.0\", "+members+"}\n\n", values...)
	w.(http.Flusher).Flush()
}

func succeed(w http.ResponseWriter, _ *http.Request, m message) {
	emit(w, `"id": %s, "result": {}`, m.ID)
}

func cut(http.ResponseWriter, *http.Request, message) { panic(http.ErrAbortHandler) }

// client is the other end of a bridge's stdio.
type client struct {
	*testing.T
	*daemon
	in    io.WriteCloser
	lines chan string
}

// bridged runs a test on a fake clock.
func bridged(t *testing.T, test func(*client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		d := &daemon{answer: succeed}
		d.next = httptest.NewTestServer(t, d).Client().Transport
		stdin, in := io.Pipe()
		out, stdout := io.Pipe()
		c := &client{T: t, daemon: d, in: in, lines: make(chan string, 100)}
		var running sync.WaitGroup
		running.Go(func() {
			defer stdout.Close()
			o := Options{Endpoint: "http://daemon/mcp", Client: &http.Client{Transport: d}, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
			if err := Run(t.Context(), stdin, stdout, o); err != nil {
				t.Error(err)
			}
		})
		running.Go(func() {
			for lines := bufio.NewScanner(out); lines.Scan(); {
				c.lines <- lines.Text()
			}
		})
		defer running.Wait()
		defer in.Close()
		test(c)
		if synctest.Wait(); len(c.lines) > 0 {
			t.Errorf("the client also got %s", <-c.lines)
		}
	})
}

func (c *client) say(members string, values ...any) {
	fmt.Fprintf(c.in, "{\"jsonrpc\": \"2.0\", "+members+"}\n", values...)
	synctest.Wait()
}

// hears takes the next line, which must be a message that holds all the parts.
func (c *client) hears(parts ...string) message {
	c.Helper()
	select {
	case line := <-c.lines:
		m, refusal := decode([]byte(line))
		if refusal != nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			c.Fatalf("the client got %s, want %q in it", line, parts)
		}
		return m
	case <-time.After(time.Minute):
		c.Fatalf("the client got nothing, want %q", parts)
		return message{}
	}
}

func (c *client) greet() {
	c.say(`"id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}`)
	c.hears(`"id":0`, "2025-06-18")
	c.say(`"method": "notifications/initialized"`)
}

func (c *client) call(id int, tool string) {
	c.say(`"id": %d, "method": "tools/call", "params": {"name": %q, "arguments": {"again": true}}`, id, tool)
}

func (c *client) daemonGot(want int, part string) {
	c.Helper()
	synctest.Wait()
	if all := strings.Join(c.received, ""); strings.Count(all, part) != want {
		c.Errorf("want %s %d times in what the daemon got:\n%s", part, want, all)
	}
}

func TestMessagesPassAsWritten(t *testing.T) {
	bridged(t, func(c *client) {
		const arguments = `{"vmid":9007199254740993,"vmid":1e2,"text":"\u00fc\n"}`
		c.say(`"id": "a", "method": "tools/call", "params": {"name": "get_guest", "arguments": %s, "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "more": 1}}`, arguments)
		c.hears(`"id":"a","result"`)
		for _, part := range []string{arguments, `"more":1`, "2026-07-28 get_guest"} {
			c.daemonGot(1, part)
		}
	})
}

func TestBadLinesAreRefusedAndTheBridgeGoesOn(t *testing.T) {
	bridged(t, func(c *client) {
		for line, want := range map[string]string{
			`{"jsonrpc": `: `"id":null,"error":{"code":-32700`,
			`[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]`: `"id":null,"error":{"code":-32600`,
			`{"id": 1, "method": "ping"}`:                     `"error":{"code":-32600`,
			`{"jsonrpc": "2.0", "id": {}, "method": "ping"}`:  `"id":null,"error":{"code":-32600`,
			`{"jsonrpc": "2.0", "id": 5, "method": "ping", "params": "` + strings.Repeat("x", 2*mcpserver.MaxMessage) + `"}`: `"id":5,"error":{"code":-32600`,
			"\r\n" + `{"jsonrpc": "2.0", "id": 6, "method": "ping"}` + "\r":                                                  `"id":6,"result"`,
		} {
			fmt.Fprintln(c.in, line)
			c.hears(want)
		}
		c.daemonGot(1, "ping")
	})
}

func TestCallsWaitForARestartAndShareANewSession(t *testing.T) {
	bridged(t, func(c *client) {
		c.greet()
		c.set(func() { c.down, c.live = true, "" })
		c.call(1, "reset_guest")
		c.call(2, "reset_guest")
		synctest.Sleep(patience - time.Second)
		c.set(func() { c.down = false })
		c.hears(`"result":{}`)
		c.hears(`"result":{}`)
		c.daemonGot(2, `"elicitation":{}`)
		c.daemonGot(2, initialized)
		c.daemonGot(2, "reset_guest")
		c.in.Close()
		c.daemonGot(1, "DELETE session2 2025-06-18")
	})
}

func TestDaemonThatStaysDown(t *testing.T) {
	bridged(t, func(c *client) {
		c.set(func() { c.down = true })
		c.call(1, "reset_guest")
		c.hears(`"id":1`, `"code":"unreachable"`, `"retryable":true`, `"isError":true`)
		c.say(`"id": 2, "method": "tools/list"`)
		c.hears(`"id":2,"error"`, "connection refused")
	})
}

func TestChangeThatIsCutOffIsNeverSentAgain(t *testing.T) {
	for name, test := range map[string]struct {
		answer func(http.ResponseWriter, *http.Request, message)
		want   []string
	}{
		"at once": {cut, []string{`"status":"unknown"`, "list_requests"}},
		"behind a proxy": {func(w http.ResponseWriter, _ *http.Request, _ message) {
			http.Error(w, "<html>", http.StatusBadGateway)
		}, []string{`"status":"unknown"`}},
		"after progress": {func(w http.ResponseWriter, r *http.Request, m message) {
			emit(w, `"method": %q, "params": {"progressToken": 1, "progress": 1, "_meta": {"interlock/request_id": "r1", "interlock/status": "running"}}`, progress)
			fmt.Fprint(w, `data: {"jsonrpc": "2.0", "id": 1, "res`)
			w.(http.Flusher).Flush()
			cut(w, r, m)
		}, []string{`"status":"running","request_id":"r1"`, "wait_request"}},
	} {
		t.Run(name, func(t *testing.T) {
			bridged(t, func(c *client) {
				c.answer = test.answer
				c.greet()
				c.call(1, "reset_guest")
				var result mcp.CallToolResult
				if err := json.Unmarshal(c.hears(test.want...).Result, &result); err != nil || len(result.Content) != 1 {
					c.Errorf("the result is %+v, %v", result, err)
				}
				synctest.Sleep(time.Minute)
				c.daemonGot(1, "reset_guest")
				c.daemonGot(1, "progressToken")
			})
		})
	}
}

func TestReadThatIsCutOffIsSentAgain(t *testing.T) {
	bridged(t, func(c *client) {
		var answered atomic.Bool
		c.answer = func(w http.ResponseWriter, r *http.Request, m message) {
			if !answered.Swap(true) {
				cut(w, r, m)
			}
			succeed(w, r, m)
		}
		c.call(1, "list_guests")
		c.hears(`"id":1,"result":{}`)
		c.daemonGot(2, "list_guests")
	})
}

func TestLateYesDoesNotReachTheNextSession(t *testing.T) {
	bridged(t, func(c *client) {
		restart := make(chan struct{})
		c.answer = func(w http.ResponseWriter, r *http.Request, m message) {
			emit(w, `"id": 1, "method": "elicitation/create", "params": {}`)
			select {
			case <-restart:
				cut(w, r, m)
			case <-r.Context().Done():
			}
		}
		c.greet()
		c.call(1, "stop_guest")
		old := c.hears("elicitation/create").ID
		c.set(func() { c.live = "" })
		restart <- struct{}{}
		c.hears(cancelled, `"requestId":`+string(old))
		c.hears(`"id":1,"result"`)

		c.call(2, "delete_guest")
		current := c.hears("elicitation/create").ID
		c.say(`"id": %s, "result": {"content": "late yes"}`, old)
		c.say(`"id": %s, "result": {"content": "no"}`, current)
		c.daemonGot(0, "late yes")
		c.daemonGot(1, `"id":1,"result":{"content":"no"}`)
	})
}

func TestCancellationEndsTheStreamAndGetsNoAnswer(t *testing.T) {
	bridged(t, func(c *client) {
		ended := make(chan struct{})
		c.answer = func(w http.ResponseWriter, r *http.Request, _ message) {
			emit(w, `"method": %q, "params": {"progressToken": "mine", "progress": 1}`, progress)
			<-r.Context().Done()
			close(ended)
		}
		c.greet()
		c.say(`"id": 1, "method": "tools/call", "params": {"name": "stop_guest", "_meta": {"progressToken": "mine"}}`)
		c.hears(progress, "mine")
		c.say(`"method": %q, "params": {"requestId": 1}`, cancelled)
		<-ended
		c.daemonGot(1, cancelled)
	})
}

func TestWhatIsNotTheDaemonIsNamedAtOnce(t *testing.T) {
	for status, want := range map[int]string{401: "INTERLOCK_TOKEN", 404: "INTERLOCK_URL", 200: "INTERLOCK_URL"} {
		bridged(t, func(c *client) {
			c.answer = func(w http.ResponseWriter, _ *http.Request, _ message) { http.Error(w, `{"page": 1}`, status) }
			c.say(`"id": 1, "method": "tools/list"`)
			c.hears(`"id":1,"error"`, want)
			c.daemonGot(1, "tools/list")
		})
	}
}
