package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// guest returns a guest as the earlier steps will leave it. A change that is
// not foreseen here shows as drift, so a gap ends a request stale.
func (s *survey) guest(ctx context.Context, vmid int) (*Guest, error) {
	var g *Guest
	var err error
	rest := s.earlier
	if i := s.lastCreation(vmid); i >= 0 {
		before := *s
		before.earlier, rest = s.earlier[:i], s.earlier[i+1:]
		g, err = before.newGuest(ctx, s.earlier[i].Action, s.earlier[i].API)
	} else {
		g, err = s.current(ctx, vmid)
	}
	if err != nil {
		return nil, err
	}
	mark := proxmox.Mark(g.Config)
	for _, step := range rest {
		if !targets(step, vmid) {
			continue
		}
		if err := s.apply(ctx, step, g); err != nil {
			return nil, err
		}
		g.derive(s.view)
		if proxmox.Mark(g.Config) != mark {
			g.blur(aspectIdentity)
		}
	}
	return g, nil
}

// apply does to g what the step will do to the guest.
func (s *survey) apply(ctx context.Context, step plan.Step, g *Guest) error {
	if SkipsHA(step, g.Target) {
		return nil
	}
	request := step.API
	// A step also targets guests that it merely borrows from, such as a volume's owner.
	direct := strings.Contains(request.Path+"/", fmt.Sprintf("/%s/%d/", g.Type, g.VMID))
	switch step.Action {
	case plan.GuestStart:
		g.become(proxmox.Running, direct) // a start of many skips those without onboot
	case plan.GuestStop, plan.GuestShutdown:
		g.become(proxmox.Stopped, true)
	case plan.GuestMigrate:
		g.Node = cmp.Or(param(request, "target"), param(request, "node"))
		g.blur(aspectDisks) // volumes may get new names
		if g.Config.UUID() == "" {
			g.blur(aspectIdentity, aspectGeneration) // it is known by its node's tasks
		}
	case plan.BackupCreate:
		g.backedUp = true
	case plan.PoolConfig:
		g.applyPool(request)
	case plan.HAConfig, plan.GuestSuspend, plan.GuestResume, plan.NodeReboot, plan.NodeShutdown:
		g.blur(aspectStatus)
	case plan.DiskMove:
		g.blur(aspectDisks)
	}
	if strings.HasPrefix(request.Path, "/cluster/ha/resources") {
		g.HA = request.Method != http.MethodDelete && param(request, "state") != "ignored"
	}
	if !direct {
		return nil
	}
	switch step.Action {
	case plan.GuestDelete:
		return fault.New(fault.GuestNotFound, "An earlier step deletes %s.", g.Target).Fix("Put this step before that one.")
	case plan.GuestConfig:
		g.applySettings(request)
	case plan.GuestResize:
		key := param(request, "disk")
		g.Config[key] = withSize(g.Config[key], param(request, "size"))
		g.blur(aspectDisks)
	case plan.GuestTemplate:
		g.Config["template"] = "1"
		g.blur(aspectDisks)
	case plan.SnapshotCreate:
		g.taken = append(g.taken, plannedSnapshot{
			Name: param(request, "snapname"), VMState: flag(request, "vmstate") && g.Status == proxmox.Running,
			config: maps.Clone(g.Config),
		})
	case plan.SnapshotDelete:
		name := snapshotName(request)
		g.taken = slices.DeleteFunc(g.taken, func(taken plannedSnapshot) bool { return taken.Name == name })
		g.dropped = append(g.dropped, name)
	case plan.SnapshotConfig:
		g.blur(aspectSnapshots)
	case plan.SnapshotRollback:
		return s.applyRollback(ctx, request, g)
	}
	return nil
}

func (g *Guest) become(status string, surely bool) {
	g.Status = status
	delete(g.unsure, aspectStatus)
	if !surely {
		g.blur(aspectStatus)
	}
}

func (g *Guest) applySettings(request *plan.Request) {
	for _, edit := range edits(request) {
		switch {
		case edit.revert:
		case edit.value == "":
			delete(g.Config, edit.key)
		default:
			g.Config[edit.key] = asStored(edit.key, edit.value)
		}
		g.blur(aspectSetting(edit.key), aspectSetting("boot")) // Proxmox rewrites what it is given
		if proxmox.IsDiskKey(edit.key) {
			g.blur(aspectDisks)
		}
		if edit.key == "vmgenid" || edit.key == "smbios1" {
			g.blur(aspectGeneration)
		}
	}
}

// applyRollback brings back the snapshot's tags and protection with the rest.
func (s *survey) applyRollback(ctx context.Context, request *plan.Request, g *Guest) error {
	snapshot, config, err := s.snapshotConfig(ctx, g, snapshotName(request))
	if err != nil {
		return err
	}
	g.Config = config
	g.blur(aspectDisks, aspectSettings)
	if snapshot.VMState || flag(request, "start") {
		g.become(proxmox.Running, true)
	} else {
		g.become(proxmox.Stopped, !g.HA) // the HA manager may start it again
	}
	if g.Type == plan.VM {
		g.blur(aspectGeneration)
	}
	return nil
}

func (g *Guest) applyPool(request *plan.Request) {
	if !slices.Contains(proxmox.Split(param(request, "vms")), strconv.Itoa(g.VMID)) {
		return
	}
	g.Pool = cmp.Or(param(request, "poolid"), strings.TrimPrefix(request.Path, "/pools/"))
	if flag(request, "delete") {
		g.Pool = ""
	}
}

// lastCreation returns the index of the last earlier step that makes the guest, or -1.
func (s *survey) lastCreation(vmid int) int {
	for i, step := range slices.Backward(s.earlier) {
		if createdVMID(step.Action, step.API) == vmid {
			return i
		}
	}
	return -1
}

// touched returns the guests that the earlier steps target, sorted.
func (s *survey) touched() []int {
	var vmids []int
	for _, step := range s.earlier {
		for _, target := range step.Targets {
			if target.VMID != 0 {
				vmids = append(vmids, target.VMID)
			}
		}
	}
	return union(vmids)
}

func (s *survey) touches(vmid int) bool {
	return slices.ContainsFunc(s.earlier, func(step plan.Step) bool { return targets(step, vmid) })
}

// follows reports whether an earlier step has one of the actions.
func (s *survey) follows(actions ...plan.Action) bool {
	return slices.ContainsFunc(s.earlier, func(step plan.Step) bool { return slices.Contains(actions, step.Action) })
}

func targets(step plan.Step, vmid int) bool {
	for i := range step.Targets {
		if step.Targets[i].VMID == vmid {
			return true
		}
	}
	return false
}

// param returns a parameter's public value, or "".
func param(request *plan.Request, name string) string {
	return strings.Join(proxmox.Texts(request.Params[name]), ",")
}

func flag(request *plan.Request, name string) bool { return proxmox.IsOn(param(request, name)) }

// segment returns the part of the path that comes after the given number of others.
func segment(request *plan.Request, index int) string {
	if segments := strings.Split(request.Path[1:], "/"); index < len(segments) {
		return segments[index]
	}
	return ""
}

// snapshotName reads /nodes/{node}/{type}/{vmid}/snapshot/{snapname}.
func snapshotName(request *plan.Request) string { return segment(request, 5) }
