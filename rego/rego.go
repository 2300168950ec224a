// Package rego holds the stock policy.
package rego

import "embed"

// Files holds the stock rules with their data, their tests and the test
// fixtures, laid out as `opa test` expects them.
//
//go:embed *.rego commands fixture
var Files embed.FS
