package execute

import (
	"context"

	"interlock/internal/plan"
)

func (e *Executor) startCommand(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	panic("pending")
}

func (e *Executor) followCommand(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	panic("pending")
}
