package testenv

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresPassword is in every database's URL, so that tests can look for it where it must not be.
const PostgresPassword = "pg-password-marker"

// socketName is the file in a socket folder on which a server on the usual port listens.
const socketName = ".s.PGSQL.5432"

// Postgres is a throwaway PostgreSQL server, which listens only in a private folder.
type Postgres struct {
	tb        testing.TB
	bin, dir  string
	databases atomic.Int32
	server    *os.Process
	exited    chan struct{}
}

// StartPostgres starts a server that ends with the test.
func StartPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	debian := must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	slices.Reverse(debian)
	initdb := must(filepath.EvalSymlinks(Program(tb, append(debian, "initdb")...)))
	p := &Postgres{tb: tb, bin: filepath.Dir(initdb), dir: socketFolder(tb)}
	out, err := p.command("initdb", "-D", "data", "-U", "interlock", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8", "--wal-segsize=1").CombinedOutput()
	if err != nil {
		tb.Fatalf("initdb: %v\n%s", err, out)
	}
	tb.Cleanup(p.Crash)
	p.Start()
	return p
}

// socketFolder has a short path, as a socket needs and a test's own folder may not.
func socketFolder(tb testing.TB) string {
	tb.Helper()
	dir := must(os.MkdirTemp("", "interlock-pg-")) //nolint:usetesting // see above
	tb.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir = p.dir
	dropRoot(cmd)
	return cmd
}

// Start starts the server again, and waits until it answers.
func (p *Postgres) Start() {
	p.tb.Helper()
	log := must(os.Create(filepath.Join(p.dir, "log")))
	defer log.Close()
	// Without fsync, a commit still survives the server's crash, if not the machine's.
	cmd := p.command("postgres", "-D", "data", "-k", p.dir, "-c", "listen_addresses=", "-c", "port=5432", "-c", "fsync=off", "-c", "shared_buffers=16MB")
	cmd.Stderr = log
	check(cmd.Start())
	exited := make(chan struct{})
	p.server, p.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // its log says why
	}()
	for {
		if _, err := query(databaseURL(p.dir, "postgres"), "SELECT 1"); err == nil {
			return
		}
		select {
		case <-exited:
			p.tb.Fatalf("PostgreSQL did not start:\n%s", must(os.ReadFile(log.Name())))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Crash stops the server at once. It recovers from its log at the next start.
func (p *Postgres) Crash() {
	_ = p.server.Signal(syscall.SIGQUIT) // it fails only if the server has ended
	<-p.exited
}

// NewDatabase returns the URL of a new, empty database.
func (p *Postgres) NewDatabase(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	SQL(tb, databaseURL(p.dir, "postgres"), "CREATE DATABASE "+name)
	return databaseURL(p.dir, name)
}

func databaseURL(dir, name string) string {
	return fmt.Sprintf("postgres://interlock:%s@/%s?host=%s", PostgresPassword, name, url.QueryEscape(dir))
}

// SQL runs statements in a database, and returns the last one's first value, if it has one.
func SQL(tb testing.TB, url, statements string) string {
	tb.Helper()
	value, err := query(url, statements)
	if err != nil {
		tb.Fatalf("%s: %v", statements, err)
	}
	return value
}

func query(url, statements string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}
