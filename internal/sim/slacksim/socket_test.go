package slacksim_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"interlock/internal/sim/slacksim"
	"interlock/internal/testenv"
)

// connect runs slack-go's Socket Mode client. It acknowledges each interaction,
// refusing a form whose reason is "no", and passes on what it received.
func (w workspace) connect() <-chan socketmode.Event {
	w.t.Helper()
	client, received, before := socketmode.New(w.api), make(chan socketmode.Event, 16), w.Connections()
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	w.t.Cleanup(func() { cancel(); running.Wait() })
	running.Go(func() { _ = client.RunContext(ctx) })
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-client.Events:
				if event.Type != socketmode.EventTypeInteractive {
					continue
				}
				received <- event
				var reply any
				if state := callback(event).View.State; state != nil && state.Values["why"]["reason"].Value == "no" {
					reply = slack.NewErrorsViewSubmissionResponse(map[string]string{"why": "Say more."})
				}
				_ = client.AckCtx(ctx, event.Request.EnvelopeID, reply)
			}
		}
	})
	succeeds(w.t, w.WaitConnections(w.ctx, before+1))
	return received
}

func callback(event socketmode.Event) slack.InteractionCallback {
	return event.Data.(slack.InteractionCallback)
}

func (w workspace) card() slacksim.Message {
	w.t.Helper()
	return w.post(slack.MsgOptionBlocks(code("ls"), slack.NewActionBlock("votes", slack.NewButtonBlockElement("approve", "r1", plain("Approve")))))
}

func form() slack.ModalViewRequest {
	input := slack.NewInputBlock("why", plain("Reason"), nil, slack.NewPlainTextInputBlockElement(nil, "reason").WithMaxLength(10))
	return slack.ModalViewRequest{
		Type: slack.VTModal, Title: plain("Reject"), Submit: plain("Send"), Close: plain("Back"),
		CallbackID: "reject", PrivateMetadata: "r1", Blocks: slack.Blocks{BlockSet: []slack.Block{input}},
	}
}

func (w workspace) open(trigger string, view slack.ModalViewRequest) error {
	_, err := w.api.OpenView(trigger, view)
	return err
}

func TestClick(t *testing.T) {
	w := start(t)
	card := w.card()
	fails(t, w.Click(w.ctx, oncall, card, "Approve"), slacksim.ErrNotConnected.Error())
	received := w.connect()
	fails(t, w.Click(w.ctx, oncall, card, "Reject"), "no button")

	succeeds(t, w.update(card, slack.MsgOptionBlocks(code("done"))))
	w.SetTeam(oncall, "T2")
	succeeds(t, w.Click(w.ctx, oncall, card, "Approve"))
	got := callback(<-received)
	action := got.ActionCallback.BlockActions[0]
	equal(t,
		[]string{string(got.Type), got.APIAppID, got.Team.ID, got.User.ID, got.User.TeamID, got.Channel.ID, got.Container.MessageTs},
		[]string{"block_actions", slacksim.AppID, slacksim.TeamID, oncall, "T2", channel, card.TS})
	equal(t, []string{action.BlockID, action.ActionID, action.Value}, []string{"votes", "approve", "r1"})
}

func TestEachClickGoesToOneConnection(t *testing.T) {
	w := start(t)
	card, first, second := w.card(), w.connect(), w.connect()
	for range 6 {
		succeeds(t, w.Click(w.ctx, oncall, card, "approve"))
	}
	equal(t, []int{len(first), len(second)}, []int{3, 3})
}

func TestClientComesBack(t *testing.T) {
	w := start(t)
	card, received := w.card(), w.connect()
	w.Disconnect("refresh_requested")
	succeeds(t, w.WaitConnections(w.ctx, 1))
	succeeds(t, w.Click(w.ctx, oncall, card, "Approve"))

	w.SetDown(true)
	fails(t, w.Click(w.ctx, oncall, card, "Approve"), slacksim.ErrNotConnected.Error())
	succeeds(t, w.Wait(w.ctx, func() bool { return w.Calls("apps.connections.open") > 2 }))
	w.SetDown(false)
	succeeds(t, w.WaitConnections(w.ctx, 1))
	succeeds(t, w.Click(w.ctx, oncall, card, "Approve"))
	equal(t, len(received), 2)
}

func TestBareSocket(t *testing.T) {
	t.Parallel()
	w := start(t)
	_, url, err := w.api.StartSocketModeContext(w.ctx)
	succeeds(t, err)
	socket, response, err := websocket.DefaultDialer.DialContext(w.ctx, url, nil)
	succeeds(t, err)
	defer socket.Close()
	defer response.Body.Close()

	var hello socketmode.Request
	succeeds(t, socket.ReadJSON(&hello))
	equal(t, []any{hello.Type, hello.NumConnections, hello.ConnectionInfo.AppID}, []any{"hello", 1, slacksim.AppID})
	socket.SetPingHandler(func(string) error { return errors.New("pinged") })
	fails(t, socket.ReadJSON(&hello), "pinged")
	fails(t, w.Click(w.ctx, oncall, w.card(), "Approve"), slacksim.ErrNotAcknowledged.Error())

	_, again, err := websocket.DefaultDialer.DialContext(w.ctx, url, nil)
	fails(t, err, "bad handshake")
	again.Body.Close()
}

func TestModal(t *testing.T) {
	w := start(t)
	card, received := w.card(), w.connect()
	trigger := func() string {
		succeeds(t, w.Click(w.ctx, oncall, card, "Approve"))
		return callback(<-received).TriggerID
	}
	fails(t, w.open("invented", form()), "invalid_trigger_id")
	old := trigger()
	w.Advance(3 * time.Second)
	fails(t, w.open(old, form()), "expired_trigger_id")

	for _, spoil := range []func(*slack.ModalViewRequest){
		func(v *slack.ModalViewRequest) { v.Title = plain(chars(25)) },
		func(v *slack.ModalViewRequest) { v.Title = nil },
		func(v *slack.ModalViewRequest) { v.Submit = nil },
		func(v *slack.ModalViewRequest) { v.PrivateMetadata = chars(3001) },
	} {
		view := form()
		spoil(&view)
		fails(t, w.open(trigger(), view), "invalid_arguments")
	}

	fresh := trigger()
	succeeds(t, w.open(fresh, form()))
	fails(t, w.open(fresh, form()), "exchanged_trigger_id")
	modal, err := w.WaitModal(w.ctx, oncall)
	succeeds(t, err)
	fails(t, w.Submit(w.ctx, modal), "required")
	fails(t, w.Submit(w.ctx, modal, chars(11)), "10 characters")

	refused, _ := errors.AsType[slacksim.FieldError](w.Submit(w.ctx, modal, "no"))
	equal(t, refused, slacksim.FieldError{"why": "Say more."})
	<-received
	_, openAfterErrors := w.Modal(oncall)
	succeeds(t, w.Submit(w.ctx, modal, "too risky"))
	_, openAfterSuccess := w.Modal(oncall)
	equal(t, []bool{openAfterErrors, openAfterSuccess}, []bool{true, false})
	got := callback(<-received)
	equal(t,
		[]string{string(got.Type), got.User.ID, got.View.CallbackID, got.View.PrivateMetadata, got.View.State.Values["why"]["reason"].Value},
		[]string{"view_submission", oncall, "reject", "r1", "too risky"})
}

func TestPayloadsHaveTheMembersOfSlacksSamples(t *testing.T) {
	sample := func(name string) map[string]any {
		text, err := os.ReadFile(testenv.Reference(t, "slack/payloads/"+name))
		succeeds(t, err)
		return decode(t, text)
	}
	w := start(t)
	card, received := w.card(), w.connect()
	succeeds(t, w.Click(w.ctx, oncall, card, "Approve"))
	click := <-received
	succeeds(t, w.open(callback(click).TriggerID, form()))
	modal, _ := w.Modal(oncall)
	succeeds(t, w.Submit(w.ctx, modal, "too risky"))

	hasMembers(t, "click", decode(t, click.Request.Payload), sample("socket_interactive.json")["payload"], 2)
	hasMembers(t, "submission", decode(t, (<-received).Request.Payload), sample("view_submission.json"), 2)
}

func decode(t *testing.T, text []byte) (value map[string]any) {
	t.Helper()
	succeeds(t, json.Unmarshal(text, &value))
	return value
}

func hasMembers(t *testing.T, path string, got, want any, depth int) {
	t.Helper()
	switch want := want.(type) {
	case []any:
		if depth > 0 {
			hasMembers(t, path, got.([]any)[0], want[0], depth)
		}
	case map[string]any:
		for name, member := range want {
			if value, ok := got.(map[string]any)[name]; !ok {
				t.Errorf("%s has no %s", path, name)
			} else if depth > 1 {
				hasMembers(t, path+"."+name, value, member, depth-1)
			}
		}
	}
}
