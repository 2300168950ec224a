// Package daemon wires Interlock's parts together, and runs them.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"interlock/internal/config"
	"interlock/internal/execute"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/inspect"
	"interlock/internal/mcpserver"
	"interlock/internal/proxmox"
	"interlock/internal/seal"
	"interlock/internal/ssh"
	"interlock/internal/store"
	"interlock/internal/store/bolt"
	"interlock/internal/tools"
	"interlock/policy"
)

// Daemon is one Interlock, ready to serve.
type Daemon struct {
	Gate      *gate.Gate
	Directory *identity.Directory

	config *config.Config
	log    *slog.Logger
	store  *store.Store
	rules  atomic.Pointer[policy.Engine]
	agents *mcpserver.Server
	routes *http.ServeMux
	// warnings are kept by [Daemon.warn].
	warnings warnings
	// chores run for as long as the daemon serves.
	chores []func(context.Context)
	// closers run in reverse once it has stopped.
	closers []func() error
}

// Open checks all that can be checked without the network, and opens the store.
func Open(cfg *config.Config, log *slog.Logger) (*Daemon, error) {
	d := &Daemon{Directory: identity.NewDirectory(cfg), config: cfg, log: log, routes: http.NewServeMux()}
	for _, open := range []func() error{d.loadPolicy, d.openStore, d.openTrail, d.openGate, d.openWaysIn} {
		if err := open(); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

// Close frees all that Open took.
func (d *Daemon) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	d.closers = nil
	return err
}

// storeFile is the name of the bbolt file in the data folder.
const storeFile = "interlock.db"

func (d *Daemon) openStore() error {
	if err := os.MkdirAll(d.config.DataDir, 0o700); err != nil {
		return fmt.Errorf("data_dir: %w", err)
	}
	key, err := seal.Load(d.config.KeyFile)
	if err != nil {
		return err
	}
	engine, err := bolt.Open(filepath.Join(d.config.DataDir, storeFile))
	if err != nil {
		return err
	}
	if d.store, err = store.Open(engine, store.Options{Key: key, Sinks: sinksOf(d.config), Log: d.log}); err != nil {
		return err
	}
	d.closers = append(d.closers, d.store.Close)
	return nil
}

func (d *Daemon) openGate() error {
	clusters, err := proxmox.NewClusters(d.config.Proxmox, proxmox.Options{})
	if err != nil {
		return err
	}
	hosts, err := ssh.New(d.config.SSH)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, func() error { hosts.Close(); clusters.Close(); return nil })
	catalog := tools.New(d.config, clusters.Views())
	d.Gate = gate.New(gate.Options{
		Store: d.store, Directory: d.Directory, Log: d.log,
		Policy:    func() gate.Policy { return d.rules.Load() },
		Tools:     catalog,
		Inspector: inspect.New(clusters.Views(), hosts),
		Executor:  execute.New(clusters, hosts, catalog, nil),
	})
	d.chores = append(d.chores, d.Gate.Run)
	return nil
}

func (d *Daemon) openWaysIn() error {
	d.agents = mcpserver.New(mcpserver.Options{
		Gate: d.Gate, Directory: d.Directory, Key: d.store.Key(),
		PublicURL: d.config.PublicURL, Version: Version(), Log: d.log,
	})
	d.routes.Handle("/mcp", d.agents)
	d.routes.HandleFunc("GET /healthz", d.healthy)
	d.routes.HandleFunc("GET /readyz", d.ready)
	d.openPages()
	return d.openSinks()
}

// Version is the release or the commit that the program was built from.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info.Main.Version, "(devel)")
}
