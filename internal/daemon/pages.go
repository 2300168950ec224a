package daemon

import (
	"interlock/internal/api"
	"interlock/web"
)

// openPages mounts the people's ways in: the page and the API.
func (d *Daemon) openPages() {
	failures := api.NewFailureLimit()
	d.api = api.New(api.Options{Gate: d.Gate, Directory: d.Directory, PublicURL: d.config.PublicURL, Failures: failures, Log: d.log})
	d.site = web.New(web.Options{
		Gate: d.Gate, Directory: d.Directory, Store: d.store, PublicURL: d.config.PublicURL, Warnings: d.Warnings, Failures: failures, Log: d.log,
	})
	if d.noVNC != nil {
		d.site.ServeConsoles(d.noVNC, d.config.Console.MaxSession.Duration)
	}
	d.api.ServeAudit(d.store, func() string { return d.rules.Load().Revision() })
	d.routes.Handle("/api/", d.api)
	d.routes.Handle("/", d.site)
}

// SignInLink returns an address that signs a person in to the page, once.
func (d *Daemon) SignInLink(person string) (string, error) { return d.site.SignInLink(person) }
