package tools

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"interlock/internal/fault"
	"interlock/internal/proxmox"
)

const (
	// readsAtOnce is modest because a node's proxy has three workers.
	readsAtOnce = 8
	// partTimeout keeps a node that has just died from holding up a list for
	// the 30 seconds that Proxmox would wait for it.
	partTimeout = 15 * time.Second
)

// gather reads the parts of a list from the nodes or storages that hold them.
// Those that do not answer are reported as missing. It fails only if all of
// them answered, and with an error.
func gather[T any](ctx context.Context, inventory *proxmox.Inventory, sources []proxmox.Resource,
	read func(context.Context, proxmox.Resource) ([]T, error),
) (items []T, missing []string, err error) {
	parts, errs := make([][]T, len(sources)), make([]error, len(sources))
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, source := range sources {
		if !isOnline(inventory, source.Node) {
			errs[i] = fault.New(fault.Unreachable, "The node is offline.")
			continue
		}
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, partTimeout)
			defer cancel()
			if parts[i], errs[i] = read(ctx, source); errs[i] != nil && ctx.Err() != nil {
				errs[i] = fault.New(fault.Unreachable, "It did not answer in time.")
			}
			return nil
		})
	}
	_ = reads.Wait() // each read keeps its own error
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	refusals := 0
	for i, err := range errs {
		if err == nil {
			continue
		}
		if !fault.Is(err, fault.Unreachable) {
			refusals++
		}
		missing = append(missing, sourceName(sources[i])+": "+fault.From(err).Message)
	}
	if refusals > 0 && refusals == len(sources) {
		return nil, nil, errs[0]
	}
	return slices.Concat(parts...), missing, nil
}

func sourceName(source proxmox.Resource) string {
	if source.Storage == "" {
		return source.Node
	}
	return source.Storage + " on " + source.Node
}
