package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

// takeBackup runs `interlock backup` as a person.
func takeBackup(t *testing.T, r *rig.Rig, person, to string) (string, error) {
	t.Helper()
	tokenFile := filepath.Join(t.TempDir(), "token")
	noError(t, os.WriteFile(tokenFile, []byte(rig.Token(person)), 0o600))
	return r.Run("backup", to, "--token-file", tokenFile)
}

func TestRestoredBackupRunsNothingTwice(t *testing.T) {
	t.Parallel()
	const command = `{"host": "web1", "command": "systemctl restart nginx"}`
	r := rig.Start(t, rig.Options{Store: rig.Bolt})
	parked := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	granted := r.Call("ssh_exec", command).Is("pending").RequestID
	r.HTTP(rig.Oncall, http.MethodPost, "/api/requests/"+granted+"/approve", `{"grant": true}`)
	r.Await(granted).Is("done")
	r.Do("ssh_exec", `{"host": "web1", "command": "systemctl restart cron"}`).Is("done")
	release := r.PVE.HoldTasks()
	running := r.Call("start_guest", `{"vmid": 203}`).Is("running").RequestID

	saved := filepath.Join(t.TempDir(), "copy.db")
	out, err := takeBackup(t, r, rig.Oncall, saved)
	noError(t, err, out)
	wantText(t, out, "key_file")
	wantMode(t, saved, 0o600)

	// The daemon goes on: the copy's mark is not on the original.
	release()
	r.Await(running).Is("done")
	r.Approve(parked, rig.Oncall).Is("done")
	r.Stop()
	r.Start()
	r.Call("stop_guest", `{"vmid": 104}`).Is("pending")
	r.Stop()
	writes := len(r.PVE.Writes())

	noError(t, os.Rename(saved, filepath.Join(r.Dir, "data", "interlock.db")))
	r.Start()
	r.Await(parked).Is("unknown", "outcome_unknown")
	r.Await(running).Is("unknown", "outcome_unknown")
	r.Await(granted).Is("done")
	if status := r.Vote(rig.Oncall, parked, "approve"); status != http.StatusConflict {
		t.Errorf("a vote on the restored request got %d", status)
	}
	wantText(t, r.Call("create_snapshot", `{"vmid": 105, "name": "later"}`).Is("denied", "frozen").Text, "restored from a backup")
	r.Call("list_guests", `{}`).Is("done")
	if now := len(r.PVE.Writes()); now != writes {
		t.Errorf("Proxmox got %d writes after the restore", now-writes)
	}

	// The mark is spent, so the freeze stays lifted. The grant stays gone.
	if status, body := r.HTTP(rig.Oncall, http.MethodPost, "/api/unfreeze", `{}`); status != http.StatusOK {
		t.Fatalf("unfreeze got %d: %s", status, body)
	}
	r.Stop()
	r.Start()
	r.Call("ssh_exec", `{"host": "web1", "command": "systemctl restart cron", "again": true}`).Is("pending")

	_, trail := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit", "")
	_, key := r.HTTP(rig.Oncall, http.MethodGet, "/api/audit/key", "")
	wantText(t, trail, `"kind":"backup","person":"oncall"`, "Open requests ended as unknown: 2. Grants dropped: 1.")
	if n := strings.Count(trail, `"kind":"restore"`); n != 1 {
		t.Errorf("the trail has %d restores", n)
	}
	noError(t, os.WriteFile(filepath.Join(r.Dir, "trail"), []byte(trail), 0o600))
	noError(t, os.WriteFile(filepath.Join(r.Dir, "trail.pub"), []byte(key), 0o600))
	out, err = r.Run("audit", "verify", filepath.Join(r.Dir, "trail"), "--key", filepath.Join(r.Dir, "trail.pub"))
	noError(t, err, out)
}

func TestRestoredFlagDropsSignInsAndConsoleLinks(t *testing.T) {
	t.Parallel()
	r := startConsoles(t, "")
	link, before := r.link(105), r.signIn(rig.Oncall)
	parked := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	signedIn := func() bool { _, page := before.look(r.URL); return strings.Contains(page, "/sign-out") }
	r.Stop()
	r.Start()
	if status, _ := before.look(link); status != http.StatusOK || !signedIn() {
		t.Fatalf("a plain restart lost the sign-in or the link, which got %d", status)
	}

	r.Stop()
	r.Start("--restored")
	if signedIn() {
		t.Error("the sign-in outlived the restore")
	}
	if status, _ := r.signIn(rig.Oncall).click(link); status != http.StatusNotFound {
		t.Errorf("the console's link got %d", status)
	}
	r.Await(parked).Is("unknown")
	r.Call("start_guest", `{"vmid": 203}`).Is("denied", "frozen")
}

func TestBackupRefusals(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Store: rig.Bolt})
	dir := t.TempDir()
	for person, want := range map[string]string{rig.DBA: "group admin", rig.Assistant: "not the token of a person"} {
		out, err := takeBackup(t, r, person, filepath.Join(dir, "copy.db"))
		wantFailure(t, out, err, want)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a refused backup left %v", left)
	}
	out, err := takeBackup(t, r, rig.Oncall, r.Config)
	wantFailure(t, out, err, "replaces no file")
}

func TestPostgresIsBackedUpByItsOwnTools(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Store: rig.Postgres})
	out, err := takeBackup(t, r, rig.Oncall, filepath.Join(t.TempDir(), "copy.db"))
	wantFailure(t, out, err, "pg_dump", "--restored")
	out, err = r.Run("doctor", "--config", r.Config)
	noError(t, err, out)
	wantText(t, out, "ok    store: PostgreSQL")

	parked := r.Call("delete_guest", deleteOldTest).Is("pending").RequestID
	dump := filepath.Join(t.TempDir(), "dump")
	tool := func(name string, args ...string) {
		out, err := exec.Command(testenv.Program(t, name), args...).CombinedOutput()
		noError(t, err, string(out))
	}
	tool("pg_dump", "--format=custom", "--file", dump, r.Database)
	r.Approve(parked, rig.Oncall).Is("done")
	r.Stop()
	tool("pg_restore", "--clean", "--dbname", r.Database, dump)
	r.Start("--restored")
	r.Await(parked).Is("unknown")
	wantWrites(t, r, deleted)

	r.Postgres.Crash()
	out, err = r.Run("doctor", "--config", r.Config)
	wantFailure(t, out, err, "FAIL  store: database_url")
}
