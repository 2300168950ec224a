package api_test

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"interlock/internal/api"
	"interlock/internal/api/apitest"
	"interlock/internal/e2e/rig"
	"interlock/internal/fault"
	"interlock/internal/sim/sshsim"
)

type exchange struct {
	who, route, body string
	status           int
	says             string
}

// converse makes each exchange in turn, with id in place of ID.
func converse(t *testing.T, r apitest.Rig, id string, exchanges ...exchange) {
	t.Helper()
	for _, e := range exchanges {
		method, path, _ := strings.Cut(strings.Replace(e.route, "ID", id, 1), " ")
		if status, reply := r.HTTP(e.who, method, path, e.body); status != e.status || !strings.Contains(reply, e.says) {
			t.Errorf("%s by %q with %.40q got %d %s, want %d and %q", e.route, e.who, e.body, status, reply, e.status, e.says)
		}
	}
}

const approve = "POST /api/requests/ID/approve"

func TestVotesGetTheirStatus(t *testing.T) {
	r := apitest.Start(t)
	converse(t, r, r.Park("create_snapshot", `{"vmid": 103, "name": "before"}`),
		exchange{rig.Assistant, approve, "", 401, "not the token of a person"},
		exchange{"nobody", approve, "", 401, ""},
		exchange{"", "GET /api/requests", "", 401, ""},
		exchange{rig.Oncall, approve, "", 403, "needs a member of dba"},
		exchange{rig.DBA, "GET /api/requests/ID/approve", "", 405, "takes only POST"},
		exchange{rig.DBA, "POST /api/requests", "", 405, "takes only GET"},
		exchange{rig.DBA, "GET /api/request", "", 404, `"code":"not_found"`},
		exchange{rig.DBA, "POST /api/requests/none/approve", "", 404, "request_not_found"},
		exchange{rig.DBA, "POST /api/requests/ID/reject", `{"comment": "No room."}`, 200, `"status":"rejected"`},
		exchange{rig.DBA, approve, "", 409, "too_late"},
	)
	id := r.Park("reboot_guest", `{"vmid": 101}`)
	converse(t, r, id,
		exchange{rig.DBA, approve, "", 200, `"needed":1`},
		exchange{rig.DBA, approve, "{}", 409, "already approved"},
		exchange{rig.Backup, approve, `{"break_glass": true, "comment": "x"}`, 403, "break the glass"},
		exchange{rig.Oncall, approve, `{"break_glass": true, "comment": "x"}`, 200, `"status":"running"`},
	)
	r.Await(id).Is("done")
	if writes := r.PVE.Writes(); len(writes) != 1 {
		t.Errorf("Proxmox got %v", writes)
	}
}

func TestBadInputCastsNoVote(t *testing.T) {
	r := apitest.Start(t)
	converse(t, r, r.Park("delete_guest", `{"vmid": 106}`),
		exchange{rig.DBA, approve, `{"decision": "reject"}`, 400, `no member \"decision\"`},
		exchange{rig.DBA, approve, `{"comment": 1}`, 400, "must be a string"},
		exchange{rig.DBA, approve, `{"comment": "a", "comment": "b"}`, 400, "duplicate"},
		exchange{rig.DBA, approve, `{} {}`, 400, "not valid JSON"},
		exchange{rig.DBA, approve, `[]`, 400, "JSON object"},
		exchange{rig.DBA, approve, `{"grant": true}`, 400, "offers no grant"},
		exchange{rig.DBA, approve, strings.Repeat(" ", api.MaxBody+1), 400, "larger than 64 KiB"},
		exchange{rig.DBA, "GET /api/requests?state=pending", "", 400, `Did you mean \"status\"`},
		exchange{rig.DBA, "GET /api/requests?status=open", "", 400, "no such status"},
		exchange{rig.DBA, "GET /api/requests?limit=0", "", 400, "limit"},
		exchange{rig.DBA, "GET /api/requests?cursor=x", "", 400, "cursor"},
		exchange{rig.DBA, "GET /api/requests?status=done", "", 200, `{"requests":[]}`},
		exchange{rig.DBA, "GET /api/requests/ID", "", 200, `"status":"pending"`},
	)
}

func TestGrantsUndoAndFreezes(t *testing.T) {
	r := apitest.Start(t)
	id := r.Park("guest_exec", `{"vmid": 105, "command": "apt-get upgrade -y"}`)
	converse(t, r, id,
		exchange{rig.DBA, "POST /api/requests/ID/undo", "", 409, "has not ended"},
		exchange{rig.DBA, approve, `{"grant": true}`, 200, ""},
	)
	r.Await(id).Is("done")
	converse(t, r, id,
		exchange{rig.DBA, "GET /api/grants", "", 200, id},
		exchange{rig.DBA, "POST /api/grants/ID/revoke", "", 200, `{"grants":[]}`},
		exchange{rig.DBA, "POST /api/grants/ID/revoke", "", 409, ""},
		exchange{rig.DBA, "POST /api/requests/ID/undo", "", 200, `"action":"snapshot.rollback"`},
		exchange{rig.DBA, "POST /api/requests/ID/remove-snapshot", "", 200, `"action":"snapshot.delete"`},
		exchange{rig.DBA, "POST /api/freeze", `{"agent": "asistant"}`, 404, "Did you mean"},
		exchange{rig.DBA, "POST /api/freeze", "", 200, `"by":"dba"`},
		exchange{rig.DBA, "POST /api/unfreeze", "", 403, "admin"},
		exchange{rig.Oncall, "POST /api/unfreeze", "", 200, `{"freezes":[]}`},
	)
}

func TestContentIsShownOnlyOnRequest(t *testing.T) {
	r := apitest.Start(t)
	r.Host.SetFile("/etc/motd", "marked-old\n")
	r.Host.Handle(func(context.Context, sshsim.Command) sshsim.Reply {
		return sshsim.Reply{Stdout: "marked-stdout", Stderr: "marked-stderr", ExitCode: 1}
	})
	shows := func(method, path string, want ...string) {
		t.Helper()
		status, reply := r.HTTP(rig.DBA, method, path, "")
		got := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`marked-\w+`).FindAllString(reply, -1))))
		// Bytes would marshal in base64, where the mark begins so.
		if status != 200 || !slices.Equal(got, want) || strings.Contains(reply, "bWFya2Vk") {
			t.Errorf("%s %s got %d with %q, want %q: %s", method, path, status, got, want, reply)
		}
	}
	const command = `{"host": "web1", "command": "sh", "stdin": "marked-stdin"}`
	streams := []string{"marked-stderr", "marked-stdin", "marked-stdout"}
	for id, revealed := range map[string][]string{
		r.Park("ssh_exec", command): streams,
		r.Park("submit_change", `{"steps": [{"tool": "ssh_exec", "arguments": %s}]}`, command): streams,
		r.Park("write_file", `{"host": "web1", "path": "/etc/motd", "content": "marked-new"}`): {"marked-new", "marked-old"},
		r.Park("update_guest", `{"vmid": 105, "set": {"cipassword": "marked-password"}}`):      nil,
	} {
		path := "/api/requests/" + id
		shows("GET", path)
		shows("POST", path+"/approve")
		r.Await(id)
		shows("GET", path+"?reveal=false")
		shows("GET", path+"?reveal=true", revealed...)
	}
	shows("GET", "/api/requests")
	shows("GET", "/api/audit")
}

func TestClientPages(t *testing.T) {
	r := apitest.Start(t)
	var want, got []string
	for i := range 5 {
		want = append(want, r.Park("ssh_exec", `{"host": "web1", "command": "rm /%d"}`, i))
	}
	client := api.Client{URL: r.URL, Token: rig.Token(rig.DBA), HTTP: http.DefaultClient}
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := client.Get[api.Requests](t.Context(), "/api/requests?status=pending&limit=2&cursor="+cursor)
		if err != nil {
			t.Fatal(err)
		}
		for _, request := range page.Requests {
			got = append(got, request.ID)
		}
		cursor = page.NextCursor
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
	if _, err := client.Post[api.Freezes](t.Context(), "/api/unfreeze", nil); !fault.Is(err, fault.Forbidden) {
		t.Errorf("unfreeze gave %v", err)
	}
}
