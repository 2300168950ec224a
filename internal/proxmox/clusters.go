// Package proxmox is a thin client for the Proxmox VE API.
//
// A [View] can only read, and is all that planning and tools are given. A
// [Client] can also send a change, and never sends one twice. Every failure is
// a [fault.Error], except that a read returns its context's error.
package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"interlock/internal/config"
	"interlock/internal/fault"
)

// Options holds what all clusters share. The zero value is fine.
type Options struct {
	// Timeout bounds one request to one URL. The default is a little over the
	// 30 seconds that Proxmox gives each of its own hops.
	Timeout time.Duration
	// Observe hears of each HTTP request. The status is 0 if no answer came.
	Observe func(cluster, method string, status int, took time.Duration)
}

// Clusters is the configured clusters.
type Clusters struct {
	names   []string
	clients map[string]*Client
}

// NewClusters reads the CA files, and contacts nothing.
func NewClusters(configs map[string]config.Cluster, options Options) (*Clusters, error) {
	options.Timeout = cmp.Or(options.Timeout, 35*time.Second)
	clusters := &Clusters{names: slices.Sorted(maps.Keys(configs)), clients: map[string]*Client{}}
	for name, cluster := range configs {
		transport, err := newTransport(name, cluster, options)
		if err != nil {
			return nil, fmt.Errorf("proxmox.%s: %w", name, err)
		}
		clusters.clients[name] = &Client{&View{transport: transport, tags: cluster.Tags}}
	}
	return clusters, nil
}

// Client returns the named cluster. The name may be empty if there is only one.
func (c *Clusters) Client(name string) (*Client, error) {
	if name == "" && len(c.names) == 1 {
		name = c.names[0]
	}
	switch client, found := c.clients[name]; {
	case found:
		return client, nil
	case len(c.names) == 0:
		return nil, fault.New(fault.NotFound, "No Proxmox cluster is configured.")
	case name == "":
		return nil, fault.New(fault.InvalidArgument, "cluster is required, because there are several: %q.", c.names)
	default:
		return nil, fault.New(fault.NotFound, "There is no cluster %q. %s", name, fault.Choices(name, c.names))
	}
}

// Views returns the clusters without the power to change them.
func (c *Clusters) Views() Views { return Views{c} }

// Close drops idle connections.
func (c *Clusters) Close() {
	for _, client := range c.clients {
		client.transport.pool.CloseIdleConnections()
	}
}

// Views is the configured clusters, read-only.
type Views struct{ clusters *Clusters }

// Names returns the clusters' names, sorted.
func (v Views) Names() []string { return slices.Clone(v.clusters.names) }

// View returns the named cluster. The name may be empty if there is only one.
func (v Views) View(name string) (*View, error) {
	client, err := v.clusters.Client(name)
	if err != nil {
		return nil, err
	}
	return client.View, nil
}
