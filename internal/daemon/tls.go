package daemon

import (
	"context"
	"fmt"

	"interlock/internal/listener"
	"interlock/internal/watch"
)

func (d *Daemon) loadCertificate() (err error) {
	if files := d.config.TLS; files.CertFile != "" {
		d.certificate, err = listener.LoadCertificate(files.CertFile, files.KeyFile)
		d.chores = append(d.chores, d.followCertificate)
	}
	return err
}

func (d *Daemon) followCertificate(ctx context.Context) {
	files := watch.Files{Paths: []string{d.config.TLS.CertFile, d.config.TLS.KeyFile}}
	err := files.Run(ctx, func() {
		if err := d.certificate.Reload(); err != nil {
			d.warn(aboutCertificate, fmt.Sprintf("The certificate did not load, so the last good one stays in use: %v.", err))
			return
		}
		d.warn(aboutCertificate)
		d.log.Info("loaded the certificate", "expires", d.certificate.Current().Leaf.NotAfter)
	})
	if err != nil {
		d.warn(aboutCertificate, fmt.Sprintf("A new certificate is not noticed, so it needs a restart: %v.", err))
	}
}
