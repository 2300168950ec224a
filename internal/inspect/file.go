package inspect

import (
	"context"

	"interlock/internal/plan"
)

func (i *Inspector) file(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	panic("pending")
}
