package pvesim_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/pvesim/pvetest"
)

// client sends requests written as "METHOD /path form".
type client struct {
	*pvesim.Server
	t      testing.TB
	http   *http.Client
	tls    *tls.Config
	url    string
	header http.Header
}

type answer struct {
	status string
	body   string
	Data   any               `json:"data"`
	Total  int               `json:"total"`
	Errors map[string]string `json:"errors"`
}

func connect(tb testing.TB, opts pvesim.Options) *client {
	tb.Helper()
	server := pvetest.StartWith(tb, opts)
	cluster, roots := server.Cluster(), x509.NewCertPool()
	roots.AppendCertsFromPEM(server.CAPEM())
	c := &client{Server: server, t: tb, tls: &tls.Config{RootCAs: roots}, url: cluster.URLs[0], header: http.Header{
		"Authorization": {"PVEAPIToken=" + cluster.TokenID + "=" + string(cluster.TokenSecret)},
	}}
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: c.tls}}
	return c
}

func (c *client) try(line string) (answer, error) {
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequestWithContext(c.t.Context(), parts[0], c.url+"/api2/json"+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		return answer{}, err
	}
	request.Header = c.header.Clone()
	if strings.HasPrefix(parts[2], "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	a := answer{status: response.Status, body: string(body)}
	if err == nil && strings.HasPrefix(a.body, "{") {
		err = json.Unmarshal(body, &a)
	}
	return a, err
}

func (c *client) send(line string) answer {
	c.t.Helper()
	a, err := c.try(line)
	if err != nil {
		c.t.Fatalf("%s: %v", line, err)
	}
	return a
}

// outcome is a task's exit status, or else the status line with any parameter errors.
func (c *client) outcome(line string) string {
	c.t.Helper()
	a := c.send(line)
	if upid, ok := a.Data.(string); ok && strings.HasPrefix(upid, "UPID:") {
		status := c.object("GET " + taskPath(upid) + "/status")
		return fmt.Sprint("task ", cmp.Or(status["exitstatus"], status["status"]))
	}
	for name, problem := range a.Errors {
		return fmt.Sprintf("400 %s: %s", name, problem)
	}
	return a.status
}

func (c *client) want(line, want string) {
	c.t.Helper()
	if got := c.outcome(line); got != want {
		c.t.Errorf("%s\n got %s\nwant %s", line, got, want)
	}
}

func (c *client) object(line string) map[string]any {
	c.t.Helper()
	a := c.send(line)
	data, ok := a.Data.(map[string]any)
	if !ok {
		c.t.Fatalf("%s: %s %s", line, a.status, a.body)
	}
	return data
}

// row finds the row of a list that has a value under a key, or nil.
func (c *client) row(line, key string, value any) map[string]any {
	c.t.Helper()
	for _, row := range c.send(line).Data.([]any) {
		if row := row.(map[string]any); row[key] == value {
			return row
		}
	}
	return nil
}

func (c *client) guest(vmid int) pvesim.Guest {
	c.t.Helper()
	g, ok := c.Guest(vmid)
	if !ok {
		c.t.Fatalf("no guest %d", vmid)
	}
	return g
}

func taskPath(upid string) string { return "/nodes/" + strings.Split(upid, ":")[1] + "/tasks/" + upid }

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}
