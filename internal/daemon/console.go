package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"interlock/internal/console"
	"interlock/internal/execute"
	"interlock/internal/proxmox"
)

// openConsoles finds noVNC, and returns what answers open_console with it or without.
func (d *Daemon) openConsoles(views proxmox.Views) (consoles execute.Consoles, err error) {
	dir := d.config.Console.NoVNCDir
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return console.ProxmoxLinks{Views: views}, nil
	}
	if d.noVNC, err = console.NoVNC(dir); err != nil {
		return nil, fmt.Errorf("console.novnc_dir: %w", err)
	}
	return console.Links{PublicURL: d.config.PublicURL}, nil
}
