package execute

import (
	"context"

	"interlock/internal/plan"
)

func (e *Executor) startAPI(context.Context, plan.Step) (plan.Handle, plan.Result, error) {
	panic("pending")
}
func (e *Executor) followAPI(context.Context, plan.Step, plan.Handle, func(string)) (plan.Result, error) {
	panic("pending")
}
