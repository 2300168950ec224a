package sshsim_test

import (
	"context"
	"testing"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/sim/sshsim"
	"interlock/internal/ssh"
)

func start(t *testing.T) (*sshsim.Server, *ssh.Hosts, plan.SSHRoute) {
	t.Helper()
	server, err := sshsim.Start(t.TempDir(), "web1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	hosts, err := ssh.New(map[string]config.Host{"web1": server.Host()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hosts.Close)
	route, err := hosts.Route(t.Context(), "web1", "")
	if err != nil {
		t.Fatal(err)
	}
	return server, hosts, route
}

func TestAnswers(t *testing.T) {
	server, hosts, route := start(t)
	tests := []struct {
		line, stdout string
		code         int
	}{
		{"hostname", "web1\n", 0},
		{"sudo -n -- pct exec 201 -- /bin/sh -c 'hostname; cat /etc/hostname'", "ct201\nct201\n", 0},
		{"df -h 2>&1 | grep sda1", "/dev/sda1        32G   27G  3.4G  89% /\n", 0},
		{"systemctl restart nginx && systemctl status nginx | head -n 1", "● nginx.service\n", 0},
		{"apt-get install -y htop | tail -1", "Setting up htop ...\n", 0},
		{"false && echo no || echo yes", "yes\n", 0},
		{"ls /etc/nginx", "nginx.conf\n", 0},
		{"cat", "input", 0},
		{"cat /none", "", 1},
		{"exit 3", "", 3},
		{"frobnicate", "", 127},
		{"echo 'open", "", 2},
		{"A=1", "", 127},
	}
	for i, test := range tests {
		got, err := hosts.Run(t.Context(), route, ssh.Command{Line: test.line, Stdin: []byte("input"), Timeout: time.Minute})
		if err != nil || got.Stdout != test.stdout || *got.ExitCode != test.code {
			t.Errorf("%s: %+v, %v", test.line, got, err)
		}
		if log := server.Commands(); len(log) != i+1 || log[i].Line != test.line {
			t.Fatalf("the log is %q", log)
		}
	}
}

func TestEndings(t *testing.T) {
	server, hosts, route := start(t)
	got, err := hosts.Run(t.Context(), route, ssh.Command{Line: "echo begun; sleep 600", Timeout: 200 * time.Millisecond})
	if !fault.Is(err, fault.Timeout) || got.Stdout != "begun\n" || got.Signal != "TERM" || got.MayBeRunning {
		t.Errorf("sleep: %+v, %v", got, err)
	}
	server.Handle(func(context.Context, sshsim.Command) sshsim.Reply { return sshsim.Reply{Stdout: "half", Drop: true} })
	got, err = hosts.Run(t.Context(), route, ssh.Command{Line: "uptime", Timeout: time.Minute})
	if !fault.Is(err, fault.OutcomeUnknown) || got.Stdout != "half" || len(server.Commands()) != 2 {
		t.Errorf("drop: %+v, %v", got, err)
	}
	server.Close()
	if _, err := hosts.Run(t.Context(), route, ssh.Command{Line: "uptime", Timeout: time.Minute}); !fault.Is(err, fault.Unreachable) {
		t.Errorf("closed: %v", err)
	}
}

func TestFiles(t *testing.T) {
	server, hosts, route := start(t)
	for container, root := range map[int]string{0: "", 201: "/var/lib/lxc/201/rootfs"} {
		files := hosts.Files(route, container)
		for _, path := range []string{"/etc/motd", "/tmp/new"} {
			if atomic, err := files.Write(t.Context(), path, []byte("héllo")); err != nil || !atomic {
				t.Fatal(atomic, err)
			}
			got, err := files.Look(t.Context(), path, 100)
			if stored, _ := server.File(root + path); err != nil || string(got.Content) != "héllo" || stored != "héllo" {
				t.Errorf("%s%s: %+v, %v", root, path, got, err)
			}
		}
		if _, err := files.Write(t.Context(), "/no/folder", nil); !fault.Is(err, fault.NotFound) {
			t.Errorf("%s/no/folder: %v", root, err)
		}
	}
}
