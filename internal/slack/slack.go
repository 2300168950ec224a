// Package slack keeps a Slack workspace in step with the queue, and reports to
// the gate what people do there. It decides nothing, and keeps its state in the
// store, so any replica may deliver any notice and take any click.
package slack

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/config"
	"interlock/internal/gate"
	"interlock/internal/identity"
	"interlock/internal/store"
)

// Sink is the name of an [App] in the outbox.
const Sink = "slack"

// Options are what an [App] needs.
type Options struct {
	Config    config.Slack
	Gate      *gate.Gate
	Store     *store.Store
	Directory *identity.Directory
	// PublicURL is where people reach the page.
	PublicURL string
	Log       *slog.Logger
}

// App is Interlock's Slack app: an outbox sink, and a way in for people.
type App struct {
	Options
	api       *slack.Client
	self      atomic.Pointer[slack.AuthTestResponse]
	connected atomic.Bool
}

// New returns an app without reaching Slack. Clicks arrive only while [App.Run] runs.
func New(o Options) *App { return &App{Options: o, api: newClient(o.Config)} }

// Connected reports whether clicks can reach this process now.
func (a *App) Connected() bool { return a.connected.Load() }

// Deliver implements outbox.Sink.
func (a *App) Deliver(ctx context.Context, subject store.Subject) (again time.Time, err error) {
	switch subject.Kind {
	case store.SubjectRequest:
		again, err = a.deliverRequest(ctx, subject.ID)
	case store.SubjectFreeze:
		err = a.deliverFreeze(ctx, subject.ID)
	case store.SubjectCheckpoint:
		err = a.say(ctx, subject.Kind+"/"+subject.ID, place{Channel: a.Config.Channel}, plainLine(subject.ID))
	}
	if until, ok := postponed(err); ok {
		return until, nil
	}
	return again, explain(a.Config, err)
}

// whoAmI returns the bot's own ids, which a token keeps for life.
func (a *App) whoAmI(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := a.self.Load(); self != nil {
		return self, nil
	}
	self, err := a.api.AuthTestContext(ctx)
	if err == nil {
		a.self.Store(self)
	}
	return self, err
}
