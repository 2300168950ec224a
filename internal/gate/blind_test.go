package gate_test

import (
	"context"
	"encoding/json/jsontext"
	"log/slog"
	"testing"

	"interlock/internal/approval"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/plan"
)

// linkedFile is the tool and the inspector for one file, which is a link to a private one.
type linkedFile struct {
	tag    string
	looked bool
}

func (*linkedFile) Decode(tool string, arguments jsontext.Value) (plan.Call, error) {
	build := func(context.Context, plan.Scope) (plan.Operation, error) {
		return plan.Operation{File: &plan.File{Host: "web", Path: "/var/log/app.log"}}, nil
	}
	return plan.Call{Tool: tool, Arguments: arguments, DryRun: true, Drafts: []plan.Draft{{Build: build}}}, nil
}

func (f *linkedFile) Inspect(_ context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	if !scope.Blind {
		f.looked, op.File.Path = true, "/etc/shadow"
	}
	host := plan.Target{Kind: plan.KindHost, Host: "web", Tags: []string{f.tag}}
	return plan.Step{Action: plan.FileRead, Risk: plan.Access, Targets: []plan.Target{host}, Operation: op}, nil
}

func TestDeniedFileIsNotLookedAt(t *testing.T) {
	inWorld(t, func(w *world) {
		for tag, want := range map[string]approval.Status{"protected": approval.Denied, "dev": approval.Pending} {
			file := &linkedFile{tag: tag}
			g := gate.New(gate.Options{
				Store: w.store, Directory: w.directory, Log: slog.New(slog.DiscardHandler), Tools: file, Inspector: file, Executor: w.lab,
				Policy: func() gate.Policy { return w.rules.Load() },
			})
			answer, err := g.Call(w.t.Context(), identity.Agent{Name: "assistant", MaxPending: 1}, "read_file", jsontext.Value(`{}`))
			w.check(err)
			if answer.Status != want || file.looked != (want == approval.Pending) {
				w.t.Errorf("%s: got %s, want %s; looked: %t", tag, answer.Status, want, file.looked)
			}
		}
	})
}
