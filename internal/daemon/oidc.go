package daemon

import "interlock/internal/oidc"

// openProvider does not reach the provider. It does load the groups, by which the first re-check weighs votes.
func (d *Daemon) openProvider() (err error) {
	if d.config.OIDC == nil {
		return nil
	}
	if d.provider, err = oidc.New(*d.config.OIDC, d.config.PublicURL, d.log); err != nil {
		return err
	}
	d.groups = &oidc.Groups{Config: *d.config.OIDC, Store: d.store, Directory: d.Directory}
	d.chores = append(d.chores, d.groups.Follow)
	return d.loadGroups()
}

func (d *Daemon) loadGroups() error {
	if d.groups == nil {
		return nil
	}
	return d.groups.Load()
}

// serveOIDC mounts the people's sign-in, and tells agents where to get a JWT.
func (d *Daemon) serveOIDC() error {
	if d.provider != nil {
		d.site.ServeOIDC(d.provider, d.groups)
		d.routes.Handle(d.agents.Metadata())
	}
	return nil
}
