package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"interlock/internal/e2e/rig"
)

// rawCall posts a tool call that an MCP client would refuse to encode.
func rawCall(t *testing.T, r *rig.Rig, tool, arguments string) (status int, reply string) {
	t.Helper()
	const meta = `{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}`
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"_meta": %s, "name": %q, "arguments": %s}}`, meta, tool, arguments)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL+"/mcp", strings.NewReader(body))
	must(t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + rig.Token(rig.Assistant)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool},
	}
	return fetch(t, http.DefaultClient, request)
}

func TestSizesAreServedUpToTheirLimitsAndRefusedPastThem(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	text := func(n int) string { return strings.Repeat("a", n) }
	for _, c := range []struct {
		field, tool string
		limit       int
		arguments   func(n int) string
	}{
		{"command", "ssh_exec", 100_000, func(n int) string { return `"host": "web1", "command": "` + text(n) + `"` }},
		{"argv", "ssh_exec", 1000, func(n int) string { return `"host": "web1", "argv": ["rm"` + strings.Repeat(`, "a"`, n-1) + `]` }},
		{"stdin", "ssh_exec", 1 << 20, func(n int) string { return `"host": "web1", "command": "cat", "stdin": "` + text(n) + `"` }},
		{"content", "write_file", 1 << 20, func(n int) string { return `"host": "web1", "path": "/etc/motd", "content": "` + text(n) + `"` }},
		{"reason", "stop_guest", 2000, func(n int) string { return `"vmid": 105, "reason": "` + text(n) + `"` }},
		{"steps", "submit_change", 100, func(n int) string {
			return `"steps": [` + strings.Repeat(`,{"tool": "ssh_exec", "arguments": {"host": "web1", "command": "rm a"}}`, n)[1:] + `]`
		}},
	} {
		r.Call(c.tool, "{"+c.arguments(c.limit)+"}").Is("pending")
		refusal := r.Call(c.tool, "{"+c.arguments(c.limit+1)+"}").Is("failed", "invalid_argument")
		if message := refusal.Error.Message; !strings.Contains(message, c.field) || !strings.Contains(message, fmt.Sprint(c.limit)) || len(refusal.Text) > 1000 {
			t.Errorf("past the limit of %s, the agent is told %.1000s", c.field, refusal.Text)
		}
	}

	if status, reply := rawCall(t, r, "list_guests", `{}`+strings.Repeat(" ", 4<<20-1000)); status != http.StatusOK || !strings.Contains(reply, "old-test") {
		t.Errorf("a message of just under 4 MiB got %d: %.300s", status, reply)
	}
	if status, reply := rawCall(t, r, "list_guests", `{}`+strings.Repeat(" ", 4<<20)); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a message of over 4 MiB got %d: %.300s", status, reply)
	}
	for depth, want := range map[int]string{3: "invalid_argument", 900: "invalid_argument", 1001: "depth", 1_000_000: "depth"} {
		nested := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		if _, reply := rawCall(t, r, "update_guest", `{"vmid": 105, "set": {"cores": `+nested+`}}`); !strings.Contains(reply, want) || len(reply) > 2000 {
			t.Errorf("a value nested %d deep got %.1000s", depth, reply)
		}
	}

	id := r.FirstPending()
	for length, want := range map[int]string{2001: "2000 characters", 64 << 10: "64 KiB"} {
		if status, reply := r.HTTP(rig.Oncall, http.MethodPost, "/api/requests/"+id+"/approve", `{"comment": "`+text(length)+`"}`); status != http.StatusBadRequest || !strings.Contains(reply, want) {
			t.Errorf("a comment of %d characters got %d: %.300s", length, status, reply)
		}
	}
	r.Call("wait_request", `{"request_id": %q}`, id).Is("pending")
	wantWrites(t, r)
}

func TestPendingAndRateLimitsAreEachAgentsOwn(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Agent: "max_pending = 2\ncalls_per_second = 1000"})
	asOther := func(tool, arguments string) rig.Reply {
		reply, err := r.CallAs(t.Context(), rig.Other, tool, arguments)
		must(t, err)
		return reply
	}
	first := r.Call("stop_guest", `{"vmid": 104}`).Is("pending").RequestID
	r.Call("stop_guest", `{"vmid": 105}`).Is("pending")
	r.Call("delete_guest", deleteOldTest).Is("failed", "limit_exceeded")
	asOther("delete_guest", deleteOldTest).Is("pending")
	r.Call("cancel_request", `{"request_id": %q}`, first).Is("cancelled")
	r.Call("delete_guest", deleteOldTest).Is("pending")

	editConfig(t, r, func(text string) string { return strings.Replace(text, "= 1000", "= 0.001", 1) })
	rig.Eventually(t, "the agent is slowed down", func() bool { return r.Call("list_nodes", `{}`).Error.Code == "limit_exceeded" })
	r.Call("list_requests", `{}`).Is("failed", "limit_exceeded")
	asOther("list_nodes", `{}`).Is("done")
}

func TestFloodDelaysNeitherAnotherAgentNorAnApprover(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Wait: rig.Patience})
	const worked, queued, refused = 64, 448, 8
	const path = "/nodes/pve1/qemu/105/snapshot"
	cut := stall(t, r, "GET", path)
	var flood sync.WaitGroup
	replies := make(chan string, worked+queued+refused)
	for range cap(replies) {
		flood.Go(func() {
			_, reply := rawCall(t, r, "call_api", `{"method": "GET", "path": "`+path+`"}`)
			replies <- reply
		})
	}
	defer flood.Wait()
	defer cut()
	for range refused {
		if reply := <-replies; !strings.Contains(reply, "limit_exceeded") {
			t.Fatalf("a call past the limit got %s", reply)
		}
	}
	rig.Eventually(t, "the flood hangs", func() bool { return r.PVE.Count("GET", path) >= worked })

	// None of the flood's calls ends before cut, so whatever is answered here did not wait for them.
	flood.Go(func() {
		reply, err := r.CallAs(t.Context(), rig.Other, "delete_guest", deleteOldTest)
		replies <- fmt.Sprint(reply.Status, err)
	})
	wantStatus(t, "a vote during the flood", r.Vote(rig.Oncall, r.FirstPending(), "approve"), http.StatusOK)
	if reply := <-replies; reply != "done<nil>" {
		t.Errorf("the other agent got %s", reply)
	}
	r.Call("list_requests", `{}`).Is("done")
	if n := r.PVE.Count("GET", path); n != worked {
		t.Errorf("Proxmox received %d of the flood's calls, want %d", n, worked)
	}
}
