package execute

import (
	"context"

	"interlock/internal/plan"
)

func (e *Executor) file(ctx context.Context, step plan.Step) (plan.Result, error) { panic("pending") }
