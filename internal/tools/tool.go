package tools

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"interlock/internal/arguments"
	"interlock/internal/plan"
)

// tool is a definition with its behaviour, which the methods of its arguments'
// type supply. [look] and [act] join the two.
type tool struct {
	Definition
	decode func(*Catalog, jsontext.Value) (plan.Call, error)
	// answer is set for the tools that only look.
	answer func(context.Context, *Catalog, jsontext.Value) (jsontext.Value, error)
}

// preparer is a pointer to a tool's arguments.
type preparer[A any] interface {
	*A
	// prepare makes the checks that tags cannot express, and fills in what the
	// configuration settles, so that calls that ask the same become equal.
	prepare(*Catalog) error
}

// question is the arguments of a tool that only looks, and whose result is an R.
type question[A, R any] interface {
	preparer[A]
	subject() plan.Target
	answer(context.Context) (R, error)
}

// order is the arguments of a tool that builds one operation.
type order[A any] interface {
	preparer[A]
	build(context.Context, plan.Scope) (plan.Operation, error)
}

// withIntent adds the arguments that every tool takes that may need approval.
type withIntent[A any] struct {
	Args   A      `json:",embed"`
	Reason string `json:"reason,omitzero" about:"For approvers." max:"2000"`
	DryRun bool   `json:"dry_run,omitzero" about:"Show plan only."`
	Again  bool   `json:"again,omitzero" about:"Rerun a repeat."`
}

// look makes a tool whose plan is a query.
func look[A, R any, P question[A, R]](d Definition) *tool {
	parser := arguments.For[A]()
	d.Input, d.Result, d.ReadOnly, d.Idempotent = parser.Schema, arguments.Outline[R](), true, true
	decode := func(c *Catalog, raw jsontext.Value) (plan.Call, error) {
		args, err := parser.Decode(raw)
		if err != nil {
			return plan.Call{}, err
		}
		canonical, err := settle(c, P(&args))
		if err != nil {
			return plan.Call{}, err
		}
		build := func(context.Context, plan.Scope) (plan.Operation, error) {
			return plan.Operation{Query: &plan.Query{Name: d.Name, Subject: P(&args).subject(), Arguments: canonical}}, nil
		}
		return plan.Call{Tool: d.Name, ReadOnly: true, Arguments: canonical, Drafts: []plan.Draft{{Build: build}}}, nil
	}
	answer := func(ctx context.Context, c *Catalog, canonical jsontext.Value) (jsontext.Value, error) {
		args, err := parser.Decode(canonical)
		if err != nil {
			return nil, err
		}
		if err := P(&args).prepare(c); err != nil {
			return nil, err
		}
		result, err := P(&args).answer(ctx)
		if err != nil {
			return nil, err
		}
		return encode(&result)
	}
	return &tool{d, decode, answer}
}

// act makes a tool whose plan is one step.
func act[A any, P order[A]](d Definition) *tool {
	return propose[A, P](d, func(args P, call *plan.Call) { call.Drafts = []plan.Draft{{Build: args.build}} })
}

// propose makes a tool that may need approval. Draft gives its call the steps.
func propose[A any, P preparer[A]](d Definition, draft func(P, *plan.Call)) *tool {
	parser := arguments.For[withIntent[A]]()
	d.Input = parser.Schema
	if d.Result == nil {
		d.Result = taskSchema
	}
	return &tool{Definition: d, decode: func(c *Catalog, raw jsontext.Value) (plan.Call, error) {
		given, err := parser.Decode(raw)
		if err != nil {
			return plan.Call{}, err
		}
		canonical, err := settle(c, P(&given.Args))
		if err != nil {
			return plan.Call{}, err
		}
		call := plan.Call{Tool: d.Name, Reason: given.Reason, DryRun: given.DryRun, Again: given.Again, Arguments: canonical}
		draft(&given.Args, &call)
		return call, nil
	}}
}

// settle prepares the arguments and returns their canonical form.
func settle[A any, P preparer[A]](c *Catalog, args P) (jsontext.Value, error) {
	if err := args.prepare(c); err != nil {
		return nil, err
	}
	canonical, err := json.Marshal(args, canonicalForm)
	if err != nil {
		return nil, fmt.Errorf("encoding arguments: %w", err)
	}
	return canonical, nil
}

// Integers are left as written, since RFC 8785 would round those above 2^53.
var canonicalForm = json.JoinOptions(json.Deterministic(true), jsontext.CanonicalizeRawFloats(true), jsontext.ReorderRawObjects(true))

// taskSchema describes the result of a Proxmox request.
var taskSchema = only(arguments.Outline[plan.Result](), "upid", "exit_status", "log", "vmid")

func only(schema *jsonschema.Schema, names ...string) *jsonschema.Schema {
	part := &jsonschema.Schema{Type: schema.Type, Properties: map[string]*jsonschema.Schema{}, PropertyOrder: names}
	for _, name := range names {
		part.Properties[name] = schema.Properties[name]
	}
	return part
}
