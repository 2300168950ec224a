package slacksim

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

// Modal is a dialog that is open on a user's screen.
type Modal struct {
	ID, User                           string
	Title, CallbackID, PrivateMetadata string
	Content

	view object
}

// FieldError is the app's refusal of a submission: a message for each block
// id. The modal stays open.
type FieldError map[string]string

func (e FieldError) Error() string {
	return fmt.Sprintf("the app refused the form: %v", map[string]string(e))
}

func (s *Server) openView(c call) (object, *Refusal) {
	view, refusal := readView(c.Get("view"))
	if refusal != nil {
		return nil, refusal
	}
	t := s.triggers[c.Get("trigger_id")]
	switch {
	case t == nil:
		return nil, refuse("invalid_trigger_id")
	case t.spent:
		return nil, refuse("exchanged_trigger_id")
	case s.now().After(t.expires):
		return nil, refuse("expired_trigger_id")
	}
	t.spent = true

	written := node(view)
	m := Modal{
		ID: s.newID("V"), User: t.user, Title: written.child("title").text("text"),
		CallbackID: written.text("callback_id"), PrivateMetadata: written.text("private_metadata"),
		Content: render(encode(view["blocks"])), view: view,
	}
	maps.Copy(view, object{
		"id": m.ID, "root_view_id": m.ID, "previous_view_id": nil, "hash": s.newTS(),
		"team_id": TeamID, "app_id": AppID, "bot_id": BotID, "state": object{"values": object{}},
		"callback_id": m.CallbackID, "private_metadata": m.PrivateMetadata, "external_id": written.text("external_id"),
		"clear_on_close": view["clear_on_close"] == true, "notify_on_close": view["notify_on_close"] == true,
	})
	// A screen holds one modal.
	s.modals = append(slices.DeleteFunc(s.modals, func(open Modal) bool { return open.User == m.User }), m)
	return object{"view": view}, nil
}

// Modal returns the modal that is open on a user's screen.
func (s *Server) Modal(user string) (Modal, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.modals, func(m Modal) bool { return m.User == user }); i >= 0 {
		return s.modals[i], true
	}
	return Modal{}, false
}

// WaitModal waits until a modal is open on a user's screen.
func (s *Server) WaitModal(ctx context.Context, user string) (m Modal, err error) {
	err = s.Wait(ctx, func() (open bool) {
		m, open = s.Modal(user)
		return open
	})
	return m, err
}

// Dismiss closes a modal without submitting it.
func (s *Server) Dismiss(m Modal) {
	defer s.change()()
	s.modals = slices.DeleteFunc(s.modals, func(open Modal) bool { return open.ID == m.ID })
}

// Submit types the values into a modal's inputs, in order, and submits it.
// The modal closes once the app has acknowledged, unless that is with a [FieldError].
func (s *Server) Submit(ctx context.Context, m Modal, values ...string) error {
	if m.view["submit"] == nil {
		return fmt.Errorf("the modal %q has no submit button", m.Title)
	}
	state, err := m.fill(values)
	if err != nil {
		return err
	}
	view := maps.Clone(m.view)
	view["state"] = object{"values": state}
	unlock := s.change()
	payload := s.interaction("view_submission", m.User)
	unlock()
	payload["view"] = view

	reply, err := s.deliver(ctx, "interactive", payload)
	if err != nil {
		return err
	}
	var response struct {
		Action string     `json:"response_action"`
		Errors FieldError `json:"errors"`
	}
	if reply != nil {
		if err := json.Unmarshal(reply, &response); err != nil {
			return fmt.Errorf("read the app's answer to the form: %w", err)
		}
	}
	switch response.Action {
	case "", "clear":
		s.Dismiss(m)
		return nil
	case "errors":
		return response.Errors
	}
	return fmt.Errorf("the response_action %q is not simulated", response.Action)
}

// fill builds a form's state, refusing what Slack's client would not send.
func (m Modal) fill(values []string) (object, error) {
	if len(values) > len(m.Inputs) {
		return nil, fmt.Errorf("%d values for a modal with %d inputs", len(values), len(m.Inputs))
	}
	state := object{}
	for i, input := range m.Inputs {
		field := object{"type": "plain_text_input", "value": nil}
		if i < len(values) && values[i] != "" {
			if n := utf8.RuneCountInString(values[i]); n < input.MinLength || n > input.MaxLength {
				return nil, fmt.Errorf("%q takes %d to %d characters, not %d", input.Label, input.MinLength, input.MaxLength, n)
			}
			field["value"] = values[i]
		} else if !input.Optional {
			return nil, fmt.Errorf("%q is required", input.Label)
		}
		state[input.BlockID] = object{input.ActionID: field}
	}
	return state, nil
}
