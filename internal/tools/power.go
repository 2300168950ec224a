package tools

import (
	"context"
	"net/http"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

var powerTools = []*tool{
	act[startGuest](Definition{
		Name: "start_guest", Title: "Start a guest", Idempotent: true,
		Description: "Start a stopped VM or container; to restart a running one use reboot_guest. " +
			"Returns the upid once it runs. It may still be booting: get_guest shows its IP later.",
	}),
	act[shutdownGuest](Definition{
		Name: "shutdown_guest", Title: "Shut a guest down", Destructive: true, Idempotent: true,
		Description: "Ask a VM's or container's system to shut down cleanly. Prefer it to stop_guest. " +
			"It fails if the guest does not comply in time. Returns the upid once it is off.",
	}),
	act[stopGuest](Definition{
		Name: "stop_guest", Title: "Cut a guest's power", Destructive: true, Idempotent: true,
		Description: "Turn a VM or container off at once, like pulling the plug; unsaved data is lost. " +
			"Use it only when shutdown_guest fails. Returns the upid once it is off.",
	}),
	act[rebootGuest](Definition{
		Name: "reboot_guest", Title: "Reboot a guest", Destructive: true,
		Description: "Shut a running VM or container down cleanly and start it again, applying pending settings. " +
			"Prefer it to reset_guest. Returns the upid; the guest may still be booting.",
	}),
	act[resetGuest](Definition{
		Name: "reset_guest", Title: "Reset a VM", Destructive: true,
		Description: "Press a running VM's reset button; unsaved data is lost. Use it only when the VM hangs and " +
			"reboot_guest fails. Containers have no reset. Returns the upid.",
	}),
}

type startGuest struct{ oneGuest }

func (a *startGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodPost, "/status/start", nil)
}

type shutdownGuest struct {
	oneGuest
	TimeoutSeconds int `json:"timeout_seconds,omitzero" about:"Default 60." min:"1" max:"86400"`
}

func (a *shutdownGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodPost, "/status/shutdown", plan.Params{"timeout": number(a.TimeoutSeconds)})
}

type stopGuest struct{ oneGuest }

func (a *stopGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodPost, "/status/stop", nil)
}

type rebootGuest struct{ oneGuest }

func (a *rebootGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	return a.guestRequest(ctx, scope, http.MethodPost, "/status/reboot", nil)
}

type resetGuest struct{ oneGuest }

func (a *resetGuest) build(ctx context.Context, scope plan.Scope) (plan.Operation, error) {
	guest, err := a.locate(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	if guest.Type == plan.Container {
		return plan.Operation{}, fault.New(fault.Unsupported, "Guest %d is a container, and only a VM can be reset.", a.VMID).
			Fix("Call reboot_guest, or stop_guest and then start_guest.")
	}
	return a.request(http.MethodPost, guest.Path()+"/status/reset", nil), nil
}
