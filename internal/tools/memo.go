package tools

import (
	"context"
	"encoding/json/jsontext"
	"slices"
	"sync/atomic"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// memo keeps the last answer of a tool that reads nothing but the inventory.
// An inventory never changes, so that answer is as fresh as a new one would be.
type memo struct{ last atomic.Pointer[memoEntry] }

type memoEntry struct {
	inventory         *proxmox.Inventory
	arguments, result jsontext.Value
}

func (m *memo) answer(ctx context.Context, c *Catalog, t *tool, query plan.Query) (jsontext.Value, error) {
	view, err := c.views.View(query.Subject.Cluster)
	if err != nil {
		return nil, err
	}
	inventory, err := view.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	if last := m.last.Load(); last != nil && last.inventory == inventory && slices.Equal(last.arguments, query.Arguments) {
		return last.result.Clone(), nil
	}
	result, err := t.answer(ctx, c, query.Arguments)
	if err == nil {
		m.last.Store(&memoEntry{inventory, query.Arguments.Clone(), result.Clone()})
	}
	return result, err
}
