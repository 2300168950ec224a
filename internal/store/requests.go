package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"interlock/internal/approval"
	"interlock/internal/plan"
)

const (
	requests Table[*approval.Request] = "requests"
	// sealed holds, encrypted, each step's secrets and its result.
	sealed = "sealed"
)

// Request returns a request's public form, or nil.
func (tx *Tx) Request(id string) *approval.Request {
	r, _ := requests.Get(tx, id)
	return r
}

// AddRequest stores a new request, with its secrets.
func (tx *Tx) AddRequest(r *approval.Request) {
	for i, step := range r.Steps {
		if s := step.Sealed; len(s.Params)+len(s.Input)+len(s.Previous) > 0 {
			tx.seal(secretsKey(r.ID, i), s)
		}
	}
	tx.SaveRequest(r, "")
}

// SaveRequest stores a changed request, given the status that it had, and
// tells all who follow it.
func (tx *Tx) SaveRequest(r *approval.Request, was approval.Status) {
	tx.SaveQuietly(r)
	if r.Status != was || r.Status == approval.Pending { // a vote adds a name to find it by
		tx.relist(r, was)
	}
	if r.Status != was {
		tx.reindex(r, was)
	}
	tx.Signal(r.ID)
	if !r.Routine() {
		tx.Signal(TopicQueue)
	}
	if r.Parked() || len(r.Grants) > 0 {
		tx.Announce(Subject{Kind: SubjectRequest, ID: r.ID})
	}
}

// SaveQuietly stores a change that nobody needs to hear of. The status must be the same.
func (tx *Tx) SaveQuietly(r *approval.Request) { requests.Put(tx, r.ID, r) }

// storedResult keeps Data apart, since its members may be named like the result's own.
type storedResult struct {
	Result plan.Result    `json:"result"`
	Data   jsontext.Value `json:"data,omitzero"`
}

// SaveResult stores the result of one of a request's steps.
func (tx *Tx) SaveResult(id string, step int, result plan.Result) {
	stored := storedResult{Result: result, Data: result.Data}
	stored.Result.Data = nil
	tx.seal(resultKey(id, step), stored)
}

// LoadSecrets fills in the sealed part of each step's operation.
func (tx *Tx) LoadSecrets(r *approval.Request) {
	for i := range r.Steps {
		tx.unseal(secretsKey(r.ID, i), &r.Steps[i].Sealed)
	}
}

// LoadResults fills in the result of each step that has one.
func (tx *Tx) LoadResults(r *approval.Request) {
	for i := range r.Steps {
		if step := &r.Steps[i]; !step.EndedAt.IsZero() {
			var stored storedResult
			tx.unseal(resultKey(r.ID, i), &stored)
			step.Result = stored.Result
			step.Result.Data = stored.Data
		}
	}
}

func secretsKey(id string, step int) string { return fmt.Sprintf("%s/%d/secrets", id, step) }
func resultKey(id string, step int) string  { return fmt.Sprintf("%s/%d/result", id, step) }

func (tx *Tx) seal(key string, value any) {
	tx.put(sealed, key, tx.store.key.Seal(key, tx.encode(value)))
}

func (tx *Tx) unseal(key string, into any) {
	data := tx.get(sealed, key)
	if data == nil {
		return
	}
	plain, err := tx.store.key.Open(key, data)
	if err == nil {
		err = json.Unmarshal(plain, into)
	}
	if err != nil {
		tx.fail(fmt.Errorf("sealed value %s: %w", key, err))
	}
}
