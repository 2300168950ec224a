package slack

import (
	"context"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/describe"
	"interlock/internal/store"
)

// announced has, by scope, the freeze that Slack was last told is in force.
const announced store.Table[approval.Freeze] = "slack_freezes"

// deliverFreeze announces the freeze of an agent, or of all for "", and its end.
func (a *App) deliverFreeze(ctx context.Context, agent string) error {
	freezes, err := a.Gate.Freezes()
	if err != nil {
		return err
	}
	scope, i := "agent/"+agent, slices.IndexFunc(freezes, func(f approval.Freeze) bool { return f.Agent == agent })
	var old approval.Freeze
	var told bool
	if err := a.Store.View(func(tx *store.Tx) error { old, told = announced.Get(tx, scope); return nil }); err != nil {
		return err
	}

	at := place{Channel: a.Config.Channel}
	if told && (i < 0 || !freezes[i].At.Equal(old.At)) {
		if _, err := a.show(ctx, freezeKey(old), at, frozen(old, false)); err != nil {
			return err
		}
	}
	if i >= 0 {
		if err := a.Store.Update(func(tx *store.Tx) error { announced.Put(tx, scope, freezes[i]); return nil }); err != nil {
			return err
		}
		_, err := a.show(ctx, freezeKey(freezes[i]), at, frozen(freezes[i], true))
		return err
	}
	if told {
		lifted := message{notification: "The freeze of " + scopeOf(agent) + " is lifted."}
		lifted.bold(lifted.notification)
		if err := a.say(ctx, freezeKey(old)+"/lifted", at, lifted); err != nil {
			return err
		}
	}
	return a.Store.Update(func(tx *store.Tx) error { announced.Delete(tx, scope); return nil })
}

func freezeKey(f approval.Freeze) string {
	return "freeze/" + f.Agent + "/" + f.At.Format(time.RFC3339Nano)
}

func frozen(f approval.Freeze, inForce bool) message {
	m := message{notification: f.By + " has frozen the changes of " + scopeOf(f.Agent) + "."}
	m.bold(shorten(describe.Freeze(f), maxCode))
	if inForce {
		m.line("Reads go on. An admin can lift the freeze.")
		m.button(unfreeze, f.Agent, "Lift freeze").WithConfirm(confirmation("Lift the freeze?", "Let "+scopeOf(f.Agent)+" make changes again.", "Lift"))
	} else {
		m.line("This freeze has since been lifted or replaced.")
	}
	return m
}

func scopeOf(agent string) string {
	if agent == "" {
		return "all agents"
	}
	return "agent " + agent
}
