package gate

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"time"

	"interlock/internal/approval"
	"interlock/internal/plan"
	"interlock/internal/store"
)

// This file holds what the gate remembers of finished work, to tell policy and approvers.

// changeCounts holds, for each agent, its unapproved changes by Unix minute.
// Counting by the minute bounds the row, and errs on the side of asking.
const changeCounts store.Table[map[int64]int] = "change_counts"

func countsOfLastHour(tx *store.Tx, agent string) map[int64]int {
	counts, _ := changeCounts.Get(tx, agent)
	oldest := tx.Now.Add(-time.Hour).Unix() / 60
	maps.DeleteFunc(counts, func(minute int64, _ int) bool { return minute < oldest })
	return counts
}

func recentChanges(tx *store.Tx, agent string) (total int) {
	for _, n := range countsOfLastHour(tx, agent) {
		total += n
	}
	return total
}

func countChanges(tx *store.Tx, agent string, n int) {
	if n == 0 {
		return
	}
	counts := map[int64]int{}
	maps.Copy(counts, countsOfLastHour(tx, agent))
	counts[tx.Now.Unix()/60] += n
	changeCounts.Put(tx, agent, counts)
}

// creation says who made a guest through Interlock.
type creation struct {
	Agent    string    `json:"agent"`
	At       time.Time `json:"at"`
	Identity string    `json:"identity"`
}

const creations store.Table[creation] = "creations"

func noteCreation(tx *store.Tx, r *approval.Request, step approval.Step) {
	if step.NewVMID != 0 && step.Status == approval.Done && step.Result.Identity != "" {
		guest := plan.Target{Cluster: step.API.Cluster, VMID: step.NewVMID}
		creations.Put(tx, guest.Key(), creation{Agent: r.Agent, At: tx.Now, Identity: step.Result.Identity})
	}
}

// nameCreators says of each guest who made it, if it is still that very guest
// or an earlier one of these steps makes it.
func nameCreators(tx *store.Tx, agent string, steps []plan.Step) {
	for i := range steps {
		for j := range steps[i].Targets {
			target := &steps[i].Targets[j]
			if target.VMID == 0 {
				continue
			}
			if slices.ContainsFunc(steps[:i], func(s plan.Step) bool { return s.NewVMID == target.VMID && s.API.Cluster == target.Cluster }) {
				target.CreatedBy, target.CreatedAt = agent, tx.Now
			} else if made, ok := creations.Get(tx, target.Key()); ok && made.Identity == target.Identity {
				target.CreatedBy, target.CreatedAt = made.Agent, made.At
			}
		}
	}
}

// stepsThatRan holds the request in which a step of a change lately ran, for
// the approver of a change that is submitted again after it broke off.
const stepsThatRan store.Table[string] = "steps_that_ran"

func noteBrokenChange(tx *store.Tx, r *approval.Request) {
	if !r.Change || r.Status == approval.Done {
		return
	}
	for i, key := range stepKeys(r) {
		if step := r.Steps[i]; step.Status == approval.Done && !step.Harmless {
			stepsThatRan.PutUntil(tx, key, r.ID, tx.Now.Add(24*time.Hour))
		}
	}
}

func markStepsThatRan(tx *store.Tx, r *approval.Request) {
	if !r.Change {
		return
	}
	for i, key := range stepKeys(r) {
		r.Steps[i].RanIn, _ = stepsThatRan.Get(tx, key)
	}
}

// stepKeys names each step by what it does. Equal steps are numbered, since the
// first of two reboots does not stand for the second.
func stepKeys(r *approval.Request) (keys []string) {
	seen := map[string]int{}
	for _, step := range r.Steps {
		// An operation that cannot be encoded cannot be stored either, which fails the transaction.
		public, _ := json.Marshal(step.Operation, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		digest := plan.DigestOf(public).SHA256
		seen[digest]++
		keys = append(keys, fmt.Sprintf("%s/%s/%d", r.Agent, digest, seen[digest]))
	}
	return keys
}
