package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"interlock/internal/e2e/rig"
)

// The two eras of MCP.
const (
	sessions  = "2025-11-25"
	stateless = "2026-07-28"
)

// client speaks just enough MCP, since a full one would take the cores from
// the server. It keeps one connection, and is for one goroutine.
type client struct {
	url, era, session string
	http              http.Client
	calls             int
	reply             bytes.Buffer
}

func connect(url, era string) (*client, error) {
	c := &client{url: url, era: era, http: http.Client{Transport: &http.Transport{DisableCompression: true}}}
	if era == stateless {
		return c, nil
	}
	err := c.post("", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+era+`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	if err != nil {
		return nil, err
	}
	return c, c.post("", `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// call fails unless the reply holds the wanted text.
func (c *client) call(tool, arguments, want string) error {
	meta := ""
	if c.era == stateless {
		meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` + stateless + `","io.modelcontextprotocol/clientCapabilities":{}}`
	}
	c.calls++
	err := c.post(tool, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s%s}}`, c.calls, tool, arguments, meta))
	if err == nil && !bytes.Contains(c.reply.Bytes(), []byte(want)) {
		return fmt.Errorf("%s answered without %s: %.600s", tool, want, c.reply.Bytes())
	}
	return err
}

// What Interlock's replies hold.
const (
	done    = `"status":"done"`
	pending = `"status":"pending"`
	running = `"status":"running"`
)

var requestID = regexp.MustCompile(`"request_id":"([^"]+)"`)

// park files a call that needs approval, and returns its id.
func (c *client) park(tool, arguments string) (string, error) {
	if err := c.call(tool, arguments, pending); err != nil {
		return "", err
	}
	return string(requestID.FindSubmatch(c.reply.Bytes())[1]), nil
}

func (c *client) post(tool, body string) error {
	request, err := http.NewRequest(http.MethodPost, c.url+"/mcp", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Authorization": {"Bearer " + rig.Token(rig.Assistant)}, "Mcp-Protocol-Version": {c.era},
	}
	if c.era == stateless {
		request.Header["Mcp-Method"], request.Header["Mcp-Name"] = []string{"tools/call"}, []string{tool}
	} else if c.session != "" {
		request.Header["Mcp-Session-Id"] = []string{c.session}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if c.session == "" {
		c.session = response.Header.Get("Mcp-Session-Id")
	}
	c.reply.Reset()
	_, err = io.Copy(&c.reply, response.Body)
	return err
}
