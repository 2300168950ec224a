package demo

import (
	"context"
	"embed"
	"fmt"
	"io"
	"text/template"

	"interlock/internal/daemon"
)

//go:embed rules
var rules embed.FS

// sample is the request that waits for a newcomer. The demo's rule puts a
// snapshot before it, so it also shows Undo.
const sample = `{"vmid": 105, "command": "apt-get upgrade -y", "reason": "Security updates are waiting on staging."}`

var greeting = template.Must(template.New("").Parse(`Interlock is running against a simulated three-node cluster and a simulated SSH host.

1. A request is waiting. Sign in as oncall and answer it:

   {{.OncallLink}}

2. Connect an MCP client to {{.URL}}/mcp with the agent's token. In Claude Code:

   claude mcp add --transport http interlock {{.URL}}/mcp --header "Authorization: Bearer {{.Agent}}"

3. Ask the agent to list the guests and delete old-test, or to run a command on the host web1.

Guests tagged prod need two people. These tokens sign in on the page, and work with the API and the CLI:

   oncall  {{.Oncall}}
   dba     {{.DBA}}

With no browser:

   INTERLOCK_URL={{.URL}} go run ./cmd/interlock requests

Ctrl-C stops the demo, and leaves nothing behind.
`))

// welcome parks the sample request, and says what to do next.
func welcome(ctx context.Context, out io.Writer, d *daemon.Daemon, url string, t tokens) error {
	agent, _ := d.Directory.Agent(agentName)
	if _, err := d.Gate.Call(ctx, agent, "guest_exec", []byte(sample)); err != nil {
		return fmt.Errorf("filing the sample request: %w", err)
	}
	link, err := d.SignInLink(oncall)
	if err != nil {
		return err
	}
	return greeting.Execute(out, struct {
		tokens
		URL, OncallLink string
	}{t, url, link})
}
