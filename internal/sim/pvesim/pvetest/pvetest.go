// Package pvetest starts a simulated Proxmox cluster for a test.
package pvetest

import (
	"os"
	"path/filepath"
	"testing"

	"interlock/internal/sim/pvesim"
	"interlock/internal/testenv"
)

// Start starts the sample cluster, as [StartWith] does.
func Start(tb testing.TB) *pvesim.Server {
	tb.Helper()
	return StartWith(tb, pvesim.Options{})
}

// StartWith starts a cluster that stops with the test. Where Proxmox's schema
// is among the reference data, a request that breaks it fails the test.
func StartWith(tb testing.TB, opts pvesim.Options) *pvesim.Server {
	tb.Helper()
	if opts.SchemaFile == "" {
		opts.SchemaFile = schemaFile(opts.Version)
	}
	server, err := pvesim.Start(opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := server.Close(); err != nil {
			tb.Error(err)
		}
		for _, violation := range server.Violations() {
			tb.Errorf("a request broke Proxmox's schema: %s", violation)
		}
	})
	return server
}

// schemaFile does not skip the test as testenv.Reference would: most of a
// test's worth does not depend on the schema.
func schemaFile(version string) string {
	name := "api-schema.json"
	if version == pvesim.Version8 {
		name = "api-schema-8.4.json"
	}
	path := filepath.Join(testenv.Root(), "..", "shared", "data", "proxmox", name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
