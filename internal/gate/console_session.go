package gate

import (
	"context"
	"fmt"
	"io"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// Screens connects to guests' consoles.
type Screens interface {
	Screen(context.Context, plan.Step) (io.ReadWriteCloser, error)
}

// superviseEvery is how often an open console is checked for a reason to end it.
const superviseEvery = time.Second

// Viewer is a person's end of a console.
type Viewer struct {
	io.ReadWriter
	// Limit is the longest that the session may last.
	Limit time.Duration
	// SignedOut reports whether the sign-in that opened it has ended.
	SignedOut func() bool
}

// Connect joins a viewer to the console whose link the person has just spent. It
// returns when the session has ended and that is on record. The caller then
// closes the viewer.
func (g *Gate) Connect(ctx context.Context, by Actor, id string, viewer Viewer) error {
	link, r, err := g.Link(by, id)
	if err != nil {
		return err
	}
	if !g.crew.enlist(id) { // so that a shutdown waits for the closing record
		return fault.New(fault.TooLate, "This console is already open, or Interlock is shutting down.")
	}
	defer g.crew.dismiss(id)
	link, err = g.advanceLink(ctx, by, r, link, audit.ConsoleOpen, func(link *Link, now time.Time) *fault.Error {
		late := link.Unconnectable(by.Person, now)
		link.Connected = true
		return late
	})
	if err != nil {
		return err
	}

	record := linkRecord(by, r, link, audit.ConsoleClose)
	if screen, err := g.screens.Screen(ctx, r.Steps[link.Step].Step); err != nil {
		record.Error = g.explain(impatient(ctx, err))
		link.Ending = record.Error.Message
	} else {
		link.Ending = g.relay(by, r, viewer, screen)
	}
	record.Note = link.Ending
	for {
		err := g.store.Update(func(tx *store.Tx) error { link.put(tx); tx.Record(record); return nil })
		if err == nil || !pause(g.crew.ctx) {
			return err
		}
	}
}

// relay copies both ways until there is a reason to stop, which it returns.
func (g *Gate) relay(by Actor, r *approval.Request, viewer Viewer, screen io.ReadWriteCloser) string {
	defer screen.Close()
	hungUp := join(viewer, screen)
	for timeUp, tick := time.After(viewer.Limit), time.Tick(superviseEvery); ; {
		select {
		case ending := <-hungUp:
			return ending
		case <-timeUp:
			return fmt.Sprintf("The session reached its limit of %s.", viewer.Limit)
		case <-tick:
			switch {
			case g.crew.isDraining():
				return "Interlock shut down."
			case !g.mayOpen(by.Person, r):
				return by.Person.Name + " may no longer use this console."
			case viewer.SignedOut():
				return by.Person.Name + " signed out."
			}
		}
	}
}

// join copies both ways, and says which side hung up first.
func join(viewer, screen io.ReadWriter) <-chan string {
	hungUp := make(chan string, 2)
	browser := side{viewer, "The browser closed the connection.", hungUp}
	proxmox := side{screen, "Proxmox closed the connection.", hungUp}
	go func() { _, _ = io.Copy(proxmox, browser) }()
	go func() { _, _ = io.Copy(browser, proxmox) }()
	return hungUp
}

// side is one end of a console. It has hung up once a read or a write of it fails.
type side struct {
	conn   io.ReadWriter
	ending string
	hungUp chan<- string
}

func (s side) Read(p []byte) (int, error)  { return s.check(s.conn.Read(p)) }
func (s side) Write(p []byte) (int, error) { return s.check(s.conn.Write(p)) }

func (s side) check(n int, err error) (int, error) {
	if err != nil {
		select {
		case s.hungUp <- s.ending:
		default:
		}
	}
	return n, err
}
