package pvesim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"uuid"
)

var snapshotName = regexp.MustCompile(`^[A-Za-z][\w-]{1,39}$`)

func (g Guest) snapshot(name string) (Snapshot, error) {
	for _, snapshot := range g.Snapshots {
		if snapshot.Name == name {
			return snapshot, nil
		}
	}
	return Snapshot{}, failf("snapshot '%s' does not exist", name)
}

func (g *Guest) takeSnapshot(snapshot Snapshot) {
	snapshot.Parent, snapshot.Config = g.Config["parent"], copyOf(g.Config)
	g.Snapshots = append(g.Snapshots, snapshot)
	g.Config["parent"] = snapshot.Name
}

func (s *Server) listSnapshots(c *call) (any, error) {
	g := c.guest
	current := object{"name": "current", "description": "You are here!", "digest": g.digest(), "running": bit(g.Running)}
	current.setText("parent", g.Config["parent"])
	rows := []object{current}
	for _, snapshot := range slices.Backward(g.Snapshots) { // Proxmox promises no order.
		row := object{"name": snapshot.Name, "description": snapshot.Description, "snaptime": snapshot.Time.Unix()}
		row.setText("parent", snapshot.Parent)
		if g.Type == QEMU {
			row["vmstate"] = bit(snapshot.RAM)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) snapshotConfig(c *call) (any, error) {
	snapshot, err := c.guest.snapshot(c.text("snapname"))
	config := c.guest.jsonConfig(snapshot.Config)
	config["snaptime"], config["description"] = snapshot.Time.Unix(), snapshot.Description
	return config, err
}

// canSnapshot is false for a guest with a raw disk in a directory.
func (s *Server) canSnapshot(g *Guest) bool {
	return !slices.ContainsFunc(g.disks(), func(key string) bool { return strings.HasSuffix(volumeOf(g.Config[key]), ".raw") })
}

func (s *Server) feature(c *call) (any, error) {
	answer := object{"hasFeature": bit(c.text("feature") != "snapshot" || s.canSnapshot(c.guest))}
	if c.guestType == QEMU {
		answer["nodes"] = append(s.otherNodes(c.guest), c.guest.Node)
	}
	return answer, c.require("feature")
}

func (s *Server) otherNodes(g *Guest) []string {
	var names []string
	for _, n := range s.nodes {
		if n.name != g.Node && !n.offline {
			names = append(names, n.name)
		}
	}
	return names
}

func (s *Server) createSnapshot(c *call) (any, error) {
	g, name := c.guest, c.text("snapname")
	switch {
	case !snapshotName.MatchString(name):
		return nil, badParameter("snapname", "invalid format - invalid configuration ID '%s'", name)
	case name == "current", g.Type == QEMU && strings.EqualFold(name, "pending"), g.Type == LXC && name == "vzdump":
		return nil, failf("unable to use snapshot name '%s' (reserved name)", name)
	}
	var refused error
	switch _, err := g.snapshot(name); {
	case g.is("template"):
		refused = errors.New("you can't take a snapshot if it's a template")
	case err == nil:
		refused = fmt.Errorf("snapshot name '%s' already used", name)
	case !s.canSnapshot(g):
		refused = errors.New("snapshot feature is not available")
	}
	return s.run(c, job{kind: g.taskType("snapshot"), lock: "snapshot", refused: first(g.checkUnlocked(), refused), work: func(*task) error {
		g.takeSnapshot(Snapshot{Name: name, Description: c.text("description"), Time: time.Now(), RAM: c.flag("vmstate") && g.Running})
		return nil
	}})
}

func (s *Server) deleteSnapshot(c *call) (any, error) {
	g := c.guest
	gone, err := g.snapshot(c.text("snapname"))
	return s.run(c, job{kind: g.taskType("delsnapshot"), lock: "snapshot-delete", refused: first(g.checkUnlocked(), err), work: func(*task) error {
		g.Snapshots = slices.DeleteFunc(g.Snapshots, func(other Snapshot) bool { return other.Name == gone.Name })
		for i := range g.Snapshots {
			if g.Snapshots[i].Parent == gone.Name {
				g.Snapshots[i].Parent = gone.Parent
			}
		}
		if g.Config["parent"] == gone.Name {
			g.set("parent", gone.Parent)
		}
		return nil
	}})
}

// rollback brings back the snapshot's tags and protection with the rest, and stops the guest.
func (s *Server) rollback(c *call) (any, error) {
	g := c.guest
	snapshot, err := g.snapshot(c.text("snapname"))
	return s.run(c, job{kind: g.taskType("rollback"), lock: "rollback", refused: first(g.checkUnlocked(), err), work: func(*task) error {
		g.halt()
		g.Config = copyOf(snapshot.Config)
		g.Config["parent"] = snapshot.Name
		g.renewGeneration()
		if snapshot.RAM || c.flag("start") {
			g.boot()
		}
		return nil
	}})
}

// renewGeneration tells a VM that it has gone back in time.
func (g *Guest) renewGeneration() {
	if g.Config["vmgenid"] != "" {
		g.Config["vmgenid"] = uuid.New().String()
	}
}
