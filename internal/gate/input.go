package gate

import (
	"time"

	"interlock/internal/approval"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/internal/shell"
	"interlock/policy"
)

// commonInput is the part of policy's input that all of a request's steps share.
func commonInput(agent identity.Agent, r *approval.Request, now time.Time) policy.Input {
	guests := map[plan.GuestID]bool{}
	for _, step := range r.Steps {
		for _, target := range step.Targets {
			if target.VMID != 0 {
				guests[plan.GuestID{Cluster: target.Cluster, VMID: target.VMID}] = true
			}
		}
	}
	return policy.Input{
		Agent:  policy.Agent{Name: agent.Name, Groups: agent.Groups, Owner: agent.Owner, RecentChanges: r.RecentChanges},
		Tool:   r.Tool,
		Reason: r.Reason,
		Now:    timeInput(now),
		Change: policy.Change{Steps: len(r.Steps), Guests: len(guests)},
	}
}

// stepInput adds a step's public form. Nothing sealed reaches policy.
func stepInput(input policy.Input, step plan.Step) policy.Input {
	input.Action, input.Risk = string(step.Action), string(step.Risk)
	if api := step.API; api != nil {
		input.API = &policy.API{Method: api.Method, Path: api.Path, Params: api.Params}
	}
	if c := step.Command; c != nil {
		input.Command = &policy.Command{Text: c.Text, StdinSize: c.Stdin.Size, Foreign: c.Foreign, Address: c.Address, Parsed: shell.Parse(c.Text)}
	}
	if file := step.File; file != nil {
		input.File = &policy.File{Path: file.Path, Size: file.Content.Size}
	}
	return input
}

func targetInput(t plan.Target) policy.Target {
	return policy.Target{
		Kind: string(t.Kind), Cluster: t.Cluster, Node: t.Node, VMID: t.VMID, Type: string(t.Type),
		Name: t.Name, Host: t.Host, Tags: t.Tags, Pool: t.Pool, Status: t.Status,
		Protection: t.Protection, HA: t.HA, GuestTags: t.GuestTags,
		CreatedBy: t.CreatedBy, CreatedAt: timeInput(t.CreatedAt), LastBackup: timeInput(t.LastBackup),
	}
}

func timeInput(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
