// Package daemon wires Interlock's parts together, and runs them.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"interlock/internal/api"
	"interlock/internal/config"
	"interlock/internal/execute"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/inspect"
	"interlock/internal/listener"
	"interlock/internal/mcpserver"
	"interlock/internal/metrics"
	"interlock/internal/oidc"
	"interlock/internal/proxmox"
	"interlock/internal/slack"
	"interlock/internal/ssh"
	"interlock/internal/store"
	"interlock/internal/tools"
	"interlock/policy"
	"interlock/web"
)

// Daemon is one Interlock, ready to serve.
type Daemon struct {
	Gate      *gate.Gate
	Directory *identity.Directory
	// Slack is nil unless it is configured.
	Slack *slack.App

	config  *config.Config
	log     *slog.Logger
	store   *store.Store
	rules   atomic.Pointer[policy.Engine]
	agents  *mcpserver.Server
	api     *api.Server
	site    *web.Site
	routes  *http.ServeMux
	engine  store.Engine
	metrics *metrics.Metrics
	server  *listener.Server
	// certificate is nil without TLS.
	certificate *listener.Certificate
	// warnings are kept by [Daemon.warn].
	warnings  warnings
	readiness readiness
	// noVNC is nil unless it is installed.
	noVNC http.Handler
	// provider and groups are nil without [oidc].
	provider *oidc.Provider
	groups   *oidc.Groups
	// chores run for as long as the daemon serves.
	chores []func(context.Context)
	// closers run in reverse once it has stopped.
	closers []func() error
}

// Open checks all that can be checked without the network, and opens the store.
func Open(cfg *config.Config, log *slog.Logger) (*Daemon, error) {
	d := &Daemon{Directory: identity.NewDirectory(cfg), config: cfg, log: log, routes: http.NewServeMux(), metrics: metrics.New()}
	for _, open := range []func() error{
		d.loadPolicy, d.loadCertificate, d.openStore, d.openTrail, d.openGate, d.openProvider, d.restoreIfCopy,
		d.openWaysIn, d.serveOIDC, d.openBackups,
	} {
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

func (d *Daemon) openGate() error {
	clusters, err := proxmox.NewClusters(d.config.Proxmox, proxmox.Options{Observe: d.metrics.ObserveProxmox})
	if err != nil {
		return err
	}
	hosts, err := ssh.New(d.config.SSH)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, func() error { hosts.Close(); clusters.Close(); return nil })
	catalog := tools.New(d.config, clusters.Views())
	consoles, err := d.openConsoles(clusters.Views())
	if err != nil {
		return err
	}
	executor := execute.New(clusters, hosts, catalog, consoles)
	d.Gate = gate.New(gate.Options{
		Store: d.store, Directory: d.Directory, Log: d.log,
		Policy:    func() gate.Policy { return d.rules.Load() },
		Tools:     catalog,
		Inspector: inspect.New(clusters.Views(), hosts),
		Executor:  d.metrics.TimeSSH(executor),
		Screens:   executor,
		Replica:   replicaName(d.config),
		Warn:      func(problems ...string) { d.warn(aboutReplicas, problems...) },
	})
	d.chores = append(d.chores, d.Gate.Run)
	return nil
}

func (d *Daemon) openWaysIn() error {
	d.agents = mcpserver.New(mcpserver.Options{
		Gate: d.Gate, Directory: d.Directory, Provider: d.provider, Key: d.store.Key(),
		PublicURL: d.config.PublicURL, Version: Version(), Log: d.log,
	})
	d.routes.Handle("/mcp", d.agents)
	d.routes.Handle("GET /metrics", d.metrics.Handler(d.state))
	d.routes.HandleFunc("GET /healthz", d.healthy)
	d.routes.HandleFunc("GET /readyz", d.ready)
	d.openPages()
	return d.openSinks()
}

// release is set by the linker in a release build.
var release string

// Version is the release or the commit that the program was built from.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(release, info.Main.Version, "(devel)")
}
