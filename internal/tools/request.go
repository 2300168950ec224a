package tools

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"strconv"

	"interlock/internal/plan"
)

// request returns the operation for one API call, less the parameters that
// [text], [number] or [flag] found empty.
func (a *inCluster) request(method, path string, params plan.Params) plan.Operation {
	maps.DeleteFunc(params, func(_ string, value jsontext.Value) bool { return value == nil })
	return plan.Operation{API: &plan.Request{Cluster: a.Cluster, Method: method, Path: path, Params: params}}
}

// guestRequest is request for a path below the guest's own, wherever it is.
func (a *oneGuest) guestRequest(ctx context.Context, scope plan.Scope, method, below string, params plan.Params) (plan.Operation, error) {
	guest, err := a.locate(ctx, scope)
	if err != nil {
		return plan.Operation{}, err
	}
	return a.request(method, guest.Path()+below, params), nil
}

func text(s string) jsontext.Value {
	if s == "" {
		return nil
	}
	quoted, _ := jsontext.AppendQuote(nil, s) // it fails only on invalid UTF-8, and decoding refused that
	return quoted
}

func number[N int | int64](n N) jsontext.Value {
	if n == 0 {
		return nil
	}
	return strconv.AppendInt(nil, int64(n), 10)
}

func flag(on bool) jsontext.Value {
	if !on {
		return nil
	}
	return jsontext.Value("1")
}

// nameKey is the parameter that holds a guest's name.
func nameKey(t plan.GuestType) string {
	if t == plan.Container {
		return "hostname"
	}
	return "name"
}
