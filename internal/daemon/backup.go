package daemon

import (
	"time"

	"interlock/internal/backup"
	"interlock/internal/oidc"
	"interlock/internal/store/bolt"
	"interlock/web"
)

func (d *Daemon) openBackups() error {
	file, _ := d.engine.(*bolt.Engine)
	d.api.ServeBackups(&backup.Source{Store: d.store, Engine: file, Dir: d.config.DataDir, Log: d.log})
	return nil
}

// restoreIfCopy notices a store that `interlock backup` made.
func (d *Daemon) restoreIfCopy() error {
	taken, err := d.Gate.CopyTaken()
	if err != nil || taken.IsZero() {
		return err
	}
	return d.Restore("a backup taken at " + taken.Format(time.RFC3339))
}

// Restore treats the store as a copy from the past. It comes before [Daemon.Serve].
func (d *Daemon) Restore(from string) error {
	if err := d.Gate.Restore(from, web.DropSignIns, oidc.DropGroups); err != nil {
		return err
	}
	return d.loadGroups()
}
