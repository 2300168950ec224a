package execute

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// maxData bounds the part of an answer that an agent is given.
const maxData = 256 << 10

func (e *Executor) startAPI(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	client, err := e.clusters.Client(step.API.Cluster)
	if err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	call, err := pveapi.Resolve(step.Operation, pveapi.AnyVersion)
	if err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	request, send := proxmox.RequestOf(step.Operation), client.Send
	if step.Risk == plan.Read && request.Method == http.MethodGet {
		send = client.Read
	}
	data, err := send(ctx, request)
	if err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	if upid, err := proxmox.ParseUPID(proxmox.Text(data)); err == nil && request.Method != http.MethodGet {
		return plan.Handle{ID: upid.String(), Started: time.Now()}, plan.Result{UPID: upid.String()}, nil
	}

	result := plan.Result{Data: present(call.Endpoint, data, request.Secrets)}
	switch {
	case step.Action == plan.BackupCreate && proxmox.Text(data) == "OK":
		return plan.Handle{}, plan.Result{}, fault.New(fault.BackendError, "Proxmox backed nothing up, because none of the guests is on that node.")
	case len(awaited(step)) > 0:
		if err := checkNotBlocked(data); err != nil {
			return plan.Handle{}, result, err
		}
		return plan.Handle{ID: noTask, Started: time.Now()}, result, nil
	}
	refresh(ctx, client, step, &result)
	return plan.Handle{}, result, nil
}

// present returns the object that carries an answer to the agent, without its
// secrets. The request has run by now, so an answer that cannot be shown is no failure.
func present(endpoint *pveapi.Endpoint, data jsontext.Value, secrets proxmox.Secrets) jsontext.Value {
	if data.Kind() == 'n' {
		return nil
	}
	var reply struct {
		Data      any    `json:"data,omitzero"`
		Truncated bool   `json:"data_truncated,omitzero"`
		Note      string `json:"note,omitzero"`
	}
	if masked, err := endpoint.Mask(data); err != nil {
		reply.Note = "Proxmox's answer is withheld, because it could not be checked for secrets."
	} else if reply.Data, reply.Truncated = bound(scrub(masked, secrets)); reply.Truncated {
		reply.Note = "The answer is too long to give whole. Narrow the request with its parameters."
	}
	object, _ := json.Marshal(reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // its parts are valid JSON
	return object
}

// scrub masks the request's secrets wherever a string in the answer repeats one.
func scrub(data jsontext.Value, secrets proxmox.Secrets) jsontext.Value {
	if len(secrets) == 0 {
		return data
	}
	value, _ := proxmox.Decode[any](data) // the client has parsed it once
	scrubbed, _ := json.Marshal(value, json.Deterministic(true), json.WithMarshalers(json.MarshalToFunc(func(encoder *jsontext.Encoder, text string) error {
		return encoder.WriteToken(jsontext.String(secrets.Scrub(text)))
	})))
	return scrubbed
}

// bound keeps the first items of a long list, and the start of anything else.
func bound(data jsontext.Value) (kept any, truncated bool) {
	if len(data) <= maxData {
		return data, false
	}
	if items, err := proxmox.Decode[[]jsontext.Value](data); err == nil {
		size := 0
		for i, item := range items {
			if size += len(item) + 1; size > maxData {
				return items[:i], true
			}
		}
	}
	text := proxmox.Text(data)
	return strings.ToValidUTF8(text[:min(len(text), maxData)], ""), len(text) > maxData
}
