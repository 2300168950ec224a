//nolint:thelper // The functions that take a rig are subtests.
package web_test

import (
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"interlock/internal/api"
	"interlock/internal/api/apitest"
	"interlock/internal/config"
	"interlock/internal/e2e/rig"
)

func TestPages(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t)
	r.Share("voting without JavaScript", votingWithoutJavaScript)
	r.Share("only buttons that work", onlyButtonsThatWork)
	r.Share("grant revoke and undo", grantRevokeAndUndo)
	r.Share("freeze", freezing)
	r.Share("hostile text stays text", hostileTextStaysText)
	r.Share("a diff comes with the whole file", aDiffComesWithTheWholeFile)
	r.Share("streams are capped for each person", streamsAreCappedForEachPerson)
}

func votingWithoutJavaScript(t *testing.T, r apitest.Rig) {
	id := r.Park("delete_guest", `{"vmid": 106, "reason": "Unused since May."}`)
	path, v := "/requests/"+id, signedIn(t, r, rig.Oncall)
	v.get("/").has("<title>(1) Pending", path).lacks("Nothing is waiting").buttons()
	v.get(path).has("DELETE /nodes/pve3/qemu/106", "Disks lost", "Last backup", "in the agent's own words", "Unused since May.", "owned by oncall")
	v.submit(path, "do", "").is(http.StatusBadRequest)
	v.submit(path, "do", "approve", "comment", "Go\r\non.").is(http.StatusOK).has("oncall approved on the page", "Go\non.").buttons()
	r.Await(id).Is("done")
	v.submit(path, "do", "approve").is(http.StatusConflict).has("no longer pending", "Task result: OK")
	if writes := r.PVE.Writes(); len(writes) != 1 {
		t.Errorf("Proxmox got %v", writes)
	}
}

func onlyButtonsThatWork(t *testing.T, r apitest.Rig) {
	oncall, dba := signedIn(t, r, rig.Oncall), signedIn(t, r, rig.DBA)
	database := "/requests/" + r.Park("create_snapshot", `{"vmid": 103, "name": "before"}`)
	oncall.get(database).buttons().has("needs a member of dba")
	oncall.submit(database, "do", "approve").is(http.StatusForbidden)
	dba.get(database).buttons("reject", "approve")

	id := r.Park("reboot_guest", `{"vmid": 101}`)
	night := "/requests/" + id
	dba.get(night).buttons("reject", "approve")
	oncall.get(night).buttons("reject", "approve", "break-glass")
	oncall.submit(night, "do", "approve").buttons("reject", "break-glass").has("already approved", "1 of: backup, dba")
	oncall.submit(night, "do", "break-glass").is(http.StatusBadRequest).has("needs a reason")
	long := strings.Repeat("long ", 500) + "end"
	oncall.submit(night, "do", "break-glass", "comment", long).is(http.StatusBadRequest).has(long + "</textarea>")
	oncall.submit(night, "do", "break-glass", "comment", "Nobody answers.").has("oncall broke the glass")
	r.Await(id).Is("done")
}

func grantRevokeAndUndo(t *testing.T, r apitest.Rig) {
	id := r.Park("guest_exec", `{"vmid": 105, "command": "apt-get upgrade -y"}`)
	path, v := "/requests/"+id, signedIn(t, r, rig.Oncall)
	v.get(path).buttons("reject", "approve", "grant").has("Policy added this snapshot", "any command on VM 105 (staging) for 30 minutes")
	v.submit(path, "do", "grant")
	r.Await(id).Is("done")
	v.get("/grants").has("assistant is allowed any command on VM 105 (staging)")
	v.submit("/grants", "id", id).is(http.StatusOK).lacks("Revoke")
	v.get(path).has("oncall revoked the grant").buttons("undo", "remove-snapshot")
	v.submit(path, "do", "undo").has("Roll VM 105 (staging) back", "Filed by oncall", "after request "+strings.TrimPrefix(path, "/requests/")).buttons("reject", "approve")
}

func freezing(t *testing.T, r apitest.Rig) {
	dba, admin := signedIn(t, r, rig.DBA), signedIn(t, r, rig.Oncall)
	dba.submit("/freeze", "do", "freeze", "agent", rig.Assistant, "reason", "Incident").buttons("freeze")
	admin.get("/").has("dba has frozen the changes of agent assistant: Incident")
	r.Call("create_snapshot", `{"vmid": 105, "name": "frozen"}`).Is("denied", "frozen")
	dba.submit("/freeze", "do", "unfreeze", "agent", rig.Assistant).is(http.StatusForbidden)
	admin.get("/freeze").buttons("freeze", "unfreeze")
	admin.submit("/freeze", "do", "unfreeze", "agent", rig.Assistant).buttons("freeze")
	r.Do("create_snapshot", `{"vmid": 105, "name": "frozen"}`).Is("done")
}

func hostileTextStaysText(t *testing.T, r apitest.Rig) {
	const hostile = "\"></pre></textarea><img src=x>\u202e\x1b[2J\u200b"
	const shown = `"></pre></textarea><img src=x>\u{202E}\u{1B}[2J\u{200B}`
	quoted, err := json.Marshal(hostile)
	check(t, err)
	r.Host.SetFile("/etc/motd", "kept\nold\n")
	v := signedIn(t, r, rig.Oncall)
	command := "/requests/" + r.Park("ssh_exec", `{"host": "web1", "command": %s, "stdin": %[1]s, "reason": %[1]s}`, quoted)
	write := "/requests/" + r.Park("write_file", `{"host": "web1", "path": "/etc/motd", "content": %s}`, quoted)
	setting := "/requests/" + r.Park("update_guest", `{"vmid": 105, "set": {"description": %s}}`, quoted)
	v.get(write).has("<del>-kept\n-old\n</del><ins>+" + shown)
	v.submit(command, "do", "reject", "comment", hostile)
	for _, path := range []string{command, write, setting, "/history"} {
		v.get(path).is(http.StatusOK).has(shown).lacks("<img src=x", "\u202e", "\x1b", "\u200b")
	}
	r.Park("ssh_exec", `{"host": "web1", "command": "# note\nrm x"}`)
	v.get("/").has(`# note\u{A}rm x`)
	v.submit("/freeze", "do", "freeze", "reason", hostile).has(shown).lacks("<img src=x", "\u202e")
	v.submit("/freeze", "do", "unfreeze").is(http.StatusOK)
}

func aDiffComesWithTheWholeFile(t *testing.T, r apitest.Rig) {
	const far = "far from the change\n1\n2\n3\n4\n"
	r.Host.SetFile("/etc/motd", far+"old\n")
	path := "/requests/" + r.Park("write_file", `{"host": "web1", "path": "/etc/motd", "content": %q}`, far+"new\n")
	signedIn(t, r, rig.Oncall).get(path).has("<ins>+new", far+"new\n</pre>")
}

func TestWarningsAreShownOnlyToPeople(t *testing.T) {
	t.Parallel()
	const warning = "and nobody is in it."
	r := apitest.Start(t, func(c *config.Config) { delete(c.People, rig.DBA) })
	signedIn(t, r, rig.Oncall).get("/history").has(`the group "dba", ` + warning + "</p>")
	stranger(t, r).get("/").lacks(warning)
}

func streamsAreCappedForEachPerson(t *testing.T, r apitest.Rig) {
	listen := func(v *visitor) (status int, stop func() error) {
		reply, err := v.client.Get(r.URL + "/events")
		check(t, err)
		t.Cleanup(func() { reply.Body.Close() })
		return reply.StatusCode, reply.Body.Close
	}
	oncall := signedIn(t, r, rig.Oncall)
	var stop func() error
	for i := range api.MaxStreams {
		var status int
		if status, stop = listen(oncall); status != http.StatusOK {
			t.Fatalf("stream %d got %d", i, status)
		}
	}
	signedIn(t, r, rig.Oncall).get("/events").is(http.StatusTooManyRequests).has("32 streams")
	if status, _ := listen(signedIn(t, r, rig.DBA)); status != http.StatusOK {
		t.Errorf("another person's stream got %d", status)
	}
	check(t, stop())
	rig.Eventually(t, "a closed stream makes room", func() bool { status, _ := listen(oncall); return status == http.StatusOK })
}

func TestListsArePagedAndSearched(t *testing.T) {
	t.Parallel()
	r := apitest.Start(t, func(c *config.Config) {
		agent := c.Agents[rig.Assistant]
		agent.MaxPending = 100
		c.Agents[rig.Assistant] = agent
	})
	var ids []string
	for i := range 52 {
		ids = append(ids, r.Park("ssh_exec", `{"host": "web1", "command": "rm /tmp/file%d.x"}`, i))
	}
	const rows = `href="/requests/(.*?)"`
	v := signedIn(t, r, rig.Oncall)
	first := v.get("/").has("(52) Pending")
	if got := append(first.all(rows), v.get(first.all(`rel="next" href="(.*?)"`)[0]).all(rows)...); len(first.all(rows)) != 50 || !slices.Equal(got, ids) {
		t.Errorf("the pages list %q, want %q", got, ids)
	}
	v.submit("/requests/"+ids[3], "do", "reject")
	for query, want := range map[string][]string{"q=FILE7.x": {ids[7]}, "status=rejected": {ids[3]}, "agent=other": nil} {
		if got := v.get("/history?" + query).is(http.StatusOK).all(rows); !slices.Equal(got, want) {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
	v.get("/history?status=pendng").is(http.StatusBadRequest).has(`Did you mean "pending"`)
}
