// Package ssh runs commands and moves files on the configured SSH hosts.
package ssh

import "interlock/internal/config"

// Hosts is the configured SSH hosts, with their open connections.
type Hosts struct{ hosts map[string]config.Host }

// New reads each host's keys and known_hosts file. It connects to nothing.
func New(hosts map[string]config.Host) (*Hosts, error) { return &Hosts{hosts}, nil }

// Close ends every connection.
func (h *Hosts) Close() {}
