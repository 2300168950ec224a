// Package bench measures the built program against its targets for speed. Each
// figure is a ratio, of two things that are measured in turn in one run:
//
//	go test ./internal/bench -bench . -timeout 30m
package bench
