package rig

import (
	"encoding/json/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"interlock/internal/approval"
	"interlock/internal/audit"
)

// Request returns a request as the API shows it to people.
func (d *Daemon) Request(id string) (r approval.Request) {
	d.t.Helper()
	check(d.t, json.Unmarshal([]byte(d.get("/api/requests/"+id)), &r))
	return r
}

// Records returns the audit trail's records of one kind.
func (d *Daemon) Records(kind audit.Kind) (records []audit.Record) {
	d.t.Helper()
	for line := range strings.Lines(d.get("/api/audit")) {
		if heading, _ := audit.Peek([]byte(line)); heading.Kind == kind {
			var record audit.Record
			check(d.t, json.Unmarshal([]byte(line), &record))
			records = append(records, record)
		}
	}
	return records
}

// VerifyTrail fails the test unless `interlock audit verify` accepts an export. It returns what that printed.
func (d *Daemon) VerifyTrail() string {
	d.t.Helper()
	dir := d.t.TempDir()
	export, key := filepath.Join(dir, "trail.jsonl"), filepath.Join(dir, "key")
	check(d.t, os.WriteFile(export, []byte(d.get("/api/audit")), 0o600))
	check(d.t, os.WriteFile(key, []byte(d.get("/api/audit/key")), 0o600))
	out, err := d.Run("audit", "verify", export, "--key", key)
	if err != nil {
		d.t.Fatalf("the trail does not verify: %v\n%s", err, out)
	}
	return out
}

func (d *Daemon) get(path string) string {
	d.t.Helper()
	status, body := d.HTTP(Oncall, http.MethodGet, path, "")
	if status != http.StatusOK {
		d.t.Fatalf("GET %s got %d: %s", path, status, body)
	}
	return body
}
