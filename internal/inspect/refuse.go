package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// needLock holds the actions that Proxmox refuses while a guest is locked.
var needLock = []plan.Action{
	plan.GuestStart, plan.GuestShutdown, plan.GuestStop, plan.GuestReboot, plan.GuestReset,
	plan.GuestClone, plan.GuestConfig, plan.GuestResize, plan.GuestMigrate, plan.GuestDelete, plan.GuestTemplate, plan.DiskMove,
	plan.SnapshotCreate, plan.SnapshotRollback, plan.SnapshotDelete, plan.BackupCreate, plan.BackupRestore,
}

// checkSubject refuses what the guest's state rules out, so that nobody is
// asked to approve it, and binds the step to what it would alter.
func (c *apiCheck) checkSubject(ctx context.Context) error {
	g, action := c.subject, c.step.Action
	// What is asked of the HA manager is a wish, which it grants when it can.
	if g == nil || c.class.Node == "" && action != plan.GuestMigrate {
		return nil
	}
	if lock := g.Config["lock"]; lock != "" && slices.Contains(needLock, action) {
		if wakes := lock == "suspended" && (action == plan.GuestStart || c.follows(plan.GuestStart, plan.GuestResume)); !wakes {
			return fault.New(fault.Busy, "%s is locked (%s).", title(g), lock)
		}
	}
	switch action {
	case plan.GuestStart, plan.GuestShutdown, plan.GuestStop, plan.GuestReboot, plan.GuestReset:
		return c.checkPower()
	case plan.GuestDelete, plan.BackupRestore, plan.GuestCreate:
		return c.checkRemoval()
	case plan.GuestTemplate:
		if g.is(proxmox.Running) {
			return stillRunning(g)
		}
	case plan.GuestMigrate:
		return c.checkMigration()
	case plan.GuestClone:
		return c.checkClone(ctx)
	case plan.GuestConfig:
		c.checkSettings()
	case plan.GuestResize:
		return c.checkResize()
	case plan.SnapshotCreate:
		return c.checkNewSnapshot(ctx)
	case plan.SnapshotDelete, plan.SnapshotConfig:
		return c.bindSnapshot(ctx, snapshotName(c.step.API))
	case plan.SnapshotRollback:
		if err := c.bindSnapshot(ctx, snapshotName(c.step.API)); err != nil {
			return err
		}
		return c.checkRollback(ctx)
	}
	return nil
}

func (c *apiCheck) checkPower() error {
	g := c.subject
	switch c.step.Action {
	case plan.GuestStart:
		if g.Config.On("template") {
			return conflict("%s is a template, and a template cannot be started.", title(g)).Fix("Call clone_guest, and start the clone.")
		}
		if g.is(proxmox.Running) {
			return conflict("%s is already running.", title(g)).Fix("Nothing needs to be done.")
		}
	case plan.GuestStop, plan.GuestShutdown:
		if g.is(proxmox.Stopped) && g.Type == plan.Container && !g.HA { // for a VM it succeeds
			return conflict("%s is already stopped.", title(g)).Fix("Nothing needs to be done.")
		}
	default:
		if g.is(proxmox.Stopped) {
			return notRunning(g)
		}
	}
	return nil
}

// checkRemoval covers a delete, and a restore over the guest.
func (c *apiCheck) checkRemoval() error {
	g, deletes := c.subject, c.step.Action == plan.GuestDelete
	switch {
	case g.Protection:
		return conflict("%s has protection set, so Proxmox will not delete or replace it.", title(g)).
			Fix("Ask your user before clearing it with update_guest.")
	case g.is(proxmox.Running) && (!deletes || !c.call.Flag("force")):
		return stillRunning(g)
	case deletes && g.HA && !c.call.Flag("purge"):
		return conflict("%s is managed by HA.", title(g)).Fix("Pass purge to remove it from HA too.")
	}
	return nil
}

func (c *apiCheck) checkMigration() error {
	g, to := c.subject, c.class.ToNode
	if to == g.Node {
		return conflict("%s is already on node %s.", title(g), to).Fix("Choose another node; list_nodes shows them.")
	}
	if err := c.checkTiedToNode(); err != nil {
		return err
	}
	c.step.Changes = []plan.Change{{Key: "node", Before: g.Node, After: to}}
	if c.class.Node == "" { // the HA manager chooses how
		return nil
	}
	live := g.is(proxmox.Running)
	switch {
	case live && g.Type == plan.VM && !c.call.Flag("online"):
		return conflict("%s is running, so it can only migrate with online set.", title(g))
	case live && g.Type == plan.Container && !c.call.Flag("restart"):
		return conflict("%s is running, and a container can only migrate with restart set.", title(g))
	case live && g.Type == plan.Container:
		c.note("Downtime", "the container is shut down, moved and started again")
	}
	return c.checkLocalDisks(live)
}

// checkTiedToNode finds what Proxmox would refuse only once the migration runs.
func (c *apiCheck) checkTiedToNode() error {
	g := c.subject
	for _, drive := range g.Config.Drives() {
		storage, err := c.inventory.Storage(g.Node, storageOf(drive.Volume))
		if err == nil && !storage.Shared && drive.CDROM && strings.Contains(drive.Volume, ":iso/") {
			return conflict("%s has an ISO from the local storage %s in %s, and Proxmox does not migrate those.", title(g), storage.Storage, drive.Key).
				Fix(`Eject it first: call update_guest with %s set to "none,media=cdrom".`, drive.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g.Config)) {
		device := proxmox.Property(g.Config[key], "", "host")
		if family := strings.TrimRight(key, "0123456789"); device != "" && device != "spice" && (family == "hostpci" || family == "usb") {
			return conflict("%s uses a device of node %s as %s, so it cannot migrate.", title(g), g.Node, key)
		}
	}
	return nil
}

func (c *apiCheck) checkLocalDisks(live bool) error {
	g, to := c.subject, c.class.ToNode
	mapping := c.call.Text("targetstorage") + c.call.Text("target-storage")
	for _, pair := range proxmox.Split(mapping) { // "1" keeps each storage's id
		if id := pair[strings.IndexByte(pair, ':')+1:]; id != "1" {
			if err := c.checkStorage(to, id); err != nil {
				return err
			}
		}
	}
	for _, disk := range g.Config.Disks() {
		storage, err := c.inventory.Storage(g.Node, storageOf(disk.Volume))
		if err != nil || storage.Shared || g.unsure[aspectDisks] {
			continue
		}
		if live && g.Type == plan.VM && !c.call.Flag("with-local-disks") && !strings.HasPrefix(disk.Key, "unused") {
			return conflict("%s has %s on the local storage %s, so it can only migrate live with with-local-disks set.", title(g), disk.Key, storage.Storage)
		}
		if mapping == "" {
			if err := c.checkStorage(to, storage.Storage); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkClone lowers the risk of a plain clone of a template, which holds no live data.
func (c *apiCheck) checkClone(ctx context.Context) error {
	if c.class.Special == pveapi.Clone && len(c.class.Unusual) == 0 && c.subject.Config.On("template") {
		c.step.Risk = plan.Write
	}
	if name := c.call.Text("snapname"); name != "" {
		return c.bindSnapshot(ctx, name)
	}
	if c.subject.Type == plan.Container && c.subject.is(proxmox.Running) {
		return conflict("%s is running, and a running container can only be cloned from a snapshot.", title(c.subject))
	}
	return nil
}

func notRunning(g *Guest) error {
	return conflict("%s is not running.", title(g)).Fix("Call start_guest first.")
}

func stillRunning(g *Guest) error {
	return conflict("%s is running.", title(g)).Fix("Call shutdown_guest first, or put both in one submit_change.")
}

// title names a guest at the start of a sentence.
func title(g *Guest) string {
	name := g.String()
	return strings.ToUpper(name[:1]) + name[1:]
}
