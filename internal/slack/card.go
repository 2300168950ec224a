package slack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

// card is a request as Slack shows it at one moment.
type card struct {
	describe.Description
	request *approval.Request
	now     time.Time
	page    string
	// mentions names those who are asked to answer.
	mentions []string
	// grant is the grant that the request gave or used, while that is in force.
	grant string
}

func (a *App) cardOf(r *approval.Request, now time.Time) card {
	people := a.Directory.People()
	c := card{Description: describe.Of(r, people, now), request: r, now: now, page: a.PublicURL + "/requests/" + r.ID}
	if c.pending() && c.takesVotes() {
		c.mentions = a.mentions(r, people)
	}
	return c
}

// mentions returns the groups that a review still waits for. For a group with
// no user group in Slack, it returns the members.
func (a *App) mentions(r *approval.Request, people identity.Roster) (all []string) {
	const most = 20
	quorum := r.Quorum(people)
	for _, review := range r.Reviews {
		awaited := quorum.Awaited([]policy.Terms{review})
		for _, group := range review.Groups {
			if id, mapped := a.Config.Groups[group]; mapped && len(awaited) > 0 {
				all = append(all, "<!subteam^"+id+">")
				continue
			}
			for _, name := range awaited {
				if person := people[name]; person.SlackID != "" && person.In(group) {
					all = append(all, "<@"+person.SlackID+">")
				}
			}
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), most)]
}

func (c card) pending() bool { return c.Status == approval.Pending }

func (c card) takesVotes() bool {
	return slices.ContainsFunc(c.request.Reviews, func(review policy.Terms) bool { return review.Slack })
}

// remindAt leaves a third of a request's time, and a quarter of an hour at most.
func (c card) remindAt() time.Time {
	return c.ExpiresAt.Add(-min(c.ExpiresAt.Sub(c.CreatedAt)/3, 15*time.Minute))
}

func (c card) late() bool { return c.pending() && !c.now.Before(c.remindAt()) }

// Why a request cannot be approved in Slack.
const (
	notCounted = "Policy does not count votes from Slack on this request. Answer it on its page."
	hasInput   = "This request has stdin or file content, which only its page shows. It can be approved only there."
	tooLong    = "This request is too long to show whole in Slack. It can be approved only on its page."
)

// message returns the whole card if it fits, and else the short one. Beside it
// is why the request cannot be approved from it, or "".
func (c card) message() (m message, hindrance string) {
	switch {
	case !c.takesVotes():
		hindrance = notCounted
	case c.HasInput:
		hindrance = hasInput
	}
	if m = c.whole(hindrance); m.fits() {
		return m, hindrance
	}
	return c.short()
}

func (c card) whole(hindrance string) message {
	m := c.frame(hindrance)
	m.bold(c.Title)
	m.line(c.standing())
	m.lines(c.Outcome, shorten(c.Error, maxNote))
	m.lines(c.Notes...)
	m.line(c.Asker)
	for _, quote := range c.Quotes {
		m.line(quote.Source + ":")
		m.code(quote.Text)
	}
	m.heading("Target")
	for _, target := range c.Targets {
		m.line(target.String())
	}
	m.steps(c.Description)
	if len(c.Reviews) > 0 {
		m.heading("Review")
	}
	for _, review := range c.Reviews {
		m.line(fmt.Sprintf("%s: %s Needs %s.", review.Rule, review.Message, review.Needs))
	}
	for _, vote := range c.Votes {
		m.line(vote.Summary + ".")
		m.code(shorten(vote.Comment, maxNote))
	}
	if m.approvable && c.Grant != "" {
		m.line("On offer: " + c.Grant + ".")
	}
	c.closing(&m, hindrance)
	return m
}

// short returns a card that always fits, and shows no part of a command.
func (c card) short() (m message, hindrance string) {
	const mostLines, longestLine = 14, 250
	if hindrance = tooLong; !c.takesVotes() {
		hindrance = notCounted
	}
	lines := slices.Concat([]string{c.standing(), c.Outcome, c.Error}, c.Notes, []string{c.Asker})
	for _, target := range c.Targets[:min(len(c.Targets), 3)] {
		lines = append(lines, target.String())
	}
	for _, review := range c.Reviews {
		lines = append(lines, review.Rule+" needs "+review.Needs+".")
	}
	for _, vote := range c.Votes {
		lines = append(lines, vote.Summary+".")
	}
	m = c.frame(hindrance)
	m.bold(shorten(c.Title, longestLine))
	for _, line := range lines[:min(len(lines), mostLines)] {
		m.line(shorten(line, longestLine))
	}
	c.closing(&m, hindrance)
	return m, hindrance
}

func (c card) standing() string {
	return fmt.Sprintf("Status: %s · Risk: %s", c.Status, strings.Trim(fmt.Sprint(c.Risks), "[]"))
}

// closing holds nothing that changes by the minute, since each change costs a call.
func (c card) closing(m *message, hindrance string) {
	if !c.pending() {
		return
	}
	m.line(shorten("Waiting for "+c.WaitsFor()+".", maxNote))
	m.line(c.Waiting)
	if c.late() {
		m.moment("Expires soon: ", c.ExpiresAt)
	} else {
		m.moment("Expires: ", c.ExpiresAt)
	}
	if hindrance != "" {
		m.heading(hindrance)
	}
}

// frame returns all of the card but its text.
func (c card) frame(hindrance string) message {
	m := message{
		notification: fmt.Sprintf("Request %s: %s", c.Status, headline(c.request)),
		mentions:     c.mentions, vital: c.pending(), approvable: c.pending() && hindrance == "",
	}
	if m.approvable {
		m.button(approve, c.ID, "Approve").WithStyle(slack.StylePrimary)
	}
	if m.approvable && c.Grant != "" {
		m.button(grant, c.ID, grantLabel(c.Grant)).WithConfirm(confirmation("Give this grant?", c.Grant+".", "Approve and grant"))
	}
	if c.pending() && c.takesVotes() {
		m.button(reject, c.ID, "Reject").WithStyle(slack.StyleDanger)
	}
	if m.approvable && slices.ContainsFunc(c.request.Reviews, func(t policy.Terms) bool { return t.Slack && len(t.BreakGlass) > 0 }) {
		m.button(breakGlass, c.ID, "Break glass")
	}
	if c.grant != "" {
		m.button(revoke, c.grant, "Revoke").WithStyle(slack.StyleDanger)
	}
	if c.Undoable {
		const filed = " This is filed as a new request, which policy judges like any other."
		m.button(undo, c.ID, "Undo").WithConfirm(confirmation("Undo?", "Roll back to the snapshot, and lose all since."+filed, "File it"))
		m.button(removeSnapshot, c.ID, "Remove snapshot").WithConfirm(confirmation("Remove the snapshot?", "Undo is then no longer possible."+filed, "File it"))
	}
	if c.Status.Open() || c.grant != "" {
		m.button(freeze, c.request.Agent, "Freeze agent")
	}
	m.button(openPage, "", "Open page").WithURL(c.page)
	return m
}

// grantLabel keeps the offer's end, which says for how long. The card has all of it.
func grantLabel(offer string) string {
	if len(offer) > maxLabel {
		offer = strings.Replace(offer, " this agent ", " ", 1)
	}
	what, span, _ := strings.CutLast(offer, " for ")
	span = " for " + span
	return shorten(what, maxLabel-len(span)) + span
}

// headline names a request in words from the configuration and fixed lists only.
func headline(r *approval.Request) string {
	step, alone := r.Subject()
	switch target := step.Targets[0]; {
	case !alone && len(r.Steps) > 1:
		return fmt.Sprintf("a change of %d steps, from agent %s", len(r.Steps), r.Agent)
	case alone && (target.Kind == plan.KindGuest || target.Kind == plan.KindHost):
		target.Name = ""
		return fmt.Sprintf("%s on %s, from agent %s", step.Action, target, r.Agent)
	default:
		return fmt.Sprintf("%s, from agent %s", step.Action, r.Agent)
	}
}
