package inspect_test

import (
	"testing"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

func TestAConsoleIsBoundToAGuestThatExists(t *testing.T) {
	l := newLab(t)
	scope := plan.Scope{Earlier: l.plan(`POST /nodes/pve1/qemu {"vmid":300}`, `POST /nodes/pve1/qemu/300/status/start`)}
	if _, err := l.inspector.Inspect(t.Context(), api(`POST /nodes/pve1/qemu/300/vncproxy`), scope); !fault.Is(err, fault.InvalidArgument) {
		t.Errorf("the console of a guest that is only planned: %v", err)
	}
	if _, err := l.inspector.Inspect(t.Context(), api(`POST /nodes/pve1/qemu/105/vncproxy`), scope); err != nil {
		t.Errorf("the console of another guest: %v", err)
	}
}
