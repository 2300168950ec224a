// Package e2e holds the tests that drive the built program as its users do,
// and count what the backends received.
package e2e
