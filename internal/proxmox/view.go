package proxmox

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// View is a cluster that can only be read.
type View struct {
	transport *transport
	tags      []string
	version   cache[Version]
	inventory cache[*Inventory]
	sightings sightings
}

// Name returns the cluster's name in the configuration.
func (v *View) Name() string { return v.transport.cluster }

// Tags returns the tags that the configuration gives the cluster.
func (v *View) Tags() []string { return slices.Clone(v.tags) }

// Get reads a path below /api2/json, and decodes its data as [Decode] does.
//
// Proxmox takes an unknown node for a host name and connects to it, so a node
// in the path must have come from the [Inventory].
func (v *View) Get[T any](ctx context.Context, path string, query url.Values) (T, error) {
	var none T
	m := message{method: http.MethodGet, path: path, query: query.Encode()}
	if err := m.check(); err != nil {
		return none, err
	}
	data, err := v.transport.read(ctx, m)
	if err != nil {
		return none, err
	}
	return Decode[T](data)
}

// Read is Get for a prepared request. It sends a GET, whatever the request's method.
func (v *View) Read(ctx context.Context, request Request) (jsontext.Value, error) {
	request.Method = http.MethodGet
	m, err := request.encode()
	if err != nil {
		return nil, err
	}
	return v.transport.read(ctx, m)
}

// Version is the release of Proxmox VE on the node that answered.
type Version struct {
	Version string `json:"version"`
	Major   int    `json:"-"`
	Minor   int    `json:"-"`
}

// Version returns the cluster's version, as read within the last minute.
func (v *View) Version(ctx context.Context) (Version, error) {
	return v.version.get(ctx, time.Minute, func(ctx context.Context) (Version, error) {
		version, err := v.Get[Version](ctx, "/version", nil)
		_, _ = fmt.Sscanf(version.Version, "%d.%d", &version.Major, &version.Minor) // zero if it is garbled
		return version, err
	})
}

// Permissions maps each ACL path to the token's privileges there, and each
// privilege to whether it propagates.
type Permissions map[string]map[string]bool

// Permissions returns what the token may do.
func (v *View) Permissions(ctx context.Context) (Permissions, error) {
	return v.Get[Permissions](ctx, "/access/permissions", nil)
}

// SeesPools reports whether the token has Pool.Audit on every pool.
func (p Permissions) SeesPools() bool {
	const audit = "Pool.Audit"
	for path, privileges := range p {
		if _, granted := privileges[audit]; strings.HasPrefix(path, "/pool/") && !granted {
			return false
		}
	}
	if privileges, listed := p["/pool"]; listed {
		return privileges[audit]
	}
	return p["/"][audit]
}
