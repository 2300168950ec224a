package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"interlock/internal/audit"
	"interlock/internal/trail"
)

const (
	checkpointEvery = 5 * time.Minute
	pruneEvery      = time.Hour
)

// openTrail records the start, and sets the trail's chores.
func (d *Daemon) openTrail() error {
	d.chores = append(d.chores, d.signTrail, d.pruneTrail)
	return d.recordStart()
}

// signTrail signs the trail as the daemon starts, as it grows, and as the daemon stops.
func (d *Daemon) signTrail(ctx context.Context) {
	d.checkpoint(false)
	defer d.checkpoint(false)
	for tick := time.Tick(checkpointEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			d.checkpoint(true)
		}
	}
}

// checkpoint leaves a failure to the store to log, and to the next checkpoint to make good.
func (d *Daemon) checkpoint(announce bool) {
	if checkpoint, _ := trail.Checkpoint(d.store, announce); checkpoint != (audit.Checkpoint{}) {
		d.log.Info("signed the audit trail", "checkpoint", checkpoint.String())
	}
}

func (d *Daemon) pruneTrail(ctx context.Context) {
	for {
		err := trail.Prune(ctx, d.store, d.config.Audit)
		if damage, ok := errors.AsType[*audit.BreakError](err); ok {
			d.warn(aboutTrail, fmt.Sprintf("The audit trail is damaged, and retention has stopped there: %v.", damage))
		} else if err == nil {
			d.warn(aboutTrail)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneEvery):
		}
	}
}
