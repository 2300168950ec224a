package cli

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"interlock/internal/api/apitest"
	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

func savedAs(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// commandSays runs the command line, and looks for want in its output or, after "error: ", its error.
func commandSays(t *testing.T, want string, args ...string) {
	t.Helper()
	var out strings.Builder
	cmd := root()
	cmd.SetOut(&out)
	cmd.SetArgs(args)
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		fmt.Fprint(&out, "error: ", err)
	}
	if !strings.Contains(out.String(), want) {
		t.Errorf("%q printed\n%s\nwhich lacks %q", args, &out, want)
	}
}

func TestAPersonAnswersFromATerminal(t *testing.T) {
	r := apitest.Start(t)
	t.Setenv("INTERLOCK_URL", r.URL+"/mcp/")
	oncall, dba := "--token-file="+savedAs(t, rig.Token(rig.Oncall)), "--token-file="+savedAs(t, rig.Token(rig.DBA))
	commandSays(t, "No requests.", "requests", oncall)

	r.Host.SetFile("/etc/motd", "old\n")
	write := r.Park("write_file", `{"host": "web1", "path": "/etc/motd", "content": "new\u001b[2J\n"}`)
	reboot := r.Park("reboot_guest", `{"vmid": 100}`)
	commandSays(t, "Reboot VM 100 (web-1)", "requests", oncall)
	commandSays(t, "│ -old\n  │ +new\\u{1B}[2J\n", "requests", r.URL+"/requests/"+write, oncall)
	commandSays(t, "as it is written:\n  │ new", "requests", write, oncall)
	commandSays(t, "Rejected by dba", "reject", write, "-m", "No.", dba)
	commandSays(t, write, "requests", "--status=all", "--search=motd", oncall)
	commandSays(t, `error: "12" is not the whole id`, "approve", "12", oncall)
	commandSays(t, "Waiting for 1 of: backup, dba.", "approve", reboot, oncall)
	commandSays(t, "error: oncall has already approved", "approve", reboot, oncall)
	commandSays(t, "Approved by oncall and dba.", "approve", reboot, dba)
	r.Await(reboot).Is("done")

	commandSays(t, "dba has frozen the changes of all agents: Incident", "freeze", "--reason=Incident", dba)
	commandSays(t, "error: Only a member of the group admin", "unfreeze", dba)
	commandSays(t, "Nothing is frozen.", "unfreeze", oncall)
}

func TestWhereAPersonsTokenComesFrom(t *testing.T) {
	r, token := apitest.Start(t), rig.Token(rig.Oncall)
	t.Setenv("INTERLOCK_URL", r.URL)
	t.Setenv("INTERLOCK_TOKEN", token)
	commandSays(t, "error: there is no terminal", "requests")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(token + "\r\n")
	for content, want := range map[string]string{
		"\ufeff  " + token + "\r\n": "No requests.",
		wide:                        "No requests.",
		"\n":                        "must be one token",
		token + "\nmore":            "must be one token",
		rig.Token(rig.Assistant):    "error: That is not the token of a person.",
	} {
		commandSays(t, want, "requests", "--token-file", savedAs(t, content))
	}
}

func TestAPrivateCACanBeTrusted(t *testing.T) {
	daemon, _ := url.Parse(apitest.Start(t).URL)
	proxy := httptest.NewTLSServer(testenv.Proxy(daemon))
	defer proxy.Close()
	t.Setenv("INTERLOCK_URL", proxy.URL)
	token := "--token-file=" + savedAs(t, rig.Token(rig.Oncall))
	commandSays(t, "unknown authority", "requests", token)
	commandSays(t, "holds no PEM certificate", "requests", token, "--ca-file", savedAs(t, "none"))
	t.Setenv("INTERLOCK_CA_FILE", savedAs(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))))
	commandSays(t, "No requests.", "requests", token)
}

func TestATokenIsNotSentInTheClear(t *testing.T) {
	for _, address := range []string{"http://interlock.example.com", "127.0.0.1:7470", "https://interlock.example.com/api"} {
		t.Setenv("INTERLOCK_URL", address)
		if origin, err := daemonOrigin(); err == nil {
			t.Errorf("%s was taken as %s", address, origin)
		}
	}
}
