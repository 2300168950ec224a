package inspect

import (
	"fmt"
	"strings"

	"interlock/internal/plan"
)

// phrases words the actions on one guest. Whatever fills a gap is a name that
// has been validated, never free text.
var phrases = map[plan.Action]string{
	plan.GuestStart:       "Start {guest}",
	plan.GuestShutdown:    "Shut down {guest}",
	plan.GuestStop:        "Cut the power of {guest}",
	plan.GuestReboot:      "Reboot {guest}",
	plan.GuestReset:       "Reset {guest}",
	plan.GuestDelete:      "Delete {guest}",
	plan.GuestConfig:      "Change the configuration of {guest}",
	plan.GuestResize:      "Grow disk {disk} of {guest} to {size}",
	plan.GuestMigrate:     "Move {guest} to node {to}",
	plan.GuestTemplate:    "Turn {guest} into a template",
	plan.SnapshotCreate:   "Take snapshot {snapshot} of {guest}",
	plan.SnapshotRollback: "Roll {guest} back to snapshot {snapshot}",
	plan.SnapshotDelete:   "Delete snapshot {snapshot} of {guest}",
	plan.BackupCreate:     "Back up {guest}",
	plan.BackupRestore:    "Replace {guest} with a backup",
	plan.GuestCreate:      "Replace {guest} with a new guest",
}

func (c *apiCheck) summary() string {
	action, first := c.step.Action, c.step.Targets[0]
	switch {
	case c.created != nil && action == plan.GuestClone:
		return fmt.Sprintf("Clone %s to %s", c.subject.Target, c.created.Target)
	case c.created != nil && action == plan.BackupRestore:
		return fmt.Sprintf("Restore a backup as %s on node %s", c.created.Target, c.created.Node)
	case c.created != nil:
		return fmt.Sprintf("Create %s on node %s", c.created.Target, c.created.Node)
	case c.subject != nil && phrases[action] != "":
		return strings.NewReplacer(
			"{guest}", c.subject.String(), "{to}", c.class.ToNode, "{snapshot}", c.call.Text("snapname"),
			"{disk}", c.call.Text("disk"), "{size}", param(c.step.API, "size"),
		).Replace(phrases[action])
	case c.step.Risk == plan.Read:
		return fmt.Sprintf("Read %s of %s", c.call.Endpoint.Path, first)
	case action == plan.NodeReboot:
		return "Reboot " + first.String()
	case action == plan.NodeShutdown:
		return "Power off " + first.String()
	case len(c.step.Targets) > 1:
		return fmt.Sprintf("%s: %s and %d more", plan.Actions[action], first, len(c.step.Targets)-1)
	default:
		return fmt.Sprintf("%s: %s", plan.Actions[action], first)
	}
}
