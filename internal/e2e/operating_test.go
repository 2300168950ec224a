package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
)

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t, rig.Options{Slack: true, Store: rig.Bolt})
	examine := func() (string, error) { return r.Run("doctor", "--config", r.Config) }
	out, err := examine()
	noError(t, err, out)
	wantText(t, out, "ok    ssh.web1", "ok    slack channel", "warn  proxmox.lab: a pinned fingerprint")

	r.Start()
	r.Stop()
	cluster := r.PVE.Cluster()
	r.WriteRules(`deny contains "x" if input.acton == "guest.stop"`)
	noError(t, os.WriteFile(filepath.Join(r.Dir, "data", "key"), []byte(strings.Repeat("0", 64)), 0o600))
	r.Reconfigure(cluster.Fingerprints[0], strings.Repeat("0", 64))
	r.PVE.SetURLDown("pve2", true)
	r.PVE.Revoke("Pool.Audit", "VM.Clone")
	noError(t, os.WriteFile(r.Host.Host().KnownHostsFile, nil, 0o600))
	r.Slack.SetScopes("commands")
	secretFile := filepath.Join(r.Dir, "secret")
	noError(t, os.WriteFile(secretFile, []byte(cluster.TokenSecret), 0o600))
	noError(t, os.Chmod(secretFile, 0o644))
	r.Reconfigure(string(cluster.TokenSecret), "file:secret")
	out, err = examine()
	wantFailure(t, out, err, "FAIL  policy: ", "local.rego:3", "sealed with another key", "is not trusted", "did not answer",
		"FAIL  proxmox.lab: the token lacks Pool.Audit", "pveum role modify Interlock --append 1 --privs Pool.Audit",
		"warn  proxmox.lab: the token lacks VM.Clone", "FAIL  ssh.web1", "known_hosts", "lacks the scope chat:write", "every user may read "+secretFile)
	if faults, fixes := len(regexp.MustCompile(`(?m)^(FAIL|warn) `).FindAllString(out, -1)), strings.Count(out, "Fix: "); faults != fixes {
		t.Errorf("%d faults have %d fixes:\n%s", faults, fixes, out)
	}
	if strings.Contains(out, string(cluster.TokenSecret)) || len(r.PVE.Writes())+len(r.Host.Commands()) > 0 {
		t.Errorf("doctor showed a secret or sent a change:\n%s", out)
	}

	noError(t, os.WriteFile(secretFile, []byte("wrong"), 0o600))
	r.Reconfigure("listen = ", "data_dir = 'secret'\nlisten = ")
	out, err = examine()
	wantFailure(t, out, err, "refused Interlock's API token", "token_secret", "secret cannot be written")
	r.Reconfigure("listen = ", "lisen = ")
	out, err = examine()
	wantFailure(t, out, err, "FAIL  config: ", `did you mean "listen"`)
}

func TestMetricsAndLogTellOfDecisionsAndNotOfText(t *testing.T) {
	t.Parallel()
	const marked = "agent-text-marker"
	r := rig.Prepare(t, rig.Options{Slack: true})
	r.Start("--log-format", "json")
	scrape := func() string { _, text := r.HTTP("", http.MethodGet, "/metrics", ""); return text }
	r.Call("list_guests", `{}`).Is("done")
	r.Call("get_guest", `{%q: 1}`, marked).Is("failed")
	r.Call("stop_guest", `{"vmid": 102}`).Is("denied")
	r.Call("stop_guest", `{"vmid": 104, "dry_run": true}`).Is("dry_run")
	r.Call("stop_guest", `{"vmid": 105, "reason": %q}`, marked).Is("pending")
	id := r.Call("ssh_exec", `{"host": "web1", "command": "touch %s"}`, marked).Is("pending").RequestID
	r.Call("wait_request", `{"request_id": %q}`, id).Is("pending")
	r.Call("list_requests", `{}`).Is("done")
	r.Approve(id, rig.Oncall).Is("done")
	r.WriteRules("broken")
	rig.Eventually(t, "the failed reload and Slack show", func() bool {
		text := scrape()
		return strings.Contains(text, "\ninterlock_policy_reload_failed 1") && strings.Contains(text, "\ninterlock_slack_connected 1")
	})

	text := scrape()
	for _, want := range []string{
		`decisions_total{decision="allow"} 1`, `decisions_total{decision="deny"} 1`, `decisions_total{decision="review"} 2`,
		`call_errors_total{code="invalid_argument"} 1`, `requests_ended_total{status="done"} 1`, `pending_requests 1`, `frozen 0`,
		`time_to_decision_seconds_bucket{decision="approve",le="600"} 1`, `ssh_step_duration_seconds_count{host="web1"} 1`,
	} {
		if !slices.Contains(strings.Split(text, "\n"), "interlock_"+want) {
			t.Errorf("interlock_%s is not in:\n%s", want, text)
		}
	}
	wantText(t, text, `proxmox_request_duration_seconds_count{cluster="lab",method="GET",status="2xx"}`, `interlock_policy_info{revision="`)
	if strings.Contains(text, "\ninterlock_oldest_pending_age_seconds 0\n") || strings.Contains(text, "time_to_decision_seconds_sum{decision=\"approve\"} -") {
		t.Errorf("a time is wrong:\n%s", text)
	}
	rig.Eventually(t, "the end is logged", func() bool { return strings.Contains(r.Log(), `"msg":"request ended","request":"`+id) })
	wantText(t, r.Log(), `"msg":"request parked","request":"`+id, `"msg":"request decided","request":"`+id, `"msg":"request denied"`)
	if n := strings.Count(r.Log(), "request parked"); n != 2 {
		t.Errorf("%d requests were logged as parked", n)
	}
	if strings.Contains(text+r.Log(), marked) {
		t.Error("an agent's text reached the metrics or the log")
	}
}
