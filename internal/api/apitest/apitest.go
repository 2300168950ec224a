// Package apitest runs a real daemon inside a test's own process, for the tests
// of people's ways in.
package apitest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"testing"

	"interlock/internal/approval"
	"interlock/internal/config"
	"interlock/internal/daemon"
	"interlock/internal/e2e/rig"
)

// Rules has a command in a guest take a snapshot first, and lets an admin break the glass on web-2.
const Rules = `
review contains {"rule": "snapshot-first", "message": "A command in a guest gets a snapshot first.", "snapshot": true, "grant": "30m"} if {
	input.action == "guest.exec"
	not is_read
}

review contains {"rule": "databases", "message": "Database guests need a DBA.", "groups": ["dba"]} if {
	not is_read
	"db" in input.target.tags
}

waive contains rule if {
	input.target.name == "web-2"
	some rule in ["prod", "destructive"]
}

review contains {"rule": "night", "message": "This guest needs two people.", "approvals": 2, "break_glass": ["admin"]} if {
	not is_read
	input.target.name == "web-2"
}
`

// Rig is a [rig.Rig] whose daemon is no process of its own.
type Rig struct {
	*rig.Rig
	Inside   *daemon.Daemon
	Settings *config.Config
	t        *testing.T
}

// Start serves [Rules] until the test ends. Each edit changes the configuration first.
func Start(t *testing.T, edits ...func(*config.Config)) Rig {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	r := Rig{Rig: rig.Prepare(t, rig.Options{Rules: Rules}), t: t}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	r.URL = "http://" + listener.Addr().String()
	r.Settings, err = config.Load(r.Config)
	check(err)
	r.Settings.Listen, r.Settings.PublicURL = listener.Addr().String(), r.URL
	for _, edit := range edits {
		edit(r.Settings)
	}
	r.Inside, err = daemon.Open(r.Settings, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	check(err)
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := r.Inside.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		stop()
		serving.Wait()
		check(r.Inside.Close())
	})
	return r
}

// Share runs a subtest on the same daemon, since starting one costs more than most tests.
func (r Rig) Share(name string, test func(*testing.T, Rig)) {
	r.t.Run(name, func(t *testing.T) {
		own := *r.Rig
		own.Daemon = r.For(t)
		test(t, Rig{Rig: &own, Inside: r.Inside, Settings: r.Settings, t: t})
	})
}

// Park files a request that must wait for people, and returns its id. It goes
// straight to the gate, since a call over MCP would be held for a while.
func (r Rig) Park(tool, arguments string, values ...any) string {
	r.t.Helper()
	if len(values) > 0 {
		arguments = fmt.Sprintf(arguments, values...)
	}
	agent, _ := r.Inside.Directory.Agent(rig.Assistant)
	answer, err := r.Inside.Gate.Call(r.t.Context(), agent, tool, []byte(arguments))
	if err != nil || answer.Status != approval.Pending {
		r.t.Fatalf("%s was not parked: %+v, %v", tool, answer.Request, err)
	}
	return answer.ID
}
