package slack

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
)

const (
	firstRetry = 250 * time.Millisecond
	// longestRetry is far below slack-go's five minutes, since a click made
	// while no socket is open is lost.
	longestRetry = 15 * time.Second
	// ackAfter leaves a second of the three in which Slack wants an acknowledgement.
	ackAfter = 2 * time.Second
	// maxEnvelope is well above a click with the largest message in it.
	maxEnvelope = 1 << 20
)

// Run takes clicks over Socket Mode until ctx ends. It never gives up, not even
// on a token that Slack refuses.
func (a *App) Run(ctx context.Context) {
	var answering sync.WaitGroup
	defer answering.Wait()
	for delay := firstRetry; ; delay = min(2*delay, longestRetry) {
		err := a.listen(ctx, &answering, func() { delay = firstRetry })
		if ctx.Err() != nil {
			return
		}
		if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
			delay = max(delay, limited.RetryAfter)
		}
		a.Log.Warn("Slack is not connected, and will be tried again", "in", delay, "error", explain(a.Config, err))
		if sleep(ctx, delay) != nil {
			return
		}
	}
}

// listen serves one connection after another, until one cannot be made.
func (a *App) listen(ctx context.Context, answering *sync.WaitGroup, greeted func()) error {
	if _, err := a.whoAmI(ctx); err != nil {
		return err
	}
	defer a.connected.Store(false)
	session, end := context.WithCancelCause(ctx)
	defer end(nil)
	socket := socketmode.New(a.api, socketmode.OptionReadLimit(maxEnvelope))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		end(socket.RunContext(session))
	}()
	for {
		select {
		case <-stopped:
			return context.Cause(session)
		case event := <-socket.Events:
			switch event.Type {
			case socketmode.EventTypeConnecting:
				a.connected.Store(false)
			case socketmode.EventTypeHello:
				a.connected.Store(true)
				a.Log.Info("Slack is connected")
				greeted()
			case socketmode.EventTypeConnectionError:
				end(event.Data.(*slack.ConnectionErrorEvent).ErrorObj)
			case socketmode.EventTypeErrorBadMessage, socketmode.EventTypeErrorWriteFailed:
				a.Log.Warn("a message on Slack's socket was lost", "event", event.Type)
			case socketmode.EventTypeInteractive, socketmode.EventTypeSlashCommand, socketmode.EventTypeEventsAPI:
				answering.Go(func() { a.answer(ctx, socket, event) })
			}
		}
	}
}

// answer acts before it acknowledges, so that a click which Slack shows as taken
// is durable. Only what is too slow for that is acknowledged first.
func (a *App) answer(ctx context.Context, socket *socketmode.Client, event socketmode.Event) {
	g := gestureOf(event)
	done := make(chan string, 1)
	go func() { done <- a.respond(ctx, g) }()

	var note string
	var payload any
	select {
	case note = <-done:
		if note != "" && g.inAck != nil {
			payload, note = g.inAck(note), ""
		}
		a.acknowledge(ctx, socket, event, payload)
	case <-time.After(ackAfter):
		a.acknowledge(ctx, socket, event, nil)
		note = <-done
	}
	if note != "" {
		a.whisper(ctx, g, note)
	}
}

func (a *App) acknowledge(ctx context.Context, socket *socketmode.Client, event socketmode.Event, payload any) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := socket.AckCtx(ctx, event.Request.EnvelopeID, payload); err != nil {
		a.Log.Warn("a click was not acknowledged", "error", explain(a.Config, err))
	}
}

// whisper tells one person something that nobody else sees.
func (a *App) whisper(ctx context.Context, g gesture, note string) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := a.call(ctx, "chat.postEphemeral", g.at.Channel, func() error {
		_, err := a.api.PostEphemeralContext(ctx, g.at.Channel, g.user, privately(note).options(""), g.at.option())
		return err
	})
	if err != nil {
		a.Log.Warn("a private answer was not delivered", "slack_id", g.user, "error", explain(a.Config, err))
	}
}
