package ssh_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	xssh "golang.org/x/crypto/ssh"

	"interlock/internal/clip"
	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/ssh"
	"interlock/internal/testenv"
)

func TestRun(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	hosts := one(t, server.Host)
	megabyte := strings.Repeat("x", 1<<20)
	for _, test := range []struct {
		line, stdin string
		want        plan.Output
	}{
		{"echo out; echo err >&2; exit 3", "", plan.Output{ExitCode: new(3), Stdout: "out\n", Stderr: "err\n"}},
		{"for word in é 日本\ndo\n echo $word\ndone; cat", "🙂", plan.Output{ExitCode: new(0), Stdout: "é\n日本\n🙂"}},
		{"cat", "", plan.Output{ExitCode: new(0)}},
		{"wc -c", megabyte, plan.Output{ExitCode: new(0), Stdout: "1048576\n"}},
		{"true", strings.Repeat(megabyte, 4), plan.Output{ExitCode: new(0)}},
		{`printf 'a\377b'`, "", plan.Output{ExitCode: new(0), Stdout: "a\uFFFDb"}},
		{"kill -KILL $$", "", plan.Output{Signal: "KILL"}},
		{": " + megabyte[:ssh.MaxLine-2], "", plan.Output{ExitCode: new(0)}},
	} {
		got, err := runCommand(t, hosts, ssh.Command{Line: test.line, Stdin: []byte(test.stdin), Timeout: time.Minute})
		if diff := cmp.Diff(&test.want, got); err != nil || diff != "" {
			t.Errorf("%.40q: %v\n%s", test.line, err, diff)
		}
	}
	long := must(run(t, hosts, "echo first; yes | head -c 10000000; echo last"))
	if !strings.HasPrefix(long.Stdout, "first\n") || !strings.HasSuffix(long.Stdout, "last\n") || long.CutBytes != 10_000_011-2*clip.Keep {
		t.Errorf("long output kept %d bytes and cut %d", len(long.Stdout), long.CutBytes)
	}
	if server.Logins() != 1 {
		t.Errorf("logged in %d times, want 1", server.Logins())
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	hosts := one(t, server.Host)
	for name, test := range map[string]struct {
		line    string
		timeout bool
		want    plan.Output
	}{
		"stopped":     {"echo begun; exec sleep 9", true, plan.Output{Stdout: "begun\n", Signal: "TERM"}},
		"stubborn":    {"trap '' TERM; echo begun; exec sleep 9", true, plan.Output{Stdout: "begun\n", Signal: "KILL"}},
		"escaped":     {"setsid sleep 8 & echo begun; exec sleep 9", true, plan.Output{Stdout: "begun\n", Signal: "TERM", MayBeRunning: true}},
		"left behind": {"sleep 6 & echo begun", false, plan.Output{Stdout: "begun\n", ExitCode: new(0), MayBeRunning: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := runCommand(t, hosts, ssh.Command{Line: test.line, Timeout: 2 * time.Second})
			// Some versions of OpenSSH pass no signal to root's commands.
			if test.timeout && strings.Contains(server.Log(), "signalling requires privilege separation") {
				test.want.Signal, test.want.MayBeRunning = "", true
			}
			if diff := cmp.Diff(&test.want, got); fault.Is(err, fault.Timeout) != test.timeout || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}

func TestManyAtOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		settings   []string
		jump       bool
		mostLogins int
	}{
		"stock":         {nil, false, 4},
		"jump":          {nil, true, 4},
		"MaxSessions 3": {[]string{"MaxSessions 3"}, false, 32},
		"MaxSessions 1": {[]string{"MaxSessions 1"}, false, 64},
	} {
		t.Run(name, func(t *testing.T) {
			server := testenv.StartSSHD(t, test.settings...)
			configured := map[string]config.Host{}
			if test.jump {
				configured["bastion"], server.Host.Jump = testenv.StartSSHD(t).Host, "bastion"
			}
			configured["web"] = server.Host
			hosts := open(t, configured)
			var clients sync.WaitGroup
			for i := range 32 {
				clients.Go(func() {
					// No command ends until all are running.
					line := fmt.Sprintf("echo %d | tee -a runs; until [ $(wc -l <runs) -ge 32 ]; do sleep 0.3; done", i)
					if output, err := run(t, hosts, "cd; "+line); err != nil || output.Stdout != fmt.Sprintln(i) {
						t.Errorf("command %d: %+v, %v", i, output, err)
					}
				})
			}
			clients.Wait()
			if runs := strings.Count(read(server.Dir+"/runs"), "\n"); runs != 32 || server.Logins() > test.mostLogins {
				t.Errorf("%d runs over %d logins", runs, server.Logins())
			}
		})
	}
}

func TestNoSessions(t *testing.T) {
	t.Parallel()
	_, err := run(t, one(t, testenv.StartSSHD(t, "MaxSessions 0").Host), "true")
	wantFault(t, err, fault.Unreachable, "refused to open a session")
}

func TestDeadConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	wire := newWire(t, server)
	hosts := one(t, wire.host)
	wire.hangUps.Store(2) // as sshd does past MaxStartups
	wantWorking(t, hosts)
	wire.cut()
	wantWorking(t, hosts)
	wire.silence()
	wantWorking(t, hosts)
	if server.Logins() != 3 {
		t.Errorf("logged in %d times, want 3", server.Logins())
	}
}

func TestSentCommandIsNeverRepeated(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	wire := newWire(t, server)
	hosts := one(t, wire.host)
	route := must(hosts.Route(t.Context(), "web", ""))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, interrupt := range []func(){wire.cut, cancel} {
		go func() { waitFor(server.Dir + "/begun"); interrupt() }()
		output, err := hosts.Run(ctx, route, ssh.Command{Line: "cd; echo run >>runs; touch begun; sleep 5", Timeout: time.Minute})
		wantFault(t, err, fault.OutcomeUnknown, "web")
		if !output.MayBeRunning {
			t.Error("the command is said to have ended")
		}
		ok(os.Remove(server.Dir + "/begun"))
		wantWorking(t, hosts)
	}
	if runs := read(server.Dir + "/runs"); runs != "run\nrun\n" {
		t.Errorf("two commands left %q", runs)
	}
}

// BenchmarkUptime reports the speed of Hosts as a share of a bare reused
// connection's. The two take turns, so that other load falls on both.
func BenchmarkUptime(b *testing.B) {
	server := testenv.StartSSHD(b)
	client := must(xssh.Dial("tcp", server.Host.Address, &xssh.ClientConfig{
		User:              server.Host.User,
		Auth:              []xssh.AuthMethod{xssh.PublicKeys(must(xssh.ParsePrivateKey([]byte(read(server.Host.KeyFile)))))},
		HostKeyCallback:   xssh.FixedHostKey(server.HostKey),
		HostKeyAlgorithms: []string{server.HostKey.Type()},
	}))
	defer client.Close()
	hosts := one(b, server.Host)
	must(run(b, hosts, "uptime"))
	var bare time.Duration
	for b.Loop() {
		start := time.Now()
		must(must(client.NewSession()).Output("uptime"))
		bare += time.Since(start)
		must(run(b, hosts, "uptime"))
	}
	b.ReportMetric(float64(bare)/float64(b.Elapsed()-bare), "x-bare")
}
