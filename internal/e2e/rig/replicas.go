package rig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"interlock/internal/seal"
	"interlock/internal/testenv"
)

// The values of [Options.Store].
const (
	Bolt     = "bolt"
	Postgres = "postgres"
)

func (r *Rig) chooseStore(store string) {
	r.t.Helper()
	switch store = cmp.Or(store, os.Getenv("INTERLOCK_TEST_STORE"), Bolt); store {
	case Bolt:
	case Postgres:
		check(r.t, os.Mkdir(filepath.Join(r.Dir, "data"), 0o700))
		_, err := seal.Load(filepath.Join(r.Dir, "data", "key"))
		check(r.t, err)
		r.UsePostgres()
	default:
		r.t.Fatalf("the store must be %s or %s, not %q", Bolt, Postgres, store)
	}
}

// UsePostgres starts a server, and names an empty database on it in the configuration.
func (r *Rig) UsePostgres() {
	r.t.Helper()
	r.Postgres = testenv.StartPostgres(r.t)
	r.Database = r.Postgres.NewDatabase(r.t)
	r.Reconfigure("listen = ", fmt.Sprintf("database_url = %q\nlisten = ", r.Database))
}

// Replica returns another daemon with the rig's files, public URL and backends, not yet started.
func (r *Rig) Replica() *Daemon {
	r.t.Helper()
	text, err := os.ReadFile(r.Config)
	check(r.t, err)
	listen := FreeAddress(r.t)
	_, port, _ := strings.Cut(listen, ":")
	d := &Daemon{t: r.t, URL: "http://" + listen, Config: filepath.Join(r.Dir, "replica-"+port+".toml")}
	check(r.t, os.WriteFile(d.Config, text, 0o600))
	d.Reconfigure(fmt.Sprintf("listen = %q", strings.TrimPrefix(r.URL, "http://")), fmt.Sprintf("listen = %q\npublic_url = %q", listen, r.URL))
	r.t.Cleanup(d.cleanUp)
	return d
}

// Reconfigure replaces a text in the daemon's configuration, where it first occurs.
func (d *Daemon) Reconfigure(old, replacement string) {
	d.t.Helper()
	text, err := os.ReadFile(d.Config)
	check(d.t, err)
	if !strings.Contains(string(text), old) {
		d.t.Fatalf("the configuration lacks %q", old)
	}
	check(d.t, os.WriteFile(d.Config, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}
