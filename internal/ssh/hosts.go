// Package ssh runs commands and moves files on the configured SSH hosts. Host
// keys are always verified, connections are reused, and nothing that may have
// had an effect is sent twice. Its errors are [*fault.Error].
package ssh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// Hosts is the configured SSH hosts, with their open connections.
type Hosts struct {
	hosts map[string]*host
	names []string
	close context.CancelFunc
}

type host struct {
	config.Host
	name        string
	credentials *credentials
	known       *knownHosts
	jump        *host
	via         []string
	pool        *pool
}

// New reads each host's keys and known_hosts file. It connects to nothing.
func New(configured map[string]config.Host) (*Hosts, error) {
	life, cancel := context.WithCancel(context.Background())
	h := &Hosts{hosts: map[string]*host{}, names: slices.Sorted(maps.Keys(configured)), close: cancel}
	var errs []error
	for _, name := range h.names {
		h.hosts[name] = &host{Host: configured[name], name: name}
	}
	for _, name := range h.names {
		if err := h.prepare(life, h.hosts[name]); err != nil {
			errs = append(errs, fmt.Errorf("ssh.%s: %w", name, err))
		}
	}
	if len(errs) > 0 {
		cancel()
		return nil, errors.Join(errs...)
	}
	return h, nil
}

func (h *Hosts) prepare(life context.Context, host *host) (err error) {
	for hop := host; hop.Jump != ""; hop = h.hosts[hop.Jump] {
		if h.hosts[hop.Jump] == nil {
			return fmt.Errorf("jump: there is no host %q", hop.Jump)
		}
		if slices.Contains(host.via, hop.Jump) {
			return fmt.Errorf("jump: %q is reached through itself", hop.Jump)
		}
		host.via = slices.Insert(host.via, 0, hop.Jump)
	}
	if host.Sudo && host.Shell == config.ShellOther {
		return errors.New("sudo needs a POSIX shell")
	}
	host.jump = h.hosts[host.Jump]
	host.pool = newPool(life, host.dial)
	host.known = &knownHosts{path: host.KnownHostsFile, address: host.Address}
	if _, err := host.known.current(); err != nil {
		return fmt.Errorf("known_hosts_file: %w", err)
	}
	host.credentials, err = readCredentials(host.Host)
	return err
}

// Close ends every connection. The outcome of a running command is then unknown.
func (h *Hosts) Close() { h.close() }

// Names lists the hosts in order.
func (h *Hosts) Names() []string { return slices.Clone(h.names) }

// Config returns a host's configuration.
func (h *Hosts) Config(name string) (config.Host, error) {
	host, err := h.find(name)
	if err != nil {
		return config.Host{}, err
	}
	return host.Host, nil
}

// OfNode returns the first host that is configured as that Proxmox node.
func (h *Hosts) OfNode(cluster, node string) (name string, ok bool) {
	for _, name := range h.names {
		if host := h.hosts[name]; host.Cluster == cluster && host.Node == node && host.VMID == 0 {
			return name, true
		}
	}
	return "", false
}

// Check logs in to a host, and runs nothing.
func (h *Hosts) Check(ctx context.Context, name string) error {
	route, err := h.Route(ctx, name, "")
	if err != nil {
		return err
	}
	session, err := h.session(ctx, route)
	if err != nil {
		return err
	}
	session.close()
	return nil
}

func (h *Hosts) find(name string) (*host, error) {
	if host := h.hosts[name]; host != nil {
		return host, nil
	}
	return nil, fault.New(fault.NotFound, "There is no SSH host %q. %s", name, fault.Choices(name, h.names))
}
