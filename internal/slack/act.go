package slack

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/fault"
	"interlock/internal/gate"
)

// respond does what a gesture asks, and returns what to tell its maker in private, if anything.
func (a *App) respond(ctx context.Context, g gesture) string {
	if g.action == "" || g.action == openPage {
		return ""
	}
	note, err := a.act(ctx, g)
	if err == nil {
		return note
	}
	refusal := fault.From(err)
	if refusal.Code == fault.Internal {
		a.Log.Error("a click in Slack failed", "action", g.action, "error", explain(a.Config, err))
	} else {
		a.Log.Info("a click in Slack did not count", "slack_id", g.user, "action", g.action, "why", refusal.Message)
	}
	// A code's usual advice is for agents.
	if refusal.Next != fault.Codes[refusal.Code].Next {
		return "That did not count. " + refusal.Message + " " + refusal.Next
	}
	return "That did not count. " + refusal.Message
}

func (a *App) act(ctx context.Context, g gesture) (note string, err error) {
	by, err := a.actor(ctx, g)
	if err != nil {
		return "", err
	}
	switch g.action {
	case approve, grant, reject, breakGlass:
		return "", a.vote(ctx, by, g)
	case revoke:
		return "The grant is revoked.", a.Gate.Revoke(by, g.subject)
	case undo:
		return a.remedy(ctx, by, g.subject, gate.Undo)
	case removeSnapshot:
		return a.remedy(ctx, by, g.subject, gate.RemoveSnapshot)
	case freeze:
		if g.trigger != "" {
			return "", a.askReason(ctx, g, "Freeze", "Stop all changes of "+scopeOf(g.subject)+" until an admin lifts the freeze. Reads go on.")
		}
		return g.receipt("The changes of " + scopeOf(g.subject) + " are frozen."), a.Gate.Freeze(by, g.subject, g.reason)
	case unfreeze:
		return g.receipt("The freeze of " + scopeOf(g.subject) + " is lifted."), a.Gate.Unfreeze(by, g.subject)
	default:
		return usage, nil
	}
}

func (g gesture) receipt(note string) string {
	if g.command {
		return note
	}
	return ""
}

// actor finds the person behind a gesture. In a shared channel, people of other
// organizations can click too.
func (a *App) actor(ctx context.Context, g gesture) (gate.Actor, error) {
	self, err := a.whoAmI(ctx)
	if err != nil {
		return gate.Actor{}, err
	}
	person, known := a.Directory.PersonInSlack(g.user)
	switch {
	case g.team != self.TeamID:
		return gate.Actor{}, fault.New(fault.Forbidden, "Only members of the workspace that Interlock is installed in can act here.")
	case !known:
		return gate.Actor{}, fault.New(fault.Forbidden, "You are not one of Interlock's configured people.").
			Fix("Its operator can add you, with slack_id = %q.", g.user)
	}
	return gate.Actor{Person: person, Channel: approval.Slack}, nil
}

func (a *App) vote(ctx context.Context, by gate.Actor, g gesture) error {
	r, err := a.Gate.Request(g.subject)
	if err != nil {
		return err
	}
	ballot := approval.Ballot{Decision: approval.Approve, Comment: g.reason, Grant: g.action == grant, BreakGlass: g.action == breakGlass}
	if g.action == reject {
		ballot.Decision = approval.Reject
	} else if err := a.wasShownWhole(ctx, r, g); err != nil {
		return err
	}
	if g.trigger == "" || g.action == approve || g.action == grant {
		_, err := a.Gate.Vote(by, r.ID, ballot)
		return err
	}

	// Nobody is asked to write a reason for a vote that cannot count.
	ballot.Comment = "to come"
	if err := r.Check(approval.Vote{Person: by.Person.Name, Ballot: ballot, Channel: by.Channel, At: time.Now()}, a.Directory.People()); err != nil {
		return err
	}
	title := shorten(describe.Escape(r.Title()), maxNote)
	if g.action == reject {
		return a.askReason(ctx, g, "Reject", title+"\nThe agent is told your reason.")
	}
	return a.askReason(ctx, g, "Break glass", title+"\nYou stand in for the quorum. That is announced and recorded, with your reason.")
}

// wasShownWhole refuses an approval unless it comes from the request's own card,
// and that card shows all of it. A click names any action and any request it likes.
func (a *App) wasShownWhole(ctx context.Context, r *approval.Request, g gesture) error {
	if r.Status != approval.Pending {
		return nil // the gate will say so
	}
	if _, hindrance := a.cardOf(r, time.Now()).message(); hindrance != "" {
		return fault.New(fault.Forbidden, "%s", hindrance)
	}
	switch posted, err := a.locate(ctx, cardKey(r.ID)); {
	case err != nil:
		a.Log.Warn("a card was not found", "request", r.ID, "error", explain(a.Config, err))
		return fault.New(fault.Unreachable, "Interlock could not check which message is the request's card.").Fix("Click again, or use the page.")
	case posted.TS == "" || posted.TS != g.message || posted.Place.Channel != g.at.Channel:
		return fault.New(fault.Forbidden, "That message is not the request's current card.").Fix("Use its newest card, or its page.")
	case !posted.Approvable:
		return fault.New(fault.Forbidden, tooLong)
	}
	return nil
}

func (a *App) remedy(ctx context.Context, by gate.Actor, id string, remedy gate.Remedy) (string, error) {
	filed, err := a.Gate.Remedy(ctx, by, id, remedy)
	if err != nil {
		return "", err
	}
	note := fmt.Sprintf("Filed as a new request, which is %s: %s.", filed.Status, strings.TrimSuffix(filed.Title(), "."))
	if filed.Error != nil {
		note += " " + filed.Error.Message
	}
	return note, nil
}

// askReason opens a modal, whose submission comes back as a gesture with the same action.
func (a *App) askReason(ctx context.Context, g gesture, verb, about string) error {
	from, err := json.Marshal(origin{Subject: g.subject, At: g.at, Message: g.message})
	if err != nil {
		return err
	}
	field := slack.NewPlainTextInputBlockElement(nil, reasonField).WithMultiline(true).WithMaxLength(approval.MaxComment)
	_, err = a.api.OpenViewContext(ctx, g.trigger, slack.ModalViewRequest{
		Type: slack.VTModal, Title: plain(verb), Submit: plain(verb), Close: plain("Cancel"),
		CallbackID: string(g.action), PrivateMetadata: string(from),
		Blocks: slack.Blocks{BlockSet: []slack.Block{
			slack.NewSectionBlock(plain(about), nil, nil),
			slack.NewInputBlock(reasonField, plain("Reason"), nil, field).WithOptional(g.action != breakGlass),
		}},
	})
	if err != nil {
		a.Log.Warn("a modal did not open", "error", explain(a.Config, err))
		return fault.New(fault.Unreachable, "Slack did not open the form.").Fix("Click again, or use the page.")
	}
	return nil
}
