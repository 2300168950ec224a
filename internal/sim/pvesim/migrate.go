package pvesim

import (
	"cmp"
	"strings"
)

// migrationCheck is the dry run. Containers have one only from version 9, with hyphens in its keys.
func (s *Server) migrationCheck(c *call) (any, error) {
	g := c.guest
	switch {
	case g.Type == LXC && s.isVersion8():
		return nil, notImplemented(c.Request)
	case g.Type == LXC:
		return object{"running": bit(g.Running), "allowed-nodes": s.otherNodes(g), "not-allowed-nodes": object{}}, g.checkUnlocked()
	}
	var local []object
	for _, key := range s.localDisks(g) {
		drive := g.Config[key]
		local = append(local, object{"volid": volumeOf(drive), "drivename": key, "size": diskSize(drive), "shared": 0, "cdrom": 0, "is_unused": 0})
	}
	return object{
		"running": bit(g.Running), "allowed_nodes": s.otherNodes(g), "not_allowed_nodes": object{},
		"local_disks": local, "local_resources": []string{}, "mapped-resources": []string{},
	}, g.checkUnlocked()
}

func (s *Server) migrate(c *call) (any, error) {
	for _, name := range []string{"force", "migration_type", "migration_network"} {
		if value := c.text(name); value != "" && value != "0" {
			return nil, badParameter(name, onlyRoot)
		}
	}
	g, target := c.guest, s.node(c.text("target"))
	switch {
	case target == c.node:
		return nil, badParameter("target", "target is local node.")
	case !s.quorate():
		return nil, s.checkQuorum()
	case target == nil:
		return nil, failf("no such cluster node '%s'", c.text("target"))
	case g.checkUnlocked() != nil:
		return nil, g.checkUnlocked()
	case g.Running && g.Type == QEMU && !c.flag("online"):
		return nil, failf("can't migrate running VM without --online")
	case g.Running && g.Type == LXC && !c.flag("online") && !c.flag("restart"):
		return nil, failf("can't migrate running container without --online or --restart")
	case g.HA:
		return s.askHA(c, "migrate", func() { g.Node = target.name })
	}
	storageID := cmp.Or(c.text("targetstorage"), c.text("target-storage"))
	if storageID == "1" { // Each disk keeps its storage.
		storageID = ""
	}
	if err := s.checkDiskStorage(g, storageID); err != nil {
		return nil, err
	}
	return s.run(c, job{kind: g.pick("qmigrate", "vzmigrate"), lock: "migrate", work: func(t *task) error {
		t.logf("starting migration of %s to node '%s' (%s)", g.label(), target.name, target.address())
		if obstacle := s.migrationObstacle(c, target); obstacle != "" {
			t.logf("ERROR: migration aborted: %s", obstacle)
			return failf("migration aborted")
		}
		for _, key := range s.localDisks(g) {
			drive := g.Config[key]
			g.Config[key] = cmp.Or(storageID, storageOf(drive)) + drive[len(storageOf(drive)):]
		}
		if g.Node = target.name; g.Running && g.Type == LXC {
			g.boot()
		}
		t.logf("migration finished successfully")
		return nil
	}})
}

// migrationObstacle names what Proxmox finds only once the task runs.
func (s *Server) migrationObstacle(c *call, target *node) string {
	switch g := c.guest; {
	case target.offline:
		return "Can't connect to destination address using public key"
	case strings.HasPrefix(g.Config["ide2"], "local:iso/"):
		return "can't migrate local disk '" + volumeOf(g.Config["ide2"]) + "': local cdrom image"
	case g.Running && g.Type == LXC && !c.flag("restart"):
		return "lxc live migration is currently not implemented"
	case g.Running && g.Type == QEMU && len(s.localDisks(g)) > 0 && !c.flag("with-local-disks"):
		return "can't live migrate attached local disks without with-local-disks option"
	}
	return ""
}
