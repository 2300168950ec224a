package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"io"
	"os"
	"text/template"

	"github.com/spf13/cobra"

	"interlock/internal/identity"
)

func tokenCommand() *cobra.Command {
	var (
		address string
		person  bool
	)
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make a token for an agent or a person",
		Long:  "Make a token, and print its line for the configuration and, for an agent, the lines that connect its client.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out, token := cmd.OutOrStdout(), identity.NewToken()
			if person {
				printToken(out, token, "people")
				return nil
			}
			origin, err := daemonOrigin()
			if address != "" {
				origin, err = originOf("--url", address)
			}
			if err != nil {
				return err
			}
			program, err := os.Executable()
			if err != nil {
				return err
			}
			printToken(out, token, "agents")
			return connectLines.Execute(out, connection{URL: origin, Token: token, Program: program})
		},
	}
	cmd.Flags().StringVar(&address, "url", "", "the daemon's `address` in the connect lines (default $INTERLOCK_URL, or http://127.0.0.1:7470)")
	cmd.Flags().BoolVar(&person, "person", false, "make it for a person, who needs no connect lines")
	cmd.MarkFlagsMutuallyExclusive("url", "person")
	return cmd
}

func printToken(out io.Writer, token, section string) {
	fmt.Fprintf(out, "Token, shown only now:\n\n  %s\n\nFor the configuration, under [%s.NAME]:\n\n  token_sha256 = %q\n", token, section, identity.HashToken(token))
}

// connection is what an agent's client must be told. Program is this one's path.
type connection struct{ URL, Token, Program string }

var connectLines = template.Must(template.New("").Funcs(template.FuncMap{
	"json": func(text string) (string, error) {
		quoted, err := jsontext.AppendQuote(nil, text)
		return string(quoted), err
	},
}).Parse(`
Claude Code:

  claude mcp add --transport http interlock {{.URL}}/mcp --header "Authorization: Bearer {{.Token}}"

Claude Desktop, in claude_desktop_config.json:

  {"mcpServers": {"interlock": {"command": {{json .Program}}, "args": ["stdio"], "env": {"INTERLOCK_URL": "{{.URL}}", "INTERLOCK_TOKEN": "{{.Token}}"}}}}

Codex, in ~/.codex/config.toml, with INTERLOCK_TOKEN={{.Token}} in its environment:

  [mcp_servers.interlock]
  url = "{{.URL}}/mcp"
  bearer_token_env_var = "INTERLOCK_TOKEN"

Cursor, in ~/.cursor/mcp.json:

  {"mcpServers": {"interlock": {"url": "{{.URL}}/mcp", "headers": {"Authorization": "Bearer {{.Token}}"}}}}

VS Code, in your user profile's mcp.json:

  {"servers": {"interlock": {"type": "http", "url": "{{.URL}}/mcp", "headers": {"Authorization": "Bearer {{.Token}}"}}}}

Gemini CLI:

  gemini mcp add --scope user --transport http --header "Authorization: Bearer {{.Token}}" interlock {{.URL}}/mcp
`))
