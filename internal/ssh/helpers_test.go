package ssh_test

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/ssh"
	"interlock/internal/testenv"
)

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func open(tb testing.TB, configured map[string]config.Host) *ssh.Hosts {
	tb.Helper()
	hosts := must(ssh.New(configured))
	tb.Cleanup(hosts.Close)
	return hosts
}

// one opens a single host, which is named web.
func one(tb testing.TB, host config.Host) *ssh.Hosts {
	tb.Helper()
	return open(tb, map[string]config.Host{"web": host})
}

func run(tb testing.TB, hosts *ssh.Hosts, line string) (*plan.Output, error) {
	tb.Helper()
	return runCommand(tb, hosts, ssh.Command{Line: line, Timeout: time.Minute})
}

func runCommand(tb testing.TB, hosts *ssh.Hosts, command ssh.Command) (*plan.Output, error) {
	tb.Helper()
	route, err := hosts.Route(tb.Context(), "web", "")
	if err != nil {
		return nil, err
	}
	return hosts.Run(tb.Context(), route, command)
}

func wantWorking(t *testing.T, hosts *ssh.Hosts) {
	t.Helper()
	if output, err := run(t, hosts, "echo hello"); err != nil || output.Stdout != "hello\n" {
		t.Fatalf("echo gave %+v, %v", output, err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error()+fault.From(err).Next, text) {
		t.Fatalf("got %v (%s), want %s with %q", err, fault.From(err).Code, code, text)
	}
}

func write(path, content string) { ok(os.WriteFile(path, []byte(content), 0o600)) }

func read(path string) string { return string(must(os.ReadFile(path))) }

func trust(host config.Host, marker string, key xssh.PublicKey) {
	write(host.KnownHostsFile, marker+knownhosts.Line([]string{host.Address}, key)+"\n")
}

// waitFor waits until a command has made a file.
func waitFor(path string) {
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

// wire is a network in front of a server, which a test can break.
type wire struct {
	host config.Host
	// hangUps is how many of the next connections are closed at once.
	hangUps atomic.Int32

	mu    sync.Mutex
	links [][2]net.Conn
}

func newWire(t *testing.T, server *testenv.SSHD) *wire {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	w := &wire{host: server.Host}
	w.host.Address = listener.Addr().String()
	trust(w.host, "", server.HostKey)
	t.Cleanup(func() { listener.Close(); w.cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if w.hangUps.Add(-1) >= 0 {
				near.Close()
				continue
			}
			far := must(net.Dial("tcp", server.Host.Address))
			w.mu.Lock()
			w.links = append(w.links, [2]net.Conn{near, far})
			w.mu.Unlock()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
		}
	}()
	return w
}

// silence ends the connections without telling the client.
func (w *wire) silence() { w.closeSide(1) }

func (w *wire) cut() { w.closeSide(0); w.closeSide(1) }

func (w *wire) closeSide(side int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, link := range w.links {
		link[side].Close()
	}
}
