package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"interlock/internal/e2e/rig"
	"interlock/internal/testenv"
)

const uptime = `{"host": "web1", "command": "uptime"}`

// bareSSH returns work that runs a command on one reused connection.
func bareSSH(b *testing.B, server *testenv.SSHD, command, want string) work {
	b.Helper()
	pem, err := os.ReadFile(server.Host.KeyFile)
	check(b, err)
	key, err := ssh.ParsePrivateKey(pem)
	check(b, err)
	conn, err := ssh.Dial("tcp", server.Host.Address, &ssh.ClientConfig{
		User: server.Host.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.FixedHostKey(server.HostKey), HostKeyAlgorithms: []string{server.HostKey.Type()},
	})
	check(b, err)
	b.Cleanup(func() { conn.Close() })
	// sshd allows ten sessions, and frees one a moment after its client has seen it end.
	slots := make(chan struct{}, 10)
	return func() error {
		slots <- struct{}{}
		defer func() { <-slots }()
		session, err := conn.NewSession()
		for errors.As(err, new(*ssh.OpenChannelError)) {
			time.Sleep(time.Millisecond)
			session, err = conn.NewSession()
		}
		if err != nil {
			return err
		}
		defer session.Close()
		out, err := session.Output(command)
		if err == nil && !bytes.Contains(out, []byte(want)) {
			return fmt.Errorf("%s printed %.200q", command, out)
		}
		return err
	}
}

func BenchmarkSSH(b *testing.B) {
	o := defaults(50)
	o.OpenSSH = true
	o.Rules = `waive contains "exec" if startswith(input.command.text, "seq ")
allow contains "seq" if startswith(input.command.text, "seq ")`
	r := rig.Start(b, o)
	bare := bareSSH(b, r.OpenSSH, "uptime", "load average")
	compare(b, "`ssh_exec` of `uptime` against a bare connection, 32 clients: calls a second", "≥ 0.8×",
		callers(b, 32, stateless, "ssh_exec", uptime, "load average", r.URL), slices.Repeat(side{bare}, 32))
	compare(b, "The same, 1 client: latency", "≤ 1.25×",
		callers(b, 1, stateless, "ssh_exec", uptime, "load average", r.URL), side{bare})
	compare(b, "The same for a command that prints 10 MB", "",
		callers(b, 1, stateless, "ssh_exec", `{"host": "web1", "command": "seq 1400000", "again": true}`, "1399999", r.URL),
		side{bareSSH(b, r.OpenSSH, "seq 1400000", "1399999")})
}
