// Package demo runs the real daemon against a simulated cluster and SSH host.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"interlock/internal/config"
	"interlock/internal/daemon"
	"interlock/internal/identity"
	"interlock/internal/sim/pvesim"
	"interlock/internal/sim/sshsim"
)

// Run serves until ctx ends, and leaves no file behind. An empty listen takes
// the usual port, or any if that is in use.
func Run(ctx context.Context, listen string, out, logs io.Writer) (err error) {
	listener, err := listenOn(listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	dir, err := os.MkdirTemp("", "interlock-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	cluster, err := pvesim.Start(pvesim.Options{TaskDuration: 2 * time.Second, HADelay: time.Second, NoLog: true})
	if err != nil {
		return err
	}
	defer cluster.Close()
	host, err := sshsim.Start(dir, hostName)
	if err != nil {
		return err
	}
	defer host.Close()

	tokens := tokens{Agent: identity.NewToken(), Oncall: identity.NewToken(), DBA: identity.NewToken()}
	cfg := configure(dir, listener.Addr().String(), tokens)
	cfg.Proxmox["lab"], cfg.SSH[hostName] = cluster.Cluster(), host.Host()
	if err := os.CopyFS(dir, rules); err != nil {
		return err
	}
	d, err := daemon.Open(cfg, slog.New(slog.NewTextHandler(logs, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	if err := welcome(ctx, out, d, cfg.PublicURL, tokens); err != nil {
		return err
	}
	return d.Serve(ctx, listener)
}

func listenOn(address string) (net.Listener, error) {
	if address == "" {
		listener, err := net.Listen("tcp", config.Default().Listen)
		if errors.Is(err, syscall.EADDRINUSE) {
			return net.Listen("tcp", "127.0.0.1:0")
		}
		return listener, err
	}
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("the demo has no TLS, so it serves only on a loopback address such as 127.0.0.1:7470, not on %q", address)
	}
	return net.Listen("tcp", address)
}

// The demo's cast.
const (
	hostName  = "web1"
	agentName = "assistant"
	oncall    = "oncall"
	dba       = "dba"
)

type tokens struct{ Agent, Oncall, DBA string }

func configure(dir, address string, t tokens) *config.Config {
	cfg := config.Default()
	cfg.Listen, cfg.PublicURL = address, "http://"+address
	cfg.DataDir, cfg.KeyFile, cfg.Policy.Dir = dir, filepath.Join(dir, "key"), filepath.Join(dir, "rules")
	cfg.Agents[agentName] = config.Agent{TokenSHA256: identity.HashToken(t.Agent), Owner: oncall, Wait: cfg.Wait, MaxPending: 50}
	cfg.People[oncall] = config.Person{TokenSHA256: identity.HashToken(t.Oncall), Groups: []string{"ops", identity.AdminGroup}}
	cfg.People[dba] = config.Person{TokenSHA256: identity.HashToken(t.DBA), Groups: []string{"dba"}}
	return cfg
}
