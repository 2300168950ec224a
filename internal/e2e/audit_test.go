package e2e

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
)

// saved writes a file in the daemon's folder, and returns its path.
func saved(t *testing.T, r *rig.Rig, name, text string) string {
	t.Helper()
	path := filepath.Join(r.Dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// tokenFile returns the flag with which a person runs a command.
func tokenFile(t *testing.T, r *rig.Rig, person string) string {
	t.Helper()
	return "--token-file=" + saved(t, r, "token", rig.Token(person))
}

// prints runs a command that must end with a code and print a pattern, and returns its output.
func prints(t *testing.T, r *rig.Rig, code int, pattern string, args ...string) string {
	t.Helper()
	out, err := r.Run(args...)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		must(t, err)
	}
	if got != code || !regexp.MustCompile(pattern).MatchString(out) {
		t.Errorf("%q ended with %d, want %d and %s in:\n%s", args, got, code, pattern, out)
	}
	return out
}

func TestTrailIsListedExportedVerifiedAndReplayed(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	token := tokenFile(t, r, rig.Oncall)
	r.Call("list_guests", `{}`).Is("done")
	r.Do("ssh_exec", `{"host": "web1", "command": "df -h"}`).Is("done")
	r.Call("ssh_exec", `{"host": "web1", "command": "echo \u001b[2J \u202e > /tmp/x"}`)
	id := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	r.Approve(id, rig.DBA).Is("done")

	prints(t, r, 0, `(?s) call .*Delete.* vote +dba \(api\).* start .* finish .* end `, "audit", "list", "--guest=old-test", token)
	prints(t, r, 0, `^\{.*"kind":"vote".*"groups":\["dba"\].*\}\n$`, "audit", "list", "--person=dba", "--json", token)
	if out := prints(t, r, 0, `df -h`, "audit", "list", "--limit=0", token); strings.ContainsAny(out, "\x1b\u202e") {
		t.Errorf("an agent's text can steer the terminal: %q", out)
	}
	prints(t, r, 1, `Did you mean "guest.delete"`, "audit", "list", "--action=guest.delet", token)
	prints(t, r, 1, `unknown command "verfy"`, "audit", "verfy")
	prints(t, r, 0, `(?s)when it was asked for.*Decision: review: destructive.*at the re-check`, "policy", "explain", id, token)

	key := "--key=" + saved(t, r, "audit.pub", prints(t, r, 0, "PUBLIC KEY", "audit", "key", token))
	export := prints(t, r, 0, `"kind":"trailer".*\n$`, "audit", "export", token)
	file := saved(t, r, "audit.jsonl", export)
	prints(t, r, 0, "The trail is whole", "audit", "verify", file, key)
	prints(t, r, 1, `record \d+ was altered`, "audit", "verify", saved(t, r, "edited", strings.Replace(export, `"person":"dba"`, `"person":"abd"`, 1)), key)
	prints(t, r, 1, "not an Ed25519 public key", "audit", "verify", file, "--key", file)

	rules := filepath.Join(r.Dir, "rules")
	prints(t, r, 0, "No change in 5 decisions", "policy", "replay", rules, "--from", file)
	prints(t, r, 2, `"changed": 5`, "policy", "replay", rules, "--stock=false", "--json", token)
	prints(t, r, 0, "no recorded decisions", "policy", "replay", rules, "--since=2999-01-01", token)
	prints(t, r, 1, "has no tests", "policy", "test", rules)
	prints(t, r, 1, "an argument is empty", "policy", "check", "")
	input := saved(t, r, "input.json", `{"action": "guest.stop", "risk": "destructive", "target": {"tags": ["prod"]}}`)
	prints(t, r, 0, `Decision: review: destructive, prod \(2 approvals\)`, "policy", "explain", input, rules)
	prints(t, r, 1, `unknown object member name "tag"`, "policy", "explain", saved(t, r, "input.json", `{"target": {"tag": []}}`), rules)

	for _, path := range []string{"/api/audit", "/api/audit/key", "/api/audit/policies/current"} {
		if status, _ := r.HTTP(rig.Assistant, http.MethodGet, path, ""); status != http.StatusUnauthorized {
			t.Errorf("an agent got %d for %s", status, path)
		}
	}
}

func TestLoggedCheckpointShowsARollback(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Store: rig.Bolt})
	token, data := tokenFile(t, r, rig.Oncall), filepath.Join(r.Dir, "data")
	key := "--key=" + saved(t, r, "audit.pub", prints(t, r, 0, "PUBLIC KEY", "audit", "key", token))
	verify := func(code int, pattern string) {
		t.Helper()
		log := saved(t, r, "log", r.Log())
		prints(t, r, code, pattern, "audit", "verify", saved(t, r, "audit.jsonl", prints(t, r, 0, "", "audit", "export", token)), key, "--checkpoint", log)
	}
	r.Stop()
	must(t, os.CopyFS(data+".old", os.DirFS(data)))
	r.Start()
	r.Do("start_guest", `{"vmid": 106}`).Is("done")
	r.Stop()
	r.Start()
	verify(0, `passes through the \d published`)
	r.Stop()
	must(t, errors.Join(os.RemoveAll(data), os.Rename(data+".old", data), os.Chmod(data, 0o700), os.Chmod(filepath.Join(data, "key"), 0o600)))
	r.Start()
	verify(1, "was rolled back")
}

func TestExportFollows(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	cmd := exec.CommandContext(t.Context(), rig.Binary, "audit", "export", "--follow", tokenFile(t, r, rig.Oncall))
	cmd.Env = append(os.Environ(), "INTERLOCK_URL="+r.URL, "GORACE=atexit_sleep_ms=0")
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	lines := bufio.NewScanner(out)
	lines.Scan()
	r.Call("list_nodes", `{}`).Is("done")
	for !strings.Contains(lines.Text(), `"tool":"list_nodes"`) {
		if !lines.Scan() {
			t.Fatal("the export ended before the call")
		}
	}
	must(t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()))
}

func TestRetentionKeepsTheChangesAndTheProof(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{More: "[audit]\nkeep_reads = \"1ms\""})
	token := tokenFile(t, r, rig.Oncall)
	read := r.Do("ssh_exec", `{"host": "web1", "command": "df -h"}`).Is("done").RequestID
	change := r.Do("start_guest", `{"vmid": 106}`).Is("done").RequestID
	r.Stop()
	r.Start()
	rig.Eventually(t, "the read's request is gone", func() bool {
		status, _ := r.HTTP(rig.Oncall, http.MethodGet, "/api/requests/"+read, "")
		return status == http.StatusNotFound
	})
	export := prints(t, r, 0, change, "audit", "export", token)
	if strings.Contains(export, read) {
		t.Errorf("the read is still there:\n%s", export)
	}
	key := saved(t, r, "audit.pub", prints(t, r, 0, "PUBLIC KEY", "audit", "key", token))
	prints(t, r, 0, `Retention has removed \d+`, "audit", "verify", saved(t, r, "audit.jsonl", export), "--key", key)
	prints(t, r, 0, "Decision: allow", "policy", "explain", change, token)
}
