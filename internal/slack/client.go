package slack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/config"
	"interlock/internal/store"
)

const (
	callLimit = 10 * time.Second
	// shortPause is the longest that a delivery waits in line for a rate limit.
	shortPause = 3 * time.Second
	// closedPause is how long a channel that refuses the bot is left alone.
	closedPause = 10 * time.Second
)

// newClient retries nothing, since a repeated post would be a second card, and
// follows no redirect, since that would carry a token elsewhere.
func newClient(c config.Slack) *slack.Client {
	client := &http.Client{
		Timeout:       callLimit,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return slack.New(string(c.BotToken),
		slack.OptionAppLevelToken(string(c.AppToken)), slack.OptionAPIURL(c.APIURL), slack.OptionHTTPClient(client))
}

// pauses says until when a lane may not be used. Slack counts by app, so replicas share it.
const pauses store.Table[time.Time] = "slack_pauses"

// laterError puts one delivery off, and unlike a failure holds up no other.
type laterError struct{ until time.Time }

func (e laterError) Error() string { return "put off until " + e.until.Format(time.RFC3339) }

func postponed(err error) (time.Time, bool) {
	later, ok := errors.AsType[laterError](err)
	return later.until, ok
}

// call sends one request about a channel when Slack is willing to take it.
func (a *App) call(ctx context.Context, method, channel string, send func() error) error {
	// Only posts are counted for each channel.
	channelLane, rateLane := method+"/"+channel, method
	if method == "chat.postMessage" {
		rateLane = channelLane
	}
	for {
		if err := a.await(ctx, rateLane, channelLane); err != nil {
			return err
		}
		err := send()
		switch limited, isLimited := errors.AsType[*slack.RateLimitedError](err); {
		case err == nil:
			return nil
		case isLimited:
			err = a.pause(rateLane, max(limited.RetryAfter, time.Second))
		case refusedWith(err, "channel_not_found", "not_in_channel", "is_archived", "restricted_action"):
			a.Log.Warn("a Slack channel is closed to the bot", "channel", channel, "error", explain(a.Config, err))
			err = a.pause(channelLane, closedPause)
		default:
			return fmt.Errorf("%s: %w", method, err)
		}
		if err != nil {
			return err
		}
	}
}

func (a *App) pause(lane string, d time.Duration) error {
	return a.Store.Update(func(tx *store.Tx) error {
		until := tx.Now.Add(d)
		pauses.PutUntil(tx, lane, until, until)
		return nil
	})
}

// await sits out a short pause, which keeps cards in order, and puts off for a long one.
func (a *App) await(ctx context.Context, lanes ...string) error {
	var until time.Time
	err := a.Store.View(func(tx *store.Tx) error {
		for _, lane := range lanes {
			if end, _ := pauses.Get(tx, lane); end.After(until) {
				until = end
			}
		}
		return nil
	})
	if err != nil || until.IsZero() {
		return err
	}
	deadline, bounded := ctx.Deadline()
	if time.Until(until) > shortPause || bounded && deadline.Sub(until) < shortPause {
		return laterError{until}
	}
	return sleep(ctx, time.Until(until))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// codeOf returns the code with which Slack refused a call, or "".
func codeOf(err error) string {
	refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
	return refusal.Err
}

func refusedWith(err error, codes ...string) bool { return slices.Contains(codes, codeOf(err)) }

// hadNoEffect reports whether a failed call certainly did nothing.
func hadNoEffect(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "dial"
	}
	_, limited := errors.AsType[*slack.RateLimitedError](err)
	return limited || codeOf(err) != "" && !refusedWith(err, "internal_error", "fatal_error", "request_timeout", "service_unavailable")
}

const (
	fixTokens = "Copy bot_token from the app's OAuth & Permissions, and app_token from its Basic Information."
	fixInvite = "Check the channel's ID, and type /invite @interlock there."
	fixScopes = "Give the app the scopes in docs/slack-manifest.yaml and reinstall it; app_token needs connections:write."
	fixReach  = "Check that this machine can reach Slack, and api_url if it is set."
)

// fixes has the remedy for each of Slack's codes that an operator can do something about.
var fixes = map[string]string{
	"invalid_auth":           fixTokens,
	"not_authed":             fixTokens,
	"token_revoked":          fixTokens,
	"token_expired":          fixTokens,
	"account_inactive":       fixTokens,
	"not_allowed_token_type": fixTokens,
	"missing_scope":          fixScopes,
	"channel_not_found":      fixInvite,
	"not_in_channel":         fixInvite,
	"is_archived":            "Unarchive the channel, or name another.",
	"restricted_action":      "Let the app post in the channel, under the channel's posting permissions.",
}

// explain makes an error fit for a log: with its fix, and with no token.
func explain(c config.Slack, err error) error {
	if err == nil {
		return nil
	}
	text := scrub(c, err.Error())
	if fix, known := fixes[codeOf(err)]; known {
		text += ". " + fix
	}
	return errors.New(text)
}

// scrub masks the tokens, which a proxy may quote in its answer.
func scrub(c config.Slack, text string) string {
	for _, token := range []config.Secret{c.BotToken, c.AppToken} {
		if token != "" {
			text = strings.ReplaceAll(text, string(token), token.String())
		}
	}
	return text
}
