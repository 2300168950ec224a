package execute

import (
	"context"
	"io"

	"interlock/internal/console"
	"interlock/internal/plan"
)

// Screen connects to the console of a step whose link a person has opened.
func (e *Executor) Screen(ctx context.Context, step plan.Step) (io.ReadWriteCloser, error) {
	cluster, err := e.clusters.Client(step.Console.Cluster)
	if err != nil {
		return nil, err
	}
	return console.Screen(ctx, cluster, step)
}
