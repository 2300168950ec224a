package pvesim

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

func (s *Server) create(c *call) (any, error) {
	if vmid := c.number("vmid"); vmid < 100 || vmid > 999999999 {
		return nil, badParameter("vmid", "invalid format - value does not look like a valid VM ID")
	}
	if err := first(s.authorize("/vms/"+c.text("vmid"), "VM.Allocate"), s.authorizeKeys(c), s.checkPool(c.text("pool")), s.checkQuorum()); err != nil {
		return nil, err
	}
	if c.args.Has("archive") || c.flag("restore") {
		return s.restore(c, cmp.Or(c.text("archive"), c.text("ostemplate")))
	}
	g := Guest{VMID: c.number("vmid"), Type: c.guestType, Node: c.node.name, Pool: c.text("pool"), HA: c.flag("ha-managed")}.clone()
	if err := s.checkFree(g, "create"); err != nil {
		return nil, err
	}
	if g.Type == LXC {
		if err := s.prepareContainer(c); err != nil {
			return nil, err
		}
	} else {
		g.renewIdentity()
		g.stamp(time.Now())
	}
	if err := s.setAll(c, g); err != nil {
		return nil, err
	}
	return s.bringIn(c, g, job{kind: g.taskType("create"), id: g.id()}, "create")
}

// prepareContainer checks the template and fills in a container's defaults.
func (s *Server) prepareContainer(c *call) error {
	_, err := s.volume(c.node.name, c.text("ostemplate"))
	if err := first(c.require("ostemplate"), err); err != nil {
		return err
	}
	defaults := map[string]string{
		"arch": "amd64", "ostype": "debian", "hostname": "CT" + c.text("vmid"), "memory": "512", "swap": "512",
		"rootfs": cmp.Or(c.text("storage"), "local") + ":4",
	}
	if !s.isVersion8() {
		defaults["unprivileged"] = "1"
	}
	for key, value := range defaults {
		if !c.args.Has(key) {
			c.args.Set(key, value)
		}
	}
	if !s.isVersion8() && !c.flag("unprivileged") {
		return s.authorize("/", "Sys.Modify")
	}
	return nil
}

func (s *Server) checkFree(g *Guest, verb string) error {
	if other := s.guests[g.VMID]; other != nil {
		return failf("unable to %s %s - %s already exists on node '%s'", verb, g.label(), other.label(), other.Node)
	}
	return nil
}

// bringIn runs the task that makes a guest. The VMID is taken at once, by a
// locked guest; if the task fails, whatever had the VMID before is put back.
func (s *Server) bringIn(c *call, g *Guest, j job, lock string) (any, error) {
	before := s.guests[g.VMID]
	g.Config["lock"], g.Unreported = lock, before == nil
	s.guests[g.VMID] = g
	j.work = func(*task) error {
		delete(g.Config, "lock")
		if c.flag("start") {
			g.boot()
		}
		s.after(s.statusLag, func() { g.Unreported = false })
		return nil
	}
	j.undo = func() {
		if s.guests[g.VMID] = before; before == nil {
			s.remove(g)
		}
	}
	return s.run(c, j)
}

// restore keeps the backup's UUID and MAC addresses unless unique is set.
func (s *Server) restore(c *call, archive string) (any, error) {
	backup, err := s.volume(c.node.name, archive)
	if err != nil {
		return nil, err
	}
	if backup.Guest == nil || backup.Guest.Type != c.guestType {
		return nil, failf("unable to restore from '%s' - wrong archive type", archive)
	}
	g := Guest{VMID: c.number("vmid"), Type: c.guestType, Node: c.node.name, Pool: c.text("pool"), Config: backup.Guest.Config, Files: backup.Guest.Files}.clone()
	if old := s.guests[g.VMID]; old != nil {
		switch {
		case !c.flag("force") || old.Node != g.Node || old.Type != g.Type:
			return nil, s.checkFree(g, "restore")
		case old.is("protection"):
			return nil, failf("unable to restore %s - protection mode enabled", g.label())
		case old.Running:
			return nil, failf("unable to restore %s - %s", g.label(), g.pick("vm is running", "can't overwrite running container"))
		case old.checkUnlocked() != nil:
			return nil, old.checkUnlocked()
		}
		g.Pool, g.HA = cmp.Or(g.Pool, old.Pool), old.HA
	}
	storageID := c.text("storage")
	if g.Type == LXC && !c.args.Has("rootfs") {
		storageID = cmp.Or(storageID, "local") // A container does not go back to where it was.
	}
	if err := s.checkDiskStorage(g, storageID); err != nil {
		return nil, err
	}
	g.rehomeDisks(storageID)
	if c.args.Has("rootfs") {
		delete(g.Config, "rootfs")
	}
	if g.renewGeneration(); c.flag("unique") {
		g.renewIdentity()
	}
	if err := s.setAll(c, g); err != nil {
		return nil, err
	}
	return s.bringIn(c, g, job{kind: g.taskType("restore"), id: g.id()}, "create")
}

// checkDiskStorage accepts a storage for the guest's disks, or none.
func (s *Server) checkDiskStorage(g *Guest, id string) error {
	if id == "" {
		return nil
	}
	_, err := s.storageFor(id, g.diskContent())
	return first(err, s.authorize("/storage/"+id, "Datastore.AllocateSpace"))
}

// cloneGuest copies tags, protection and a VM's creation time with the rest.
func (s *Server) cloneGuest(c *call) (any, error) {
	source := c.guest
	g := Guest{
		VMID: c.number("newid"), Type: source.Type, Node: cmp.Or(c.text("target"), source.Node), Pool: c.text("pool"),
		Config: source.Config, Files: source.Files,
	}.clone()
	if name := c.text("snapname"); name != "" {
		snapshot, err := source.snapshot(name)
		if err != nil {
			return nil, err
		}
		g.Config = copyOf(snapshot.Config)
	}
	if err := first(c.require("newid"), s.authorize("/vms/"+g.id(), "VM.Allocate"), s.checkPool(g.Pool), s.checkQuorum(),
		source.checkUnlocked(), s.checkClone(c, g), s.checkDiskStorage(g, c.text("storage"))); err != nil {
		return nil, err
	}
	for key := range g.Config {
		if key == "template" || key == "parent" || strings.HasPrefix(key, "unused") {
			delete(g.Config, key)
		}
	}
	g.rehomeDisks(c.text("storage"))
	g.renewIdentity()
	g.set(g.nameKey(), cmp.Or(c.text(g.nameKey()), g.pick("Copy-of-VM-", "")+source.Name()))
	g.set("description", cmp.Or(c.text("description"), g.Config["description"]))
	return s.bringIn(c, g, job{kind: g.taskType("clone")}, g.pick("clone", "create"))
}

func (s *Server) checkClone(c *call, g *Guest) error {
	source := c.guest
	full := c.numberOr("full", bit(!source.is("template"))) == 1
	target, _ := s.storage(c.text("storage"))
	switch moves := g.Node != source.Node; {
	case s.guests[g.VMID] != nil && g.Type == QEMU:
		return failf("unable to create %s: config file already exists", g.label())
	case s.guests[g.VMID] != nil:
		return s.checkFree(g, "create")
	case s.node(g.Node) == nil:
		return failf("no such cluster node '%s'", g.Node)
	case !full && c.args.Has("storage"):
		return failf("parameter 'storage' not allowed for linked clones")
	case !full && !source.is("template"):
		return failf("Linked clone feature is not available")
	case g.Type == LXC && source.Running && !c.args.Has("snapname"):
		return failf("Full clone of a running container is only possible from a snapshot")
	case moves && len(s.localDisks(source)) > 0:
		return failf("can't clone %[1]s to node '%[2]s' (%[1]s uses local storage)", g.pick("VM", "CT"), g.Node)
	case moves && target.id != "" && !target.shared:
		return failf("can't clone to non-shared storage '%s'", target.id)
	}
	return nil
}

func (s *Server) destroy(c *call) (any, error) {
	g := c.guest
	switch {
	case g.is("protection"):
		return nil, failf("can't remove %s - protection mode enabled", g.label())
	case g.HA && !c.flag("purge"):
		return nil, failf("unable to remove %s - used in HA resources and purge parameter not set.", g.label())
	case g.Running && g.Type == QEMU:
		return nil, failf("%s is running - destroy failed", g.label())
	case g.Running && !c.flag("force"):
		return nil, failf("unable to destroy %s - container is running", g.label())
	}
	return s.run(c, job{kind: g.taskType("destroy"), lock: "destroyed", refused: g.checkUnlocked(), work: func(t *task) error {
		for _, key := range g.disks() {
			t.logf("Removing volume '%s'", volumeOf(g.Config[key]))
		}
		if s.guests[g.VMID] == g {
			s.remove(g)
		}
		return nil
	}})
}

func (s *Server) makeTemplate(c *call) (any, error) {
	g := c.guest
	kind := g.pick("VM", "CT")
	switch {
	case g.checkUnlocked() != nil:
		return nil, g.checkUnlocked()
	case len(g.Snapshots) > 0:
		return nil, failf("unable to create template, because %s contains snapshots", kind)
	case g.is("template"):
		return nil, failf("you can't convert a template to a template")
	case g.Running:
		return nil, failf("you can't convert a %[1]s to template if %[1]s is running", kind)
	}
	return s.run(c, job{kind: g.taskType("template"), work: func(*task) error {
		g.Config["template"] = "1"
		for _, key := range g.disks() {
			g.Config[key] = strings.Replace(g.Config[key], fmt.Sprintf(":vm-%d-disk", g.VMID), fmt.Sprintf(":base-%d-disk", g.VMID), 1)
		}
		return nil
	}})
}
