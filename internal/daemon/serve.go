package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// drainLimit is how long a shutdown waits for running steps.
	drainLimit = 30 * time.Second
	// farewell is how long the last replies have to leave.
	farewell = 500 * time.Millisecond
)

// Serve answers on the listener until ctx ends, and then lets running steps finish.
func (d *Daemon) Serve(ctx context.Context, listener net.Listener) (err error) {
	server := &http.Server{
		Handler:           d.routes,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelDebug),
	}
	choresCtx, stopChores := context.WithCancel(context.WithoutCancel(ctx))
	var chores sync.WaitGroup
	for _, chore := range d.chores {
		chores.Go(func() { chore(choresCtx) })
	}
	defer chores.Wait()
	defer stopChores()

	failed := make(chan error, 1)
	go func() {
		if tls := d.config.TLS; tls.CertFile != "" {
			failed <- server.ServeTLS(listener, tls.CertFile, tls.KeyFile)
		} else {
			failed <- server.Serve(listener)
		}
	}()
	d.log.Info("serving", "listen", listener.Addr().String(), "url", d.config.PublicURL, "policy", d.rules.Load().Revision())
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	d.shutDown(server)
	return err
}

// shutDown keeps answering while steps finish, so that the agents who wait for them get their outcomes.
func (d *Daemon) shutDown(server *http.Server) {
	d.log.Info("shutting down")
	draining, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	d.Gate.Drain(draining)
	d.agents.Release()

	parting, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if server.Shutdown(parting) != nil {
		server.Close() // event streams never end by themselves
	}
}
