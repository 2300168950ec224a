package inspect

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// plannedSnapshot is one that an earlier step takes.
type plannedSnapshot struct {
	proxmox.Snapshot
	config proxmox.Config
}

// snapshots returns the snapshots that the guest will have, oldest first.
func (s *survey) snapshots(ctx context.Context, g *Guest) ([]proxmox.Snapshot, error) {
	var snapshots []proxmox.Snapshot
	if !g.Planned {
		var err error
		if snapshots, err = s.view.Snapshots(ctx, g.home); err != nil {
			return nil, err
		}
	}
	snapshots = slices.DeleteFunc(snapshots, func(s proxmox.Snapshot) bool { return slices.Contains(g.dropped, s.Name) })
	for _, planned := range g.taken {
		snapshots = append(snapshots, planned.Snapshot)
	}
	return snapshots, nil
}

func snapshotNames(snapshots []proxmox.Snapshot) []string {
	var names []string
	for _, snapshot := range snapshots {
		names = append(names, snapshot.Name)
	}
	return names
}

func (s *survey) snapshot(ctx context.Context, g *Guest, name string) (proxmox.Snapshot, error) {
	snapshots, err := s.snapshots(ctx, g)
	if err != nil {
		return proxmox.Snapshot{}, err
	}
	names := snapshotNames(snapshots)
	if i := slices.Index(names, name); i >= 0 {
		return snapshots[i], nil
	}
	return proxmox.Snapshot{}, fault.New(fault.NotFound, "%s has no snapshot %q. %s", title(g), name, fault.Choices(name, names)).
		Fix("Call list_snapshots to see them.")
}

// snapshotConfig returns a snapshot, and the configuration that it holds.
func (s *survey) snapshotConfig(ctx context.Context, g *Guest, name string) (proxmox.Snapshot, proxmox.Config, error) {
	if i := slices.IndexFunc(g.taken, func(planned plannedSnapshot) bool { return planned.Name == name }); i >= 0 {
		return g.taken[i].Snapshot, maps.Clone(g.taken[i].config), nil
	}
	snapshot, err := s.snapshot(ctx, g, name)
	if err != nil {
		return snapshot, nil, err
	}
	config := proxmox.Config{}
	saved, err := s.view.Get[proxmox.Config](ctx, g.home.Path()+"/snapshot/"+name+"/config", nil)
	maps.Copy(config, saved)
	return snapshot, config, err
}

// bindSnapshot ties the step to this very snapshot, since names get reused.
func (c *apiCheck) bindSnapshot(ctx context.Context, name string) error {
	snapshot, err := c.snapshot(ctx, c.subject, name)
	if err != nil {
		return err
	}
	taken := "taken by an earlier step"
	if snapshot.SnapTime != 0 {
		at := time.Unix(snapshot.SnapTime, 0)
		taken = "taken " + when(at)
		if !c.subject.unsure[aspectSnapshots] {
			fingerprint := plan.DigestOf(fmt.Append(nil, snapshot.VMState, snapshot.Description)).SHA256[:8]
			c.bind(fmt.Sprintf("guest %d's snapshot %s", c.subject.VMID, name), at.UTC().Format(time.RFC3339)+" "+fingerprint)
		}
	}
	c.note("Snapshot", name+", "+taken)
	return nil
}

func (c *apiCheck) checkNewSnapshot(ctx context.Context) error {
	g, name := c.subject, c.call.Text("snapname")
	if g.Config.On("template") {
		return conflict("%s is a template, and a template cannot have snapshots.", title(g))
	}
	snapshots, err := c.snapshots(ctx, g)
	if err != nil {
		return err
	}
	if slices.Contains(snapshotNames(snapshots), name) {
		return conflict("%s already has a snapshot %q.", title(g), name).Fix("Choose another name.")
	}
	if g.unsure[aspectDisks] {
		return nil
	}
	feature, err := c.view.Get[struct {
		Supported bool `json:"hasFeature"`
	}](ctx, g.home.Path()+"/feature", url.Values{"feature": {"snapshot"}})
	if err == nil && !feature.Supported {
		return fault.New(fault.Unsupported, "%s has a disk on a storage, or in a format, that cannot take snapshots.", title(g)).
			Fix("Use create_backup instead.")
	}
	return err
}

func (c *apiCheck) checkRollback(ctx context.Context) error {
	g, name := c.subject, snapshotName(c.step.API)
	snapshots, err := c.snapshots(ctx, g)
	if err != nil {
		return err
	}
	snapshot, config, err := c.snapshotConfig(ctx, g, name)
	if err != nil {
		return err
	}
	newer := slices.DeleteFunc(snapshots, func(s proxmox.Snapshot) bool { return snapshot.SnapTime == 0 || s.SnapTime <= snapshot.SnapTime })
	for _, disk := range g.Config.Disks() {
		if storage, _ := c.inventory.Storage(g.Node, storageOf(disk.Volume)); len(newer) > 0 && strings.HasPrefix(storage.PluginType, "zfs") {
			return conflict("%s is on ZFS, which rolls back only to the newest snapshot, and these are newer: %s.", title(g), strings.Join(snapshotNames(newer), ", "))
		}
	}
	c.step.Changes = difference(g.Config, config)
	if g.Status == proxmox.Running && !snapshot.VMState && !c.call.Flag("start") {
		c.note("Afterwards", "the guest is left stopped")
	}
	return nil
}
