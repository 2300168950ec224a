// Package tools defines what agents can call. A tool turns its arguments into
// a [plan.Operation], or answers a query, and has only a read-only view to do
// it with. It never says how risky its operation is, and never runs it.
package tools

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Definition is what an agent is told about a tool.
type Definition struct {
	Name        string
	Title       string
	Description string
	// Input is the schema of the arguments, and Result that of a reply's result.
	Input, Result *jsonschema.Schema
	// These are hints for the client. Policy sees a step's risk instead.
	ReadOnly, Destructive, Idempotent bool
}

// Definitions lists the tools, always in the same order. The schemas are
// shared, and must not be edited.
func Definitions() []Definition {
	definitions := make([]Definition, len(all))
	for i, t := range all {
		definitions[i] = t.Definition
	}
	return definitions
}

var all = slices.Concat(
	targetTools, clusterTools, guestTools, storageTools, taskTools, metricTools,
	powerTools, createTools, lifeCycleTools, snapshotTools, backupTools, insideTools, apiTools, changeTools,
)

// Catalog is the tools, bound to the infrastructure that they look at. It is
// safe for concurrent use.
type Catalog struct {
	config *config.Config
	views  proxmox.Views
	tools  map[string]*tool
	// guestList spares the most frequent call its sorting and encoding.
	guestList memo
}

// New returns the catalog for a configuration and the views of its clusters.
func New(cfg *config.Config, views proxmox.Views) *Catalog {
	c := &Catalog{config: cfg, views: views, tools: make(map[string]*tool, len(all))}
	for _, t := range all {
		c.tools[t.Name] = t
	}
	return c
}

// Definitions is the package's [Definitions].
func (*Catalog) Definitions() []Definition { return Definitions() }

// Decode checks a call's arguments. It does no I/O: the drafts do the look-ups.
func (c *Catalog) Decode(name string, raw jsontext.Value) (plan.Call, error) {
	t, err := c.find(name)
	if err != nil {
		return plan.Call{}, err
	}
	return t.decode(c, raw)
}

// Query answers a query that one of the catalog's drafts built, with a JSON object.
func (c *Catalog) Query(ctx context.Context, query plan.Query) (jsontext.Value, error) {
	t, err := c.find(query.Name)
	if err != nil {
		return nil, err
	}
	if t.answer == nil {
		return nil, invalid("%s is not a query.", t.Name)
	}
	if t.Name == listGuestsName {
		return c.guestList.answer(ctx, c, t, query)
	}
	return t.answer(ctx, c, query.Arguments)
}

func (c *Catalog) find(name string) (*tool, error) {
	t, ok := c.tools[name]
	if !ok {
		return nil, invalid("There is no tool %.64q. %s", name, fault.Choices(name, slices.Sorted(maps.Keys(c.tools))))
	}
	return t, nil
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidArgument, format, args...)
}
