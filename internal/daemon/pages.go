package daemon

// openPages mounts the people's ways in: the page and the API.
func (d *Daemon) openPages() {}
