package inspect

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// ActsOnMany reports whether a step is one of Proxmox's bulk actions.
func ActsOnMany(step plan.Step) bool {
	return segment(step.API, 1) == "bulk-action" ||
		segment(step.API, 0) == "nodes" && slices.Contains([]string{"startall", "stopall", "suspendall", "migrateall"}, segment(step.API, 2))
}

// SkipsHA reports whether a step passes over one of its targets. The bulk
// actions, migration aside, leave the guests that HA manages as they are.
func SkipsHA(step plan.Step, target plan.Target) bool {
	return target.HA && step.Action != plan.GuestMigrate && ActsOnMany(step)
}

// selection is how a backup job or an HA rule chooses its guests.
type selection struct {
	VMIDs proxmox.List `json:"vmid"`
	// SIDs are HA's names for guests, such as vm:100.
	SIDs    proxmox.List `json:"resources"`
	Pool    string       `json:"pool"`
	All     bool         `json:"all"`
	Exclude proxmox.List `json:"exclude"`
	Node    string       `json:"node"`
}

func (s selection) has(vmid int, node, pool string) bool {
	id := strconv.Itoa(vmid)
	chosen := slices.Contains(s.VMIDs, id) || s.Pool != "" && pool == s.Pool || s.All && !slices.Contains(s.Exclude, id) ||
		slices.ContainsFunc(s.SIDs, func(sid string) bool { return sid[strings.IndexByte(sid, ':')+1:] == id })
	return chosen && (s.Node == "" || s.Node == node)
}

// storedSelection reads which guests are covered by the job, rule or group that
// the request alters, since the request need name none of them.
func (c *apiCheck) storedSelection(ctx context.Context) (selection, error) {
	switch c.class.Stored {
	case pveapi.BackupJob, pveapi.HARule:
		stored, err := c.view.Get[selection](ctx, c.step.API.Path, nil)
		// Lifting a limit brings in the guests that it kept out.
		lifted := c.call.List("delete")
		if c.call.Has("node") || slices.Contains(lifted, "node") {
			stored.Node = ""
		}
		if slices.Contains(lifted, "exclude") {
			stored.Exclude = nil
		}
		return stored, err
	case pveapi.HAGroup:
		resources, err := c.view.Get[[]struct {
			SID   string `json:"sid"`
			Group string `json:"group"`
		}](ctx, "/cluster/ha/resources", nil)
		var members selection
		for _, resource := range resources {
			if resource.Group == c.call.Text("group") {
				members.SIDs = append(members.SIDs, resource.SID)
			}
		}
		return members, err
	default:
		return selection{}, nil
	}
}
