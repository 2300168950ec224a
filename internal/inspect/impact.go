package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// undoing says whether each action can be undone.
var undoing = map[plan.Action]string{
	plan.GuestStart:       "yes, by shutting it down",
	plan.GuestShutdown:    "yes, by starting it",
	plan.GuestStop:        "it can be started again, but unsaved data is lost",
	plan.GuestReboot:      "no, but nothing is lost",
	plan.GuestReset:       "no: unsaved data is lost",
	plan.GuestCreate:      "yes, by deleting the new guest",
	plan.GuestClone:       "yes, by deleting the clone",
	plan.GuestConfig:      "yes, by setting the old values",
	plan.GuestResize:      "no: a disk cannot shrink",
	plan.GuestMigrate:     "yes, by migrating back",
	plan.GuestDelete:      "only from a backup",
	plan.GuestTemplate:    "no",
	plan.SnapshotCreate:   "yes, by deleting the snapshot",
	plan.SnapshotRollback: "no: all that was written since the snapshot is lost",
	plan.SnapshotDelete:   "no",
	plan.BackupRestore:    "yes, by deleting the new guest",
	plan.BackupDelete:     "no",
	plan.VolumeDelete:     "no",
	plan.NodeFormat:       "no",
	plan.NodeShutdown:     "only by powering the node on",
}

// Impact returns what an approver should know of the guest, whatever the step.
func (g *Guest) Impact() []plan.Fact {
	var facts []plan.Fact
	if g.Status == proxmox.Running && g.uptime > 0 {
		now := time.Now()
		facts = append(facts, plan.Fact{Name: "Uptime", Value: strings.TrimSpace(humanize.RelTime(now.Add(-g.uptime), now, "", ""))})
	}
	if g.HA {
		facts = append(facts, plan.Fact{Name: "HA", Value: "managed by the cluster"})
	}
	return facts
}

// assess tells the approver what is at stake. What it cannot read, it says so of.
func (c *apiCheck) assess(ctx context.Context) error {
	if g := c.subject; g != nil {
		if c.step.Action == plan.GuestDelete || c.class.Overwrites {
			c.noteLosses(ctx, g)
		}
		c.step.Impact = append(c.step.Impact, g.Impact()...)
	}
	if c.class.Every == pveapi.RunningOnNode {
		c.note("Running guests", cmp.Or(listGuests(c.touches), "none"))
	}
	if skipped := slices.DeleteFunc(slices.Clone(c.touches), func(g *Guest) bool { return !SkipsHA(c.step, g.Target) }); len(skipped) > 0 {
		c.note("Skipped, being managed by HA", listGuests(skipped))
	}
	if c.step.Risk == plan.Destructive && len(c.touches) > 0 {
		c.noteBackups(ctx)
	}
	if c.class.Prunes {
		c.note("Older backups", "may be deleted, by the storage's retention")
	}
	if len(c.class.Unusual) > 0 {
		c.note("Not plain because of", strings.Join(c.class.Unusual, ", "))
	}
	if undo := cmp.Or(c.undo, undoing[c.step.Action]); undo != "" {
		c.note("Can be undone", undo)
	}
	return ctx.Err()
}

func (c *apiCheck) noteLosses(ctx context.Context, g *Guest) {
	c.undo = undoing[plan.GuestDelete]
	disks := cmp.Or(listDisks(g.Config.Disks()), "none")
	if c.call.Flag("destroy-unreferenced-disks") {
		disks += "; and any other volume that carries this VMID"
	}
	c.note("Disks lost", disks)
	if snapshots, err := c.snapshots(ctx, g); err != nil {
		c.note("Snapshots lost", "could not be read: "+err.Error())
	} else {
		c.note("Snapshots lost", cmp.Or(strings.Join(snapshotNames(snapshots), ", "), "none"))
	}
}

func (c *apiCheck) noteBackups(ctx context.Context) {
	found := c.findBackups(ctx, c.touches)
	if c.subject != nil { // opening a backup of each of a node's guests would take too long
		c.dropInherited(ctx, found, c.subject)
	}
	last := map[int]time.Time{}
	var without []*Guest
	for _, g := range c.touches {
		at, words := found.last(g)
		last[g.VMID] = at
		if g == c.subject {
			c.note("Last backup", words)
		} else if at.IsZero() {
			without = append(without, g)
		}
	}
	for i := range c.step.Targets {
		c.step.Targets[i].LastBackup = last[c.step.Targets[i].VMID]
	}
	switch {
	case len(without) > 0 && len(found.silent) > 0:
		c.note("Backups could not be read of", listGuests(without))
	case len(without) > 0:
		c.note("No backup found of", listGuests(without))
	}
}

// listGuests names the first few. The step's targets have them all.
func listGuests(guests []*Guest) string {
	const few = 10
	var names []string
	for _, g := range guests[:min(len(guests), few)] {
		names = append(names, g.String())
	}
	if len(guests) > few {
		names = append(names, fmt.Sprintf("and %d more", len(guests)-few))
	}
	return strings.Join(names, ", ")
}

// when gives the date too, since the words are read long after they are written.
func when(t time.Time) string {
	return humanize.Time(t) + " (" + t.UTC().Format("2006-01-02 15:04 UTC") + ")"
}
