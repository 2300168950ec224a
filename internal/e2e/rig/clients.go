package rig

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Reply is the envelope, as an agent reads it.
type Reply struct {
	Status    string         `json:"status"`
	RequestID string         `json:"request_id"`
	Summary   string         `json:"summary"`
	Result    jsontext.Value `json:"result"`
	Error     struct {
		Code      string `json:"code"`
		Message   string `json:"message"`
		Retryable bool   `json:"retryable"`
	} `json:"error"`
	Rules []struct {
		Rule string `json:"rule"`
	} `json:"rules"`
	Approval struct {
		URL    string `json:"url"`
		Needed int    `json:"needed"`
	} `json:"approval"`
	Plan struct {
		Effect string `json:"effect"`
	} `json:"plan"`
	Repeat bool   `json:"repeat"`
	Next   string `json:"next"`

	// Text is the whole of it.
	Text    string `json:"-"`
	IsError bool   `json:"-"`
	t       testing.TB
}

// Is fails the test unless the reply has that status, and that error code if one is given.
func (r Reply) Is(status string, code ...string) Reply {
	r.t.Helper()
	if r.Status != status || len(code) > 0 && r.Error.Code != code[0] {
		r.t.Fatalf("want %s %s, got %s", status, code, r.Text)
	}
	return r
}

// Into decodes the result.
func (r Reply) Into(result any) {
	r.t.Helper()
	check(r.t, json.Unmarshal(r.Result, result))
}

// Call makes one tool call as [Assistant]. The arguments are JSON, after [fmt.Sprintf] if values follow.
func (d *Daemon) Call(tool, arguments string, values ...any) Reply {
	d.t.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	reply, err := d.CallAs(d.t.Context(), Assistant, tool, arguments)
	check(d.t, err)
	return reply
}

// Do is [Daemon.Call] and then [Daemon.Await], for a call that needs no approval.
func (d *Daemon) Do(tool, arguments string, values ...any) Reply {
	d.t.Helper()
	reply := d.Call(tool, arguments, values...)
	if reply.Status == "running" {
		return d.Await(reply.RequestID)
	}
	return reply
}

// Await calls wait_request until the request has ended.
func (d *Daemon) Await(id string) (reply Reply) {
	d.t.Helper()
	Eventually(d.t, "the request has ended", func() bool {
		reply = d.Call("wait_request", `{"request_id": %q}`, id)
		return reply.Status != "pending" && reply.Status != "running"
	})
	return reply
}

// CallAs makes one tool call with the official Go client, and may be used from any goroutine.
func (d *Daemon) CallAs(ctx context.Context, agent, tool, arguments string) (Reply, error) {
	session, err := d.Connect(ctx, agent, nil)
	if err != nil {
		return Reply{}, err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: jsontext.Value(arguments)})
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Text: result.Content[0].(*mcp.TextContent).Text, IsError: result.IsError, t: d.t}
	return reply, json.Unmarshal([]byte(reply.Text), &reply)
}

// Connect opens an MCP session with the token of an agent, or of anyone else.
func (d *Daemon) Connect(ctx context.Context, name string, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: d.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(name)}, MaxRetries: -1}
	return mcp.NewClient(&mcp.Implementation{Name: "rig", Version: "1"}, options).Connect(ctx, transport, nil)
}

// Vote sends "approve" or "reject" to the API, and returns the HTTP status, or 0 if there was none.
func (d *Daemon) Vote(name, id, decision string) int {
	status, _, _ := d.try(name, http.MethodPost, "/api/requests/"+id+"/"+decision, "{}")
	return status
}

// Approve has each of the people approve, and awaits the outcome.
func (d *Daemon) Approve(id string, people ...string) Reply {
	d.t.Helper()
	for _, person := range people {
		if status, body := d.HTTP(person, http.MethodPost, "/api/requests/"+id+"/approve", "{}"); status != http.StatusOK {
			d.t.Fatalf("%s's approval got %d: %s", person, status, body)
		}
	}
	return d.Await(id)
}

// HTTP sends a request with someone's token, or with none for "".
func (d *Daemon) HTTP(name, method, path, body string) (status int, reply string) {
	d.t.Helper()
	status, reply, err := d.try(name, method, path, body)
	check(d.t, err)
	return status, reply
}

func (d *Daemon) try(name, method, path, body string) (int, string, error) {
	request, err := http.NewRequest(method, d.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: bearer(name), Timeout: Patience}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, string(reply), err
}

// unpooled keeps no connection, since the daemon behind it may be killed at any time.
var unpooled = &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: 2 * time.Minute}

// bearer sends someone's token.
type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+Token(string(b)))
	}
	return unpooled.RoundTrip(request)
}

// FirstPending waits until a request is pending, and returns its id.
func (d *Daemon) FirstPending() string {
	d.t.Helper()
	var list struct {
		Requests []struct {
			ID string `json:"id"`
		} `json:"requests"`
	}
	Eventually(d.t, "a request is pending", func() bool {
		_, body := d.HTTP(Oncall, http.MethodGet, "/api/requests?status=pending", "")
		check(d.t, json.Unmarshal([]byte(body), &list))
		return len(list.Requests) > 0
	})
	return list.Requests[0].ID
}
