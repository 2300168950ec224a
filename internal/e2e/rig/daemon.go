package rig

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for what should happen at once. Only a failing test uses it up.
const Patience = time.Minute

// Daemon is one `interlock serve` process, which can be stopped and started again.
type Daemon struct {
	URL string
	// Config is the path of its configuration.
	Config string

	t       testing.TB
	process *os.Process
	exited  chan struct{}
	log     lockedBuffer
}

// For returns a client of the daemon that fails a subtest, not its parent. It cannot stop the process.
func (d *Daemon) For(tb testing.TB) *Daemon {
	tb.Helper()
	return &Daemon{URL: d.URL, Config: d.Config, t: tb}
}

// Start starts the process with any more flags, and waits until it is ready.
func (d *Daemon) Start(flags ...string) {
	d.t.Helper()
	cmd := exec.Command(Binary, append([]string{"serve", "--config", d.Config}, flags...)...)
	cmd.Stdout, cmd.Stderr = &d.log, &d.log
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	check(d.t, cmd.Start())
	exited := make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the log says why it ended
	}()
	Eventually(d.t, "the daemon is ready", func() bool {
		select {
		case <-exited:
			d.t.Fatalf("the daemon exited:\n%s", d.Log())
		default:
		}
		status, _, _ := d.try("", http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
}

// Signal sends the process a signal.
func (d *Daemon) Signal(signal os.Signal) {
	d.t.Helper()
	check(d.t, d.process.Signal(signal))
}

// PID returns the id of the process.
func (d *Daemon) PID() int { return d.process.Pid }

// Kill is kill -9.
func (d *Daemon) Kill() {
	_ = d.process.Kill() // it fails only if the process has ended
	<-d.exited
}

// Stop asks the process to shut down, and waits until it has.
func (d *Daemon) Stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	<-d.exited
}

// Log returns all that the daemon has printed, in all its runs.
func (d *Daemon) Log() string { return d.log.String() }

func (d *Daemon) cleanUp() {
	if d.process != nil {
		d.Kill()
	}
	if log := d.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		d.t.Error("the daemon raced or panicked")
	}
	if d.t.Failed() {
		d.t.Logf("the daemon's log:\n%s", d.Log())
	}
}

// Run runs another of the program's commands, pointed at this daemon, and returns its output.
func (d *Daemon) Run(args ...string) (string, error) {
	cmd := exec.CommandContext(d.t.Context(), Binary, args...)
	cmd.Env = append(os.Environ(), "INTERLOCK_URL="+d.URL, "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Eventually waits until something holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
