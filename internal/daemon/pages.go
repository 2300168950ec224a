package daemon

import "interlock/internal/api"

// openPages mounts the people's ways in: the page and the API.
func (d *Daemon) openPages() {
	d.routes.Handle("/api/", api.New(api.Options{Gate: d.Gate, Directory: d.Directory, PublicURL: d.config.PublicURL, Log: d.log}))
}
