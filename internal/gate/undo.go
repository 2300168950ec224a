package gate

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"interlock/internal/approval"
	"interlock/internal/fault"
	"interlock/internal/plan"
)

// Remedy is what can be done with a request's safety snapshots. Its value names the tool that does it.
type Remedy string

// The remedies.
const (
	Undo           Remedy = "rollback_snapshot"
	RemoveSnapshot Remedy = "delete_snapshot"
)

// undo says who files a remedy, and for which request.
type undo struct {
	by Actor
	of *approval.Request
}

// Remedy files a new request about the snapshots that an ended one took. It is
// filed in the same agent's name, and passes the gate as that agent's own would.
func (g *Gate) Remedy(ctx context.Context, by Actor, id string, remedy Remedy) (*approval.Request, error) {
	of, err := g.Request(id)
	if err != nil {
		return nil, err
	}
	agent, known := g.directory.Agent(of.Agent)
	switch {
	case remedy != Undo && remedy != RemoveSnapshot:
		return nil, fault.New(fault.InvalidArgument, "A snapshot can only be rolled back to or removed.")
	case len(of.Snapshots()) == 0:
		return nil, fault.New(fault.Conflict, "The request has not ended, or took no snapshot.")
	case !known:
		return nil, fault.New(fault.Conflict, "The agent %s is no longer configured.", of.Agent)
	}
	arguments, err := remedyArguments(of, remedy)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, leastPatience)
	defer cancel()
	answer, err := g.call(ctx, &proposal{agent: agent, undo: &undo{by: by, of: of}}, "submit_change", arguments)
	return answer.Request, err
}

func remedyArguments(of *approval.Request, remedy Remedy) (jsontext.Value, error) {
	type step struct {
		Tool      Remedy     `json:"tool"`
		Arguments snapshotOf `json:"arguments"`
	}
	var change struct {
		Steps []step `json:"steps"`
	}
	for _, taken := range of.Snapshots() {
		guest := plan.GuestID{Cluster: taken.Targets[0].Cluster, VMID: taken.Targets[0].VMID}
		change.Steps = append(change.Steps, step{remedy, snapshotOf{GuestID: guest, Name: taken.Snapshot}})
	}
	return json.Marshal(change)
}

// check refuses a remedy for a guest that only has the VMID of the one that was snapshotted.
func (u *undo) check(steps []approval.Step) error {
	for i, taken := range u.of.Snapshots() {
		if now := steps[i].Targets[0]; now.Identity != taken.Targets[0].Identity {
			return fault.New(fault.Conflict, "%s is no longer the guest that was snapshotted.", now)
		}
	}
	return nil
}
