package daemon

import (
	"interlock/internal/config"
	"interlock/internal/notify"
	"interlock/internal/outbox"
	"interlock/internal/slack"
)

// sinksOf names the outbox's sinks.
func sinksOf(cfg *config.Config) (names []string) {
	if cfg.Slack != nil {
		names = append(names, slack.Sink)
	}
	if cfg.Notify != nil {
		names = append(names, notify.Sink)
	}
	return names
}

// openSinks starts those who tell people of requests. None is reached yet, so none can stop the start.
func (d *Daemon) openSinks() error {
	if c := d.config.Slack; c != nil {
		d.Slack = slack.New(slack.Options{
			Config: *c, Gate: d.Gate, Store: d.store, Directory: d.Directory, PublicURL: d.config.PublicURL, Log: d.log,
		})
		d.chores = append(d.chores, d.Slack.Run)
		d.deliverTo(slack.Sink, d.Slack)
	}
	if c := d.config.Notify; c != nil {
		d.deliverTo(notify.Sink, notify.Webhook{Config: *c, Store: d.store, PublicURL: d.config.PublicURL})
	}
	return nil
}

func (d *Daemon) deliverTo(name string, sink outbox.Sink) {
	d.chores = append(d.chores, outbox.Courier{Store: d.store, Name: name, Sink: sink, Log: d.log}.Run)
}
