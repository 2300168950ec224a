package daemon

import "interlock/internal/config"

// sinksOf names the outbox's sinks.
func sinksOf(*config.Config) []string { return nil }

// openSinks starts those who tell people of requests.
func (d *Daemon) openSinks() error { return nil }
