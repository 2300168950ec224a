package daemon

import (
	"log/slog"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/metrics"
	"interlock/internal/store"
)

// observe hears of each record as it commits.
func (d *Daemon) observe(r *audit.Record) {
	d.metrics.ObserveRecord(r)
	if event := eventOf(r); event != "" {
		d.logRecord(event, r)
	}
}

// eventOf names the records that are worth a line in the log. Reads are not.
func eventOf(r *audit.Record) string {
	switch {
	case r.Decides() && r.Status == approval.Pending:
		return "request parked"
	case r.Decides() && r.Status == approval.Denied:
		return "request denied"
	case r.Kind == audit.Vote && r.Status == approval.Pending:
		return "vote counted"
	case r.Kind == audit.Vote:
		return "request decided"
	case r.Kind == audit.End && !r.Harmless:
		return "request ended"
	case r.Kind == audit.Freeze:
		return "changes frozen"
	case r.Kind == audit.Unfreeze:
		return "freeze lifted"
	case r.Kind == audit.Backup:
		return "backup begun"
	default:
		return ""
	}
}

// logRecord logs names and codes, and none of the text that agents and people write.
func (d *Daemon) logRecord(event string, r *audit.Record) {
	var attrs []any
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("request", r.Request)
	add("agent", r.Agent)
	add("tool", r.Tool)
	add("person", r.Person)
	add("channel", string(r.Channel))
	add("decision", string(r.Ballot.Decision))
	add("status", string(r.Status))
	if r.Error != nil {
		add("code", string(r.Error.Code))
	}
	if r.Status == approval.Unknown {
		d.log.Warn(event, attrs...)
	} else {
		d.log.Info(event, attrs...)
	}
}

func (d *Daemon) state() metrics.State {
	s := metrics.State{Version: Version(), Revision: d.rules.Load().Revision(), ReloadFailed: d.warns(aboutPolicy), Queue: d.queue()}
	s.Connections, s.Shed = d.server.Connections()
	if d.Slack != nil {
		s.SlackConnected = new(d.Slack.Connected())
	}
	if d.certificate != nil {
		s.CertificateExpiry = d.certificate.Current().Leaf.NotAfter
	}
	return s
}

// queue returns nil if the store fails, which the store logs.
func (d *Daemon) queue() *metrics.Queue {
	freezes, err := d.Gate.Freezes()
	if err != nil {
		return nil
	}
	q := &metrics.Queue{Frozen: len(freezes) > 0}
	err = d.store.View(func(tx *store.Tx) error {
		q.Pending = tx.Pending("")
		for oldest := range tx.Find(store.Filter{Status: approval.Pending, OldestFirst: true}) {
			if r := tx.Request(oldest); r != nil {
				q.Age = time.Since(r.CreatedAt)
			}
			break
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return q
}
