package daemon

import (
	"context"
	"net"
	"sync"
	"time"

	"interlock/internal/listener"
)

const (
	// drainLimit is how long a shutdown waits for running steps.
	drainLimit = 30 * time.Second
	// farewell is how long the last replies have to leave.
	farewell = 500 * time.Millisecond
)

// Serve answers on the socket until ctx ends, and then lets running steps finish.
func (d *Daemon) Serve(ctx context.Context, socket net.Listener) (err error) {
	d.server = listener.New(listener.Options{Handler: d.routes, Certificate: d.certificate, MaxConnections: listener.MaxConnections, Log: d.log})
	choresCtx, stopChores := context.WithCancel(context.WithoutCancel(ctx))
	var chores sync.WaitGroup
	for _, chore := range d.chores {
		chores.Go(func() { chore(choresCtx) })
	}
	defer chores.Wait()
	defer stopChores()

	failed := make(chan error, 1)
	go func() { failed <- d.server.Serve(socket) }()
	d.log.Info("serving", "version", Version(), "listen", socket.Addr().String(), "url", d.config.PublicURL, "policy", d.rules.Load().Revision())
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	d.shutDown()
	return err
}

// shutDown keeps answering while steps finish, so that the agents who wait for them get their outcomes.
func (d *Daemon) shutDown() {
	d.log.Info("shutting down")
	draining, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	d.Gate.Drain(draining)
	d.agents.Release()

	parting, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if d.server.Shutdown(parting) != nil {
		d.server.Close() // event streams never end by themselves
	}
}
