package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"interlock/internal/e2e/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// logged waits until the daemon has logged a text that many times.
func logged(t *testing.T, r *rig.Rig, text string, times int) {
	t.Helper()
	rig.Eventually(t, "the log says "+text, func() bool { return strings.Count(r.Log(), text) >= times })
}

// editConfig saves as editors do, by renaming a new file over the old. It returns the old text.
func editConfig(t *testing.T, r *rig.Rig, edit func(string) string) string {
	t.Helper()
	old, err := os.ReadFile(r.Config)
	must(t, err)
	must(t, os.WriteFile(r.Config+"~", []byte(edit(string(old))), 0o600))
	must(t, os.Rename(r.Config+"~", r.Config))
	return string(old)
}

func withoutTables(names string) func(string) string {
	table := regexp.MustCompile(`(?m)^\[(` + names + `)\]\n(.+\n)*`)
	return func(text string) string { return table.ReplaceAllString(text, "") }
}

// signedIn returns a function that loads the first page in a person's browser.
func signedIn(t *testing.T, r *rig.Rig, person string) func() string {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	response, err := browser.PostForm(r.URL+"/sign-in", url.Values{"token": {rig.Token(person)}})
	must(t, err)
	response.Body.Close()
	return func() string {
		response, err := browser.Get(r.URL)
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		return string(page)
	}
}

func TestBrokenPolicyLeavesTheLastGoodOne(t *testing.T) {
	t.Parallel()
	const complaint = "The policy did not load"
	r := rig.Start(t, rig.Options{Rules: `deny contains "first" if input.action == "guest.start"`})
	page := signedIn(t, r, rig.Oncall)
	first := r.Call("start_guest", `{"vmid": 106}`).Is("denied").RequestID

	r.WriteRules(`deny contains "second" if "db" in input.target.tag`)
	logged(t, r, "local.rego:3: input.target.tag does not exist", 1)
	r.Call("start_guest", `{"vmid": 106}`).Is("denied")
	if !strings.Contains(page(), complaint) {
		t.Errorf("the page does not warn:\n%s", page())
	}

	editConfig(t, r, withoutTables(`agents.other`))
	logged(t, r, "agent other removed", 1)

	r.WriteRules(`review contains {"rule": "second", "message": "Ask.", "groups": ["network"]} if input.action == "guest.stop"`)
	logged(t, r, "nobody is in it", 1)
	r.Do("start_guest", `{"vmid": 106}`).Is("done")
	if text := page(); strings.Contains(text, complaint) || !strings.Contains(text, "nobody is in it") {
		t.Errorf("the page's warnings are not the current ones:\n%s", text)
	}

	r.Stop()
	r.Start()
	token := tokenFile(t, r, rig.DBA)
	prints(t, r, 0, `(?s)local.rego:3: deny first\n    \| deny contains "first".*Decision: deny: first`, "policy", "explain", first, token)
	prints(t, r, 0, `Decision: allow: write`, "policy", "explain", first, filepath.Join(r.Dir, "rules"), token)
	prints(t, r, 0, `(?s)done .*Start: policy.*failed .*`+complaint+`.*agent other removed.*Files changed: policy.*Start: `, "audit", "list", "--kind=reload", token)
}

func TestRemovedAgentAndPersonLoseAccess(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{})
	session, err := r.Connect(t.Context(), rig.Other, nil)
	must(t, err)
	defer session.Close()
	orphan, err := r.CallAs(t.Context(), rig.Other, "delete_guest", deleteOldTest)
	must(t, err)
	page := signedIn(t, r, rig.DBA)
	id := r.Call("stop_guest", `{"vmid": 100}`).Is("pending").RequestID // prod, so two must approve
	if status := r.Vote(rig.DBA, id, "approve"); status != http.StatusOK || !strings.Contains(page(), id) {
		t.Fatalf("beforehand the vote got %d, and the page is\n%s", status, page())
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+"/api/audit?follow=true", nil)
	request.Header.Set("Authorization", "Bearer "+rig.Token(rig.DBA))
	following, err := http.DefaultClient.Do(request)
	must(t, err)
	defer following.Body.Close()

	editConfig(t, r, withoutTables(`agents.other|people.dba`))
	r.Signal(syscall.SIGHUP)
	logged(t, r, "agent other removed; person dba removed", 1)

	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "list_nodes"}); err == nil {
		t.Error("the agent's open session still works")
	}
	if status, _ := r.HTTP(rig.DBA, http.MethodGet, "/api/requests", ""); status != http.StatusUnauthorized || strings.Contains(page(), id) {
		t.Errorf("the person's token got %d, and the page is\n%s", status, page())
	}
	r.Vote(rig.Oncall, orphan.RequestID, "approve")
	r.Vote(rig.Oncall, id, "approve")
	if seen, err := io.ReadAll(following.Body); err == nil || strings.Contains(string(seen), `"person":"oncall"`) {
		t.Errorf("the person's download ended with %v after\n%s", err, seen)
	}
	if reply := r.Call("wait_request", `{"request_id": %q}`, id).Is("pending"); reply.Approval.Needed != 1 {
		t.Errorf("the person's vote still counts: %s", reply.Text)
	}
	rig.Eventually(t, "the agent's request is denied", func() bool {
		_, body := r.HTTP(rig.Oncall, http.MethodGet, "/api/requests/"+orphan.RequestID, "")
		return strings.Contains(body, `"status":"denied"`)
	})
	wantWrites(t, r)
}

func TestHalfWrittenConfigurationDropsNobody(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Rules: `deny contains "no-starts" if input.action == "guest.start"`})
	whole := editConfig(t, r, func(text string) string { return text })
	beforeAgents, _, _ := strings.Cut(whole, "[agents")
	for i, part := range []string{"", beforeAgents, whole[:strings.Index(whole, "token_sha256")+30]} {
		must(t, os.WriteFile(r.Config, []byte(part), 0o600))
		r.Signal(syscall.SIGHUP)
		logged(t, r, "The configuration did not load", i+1)
		r.Call("start_guest", `{"vmid": 106}`).Is("denied", "policy_denied")
	}

	editConfig(t, r, func(string) string { return withoutTables("policy")(whole) })
	logged(t, r, "need a restart: policy.", 1)
	r.Call("start_guest", `{"vmid": 106}`).Is("denied", "policy_denied")
	if strings.Contains(r.Log(), "removed") {
		t.Error("somebody was dropped")
	}
}
