package console

import (
	"context"
	"io"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Screen connects to the console that a step names, and logs in. Neither
// Proxmox's ticket nor its password goes any further.
func Screen(ctx context.Context, cluster *proxmox.Client, step plan.Step) (io.ReadWriteCloser, error) {
	socket, password, err := cluster.OpenConsole(ctx, guestOf(step))
	if err != nil {
		return nil, err
	}
	screen := &stream{socket: socket}
	if err := shakeHands(ctx, screen, func(h *handshake) { h.logIn(password) }); err != nil {
		return nil, fault.New(fault.BackendError, "The console of %s did not open: %v.", step.Targets[0], err)
	}
	return screen, nil
}
