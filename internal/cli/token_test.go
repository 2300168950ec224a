package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"interlock/internal/identity"
)

func TestTokenComesWithFilledInConnectLines(t *testing.T) {
	var out strings.Builder
	cmd := root()
	cmd.SetOut(&out)
	cmd.SetArgs([]string{"token", "--url", "https://gate.example.com/mcp"})
	if err := cmd.Execute(); err != nil {
		t.Fatal(err)
	}
	token := regexp.MustCompile(`ilk_\w+`).FindString(out.String())
	const clients = 6
	if !strings.Contains(out.String(), fmt.Sprintf("token_sha256 = %q", identity.HashToken(token))) || strings.Contains(out.String(), "/mcp/mcp") ||
		strings.Count(out.String(), token) != 1+clients || strings.Count(out.String(), "https://gate.example.com") != clients {
		t.Errorf("it printed\n%s", &out)
	}
	commandSays(t, "under [people.NAME]", "token", "--person")
	commandSays(t, "error: --url would send a token to gate.example.com unencrypted", "token", "--url", "http://gate.example.com")
}

func TestManualHasTheConnectLines(t *testing.T) {
	manual, err := os.ReadFile("../../docs/agents.md")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := connectLines.Execute(&out, connection{URL: "https://interlock.example.com", Token: "TOKEN", Program: "/usr/local/bin/interlock"}); err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(?m)^  (.+)$`).FindAllStringSubmatch(out.String(), -1) {
		if line := match[1]; !strings.Contains(string(manual), line) || line[0] == '{' && !jsontext.Value(line).IsValid() {
			t.Errorf("this line is broken, or not in the manual: %s", line)
		}
	}
}

func TestStdioNeedsAnAgentsToken(t *testing.T) {
	t.Setenv("INTERLOCK_TOKEN", "")
	commandSays(t, "error: INTERLOCK_TOKEN must be one token", "stdio")
}
