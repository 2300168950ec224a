package pvesim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// keepLast is every storage's retention.
const keepLast = 3

func (g Guest) backup(storageID string, at time.Time) Volume {
	saved := g.clone()
	saved.Snapshots = nil
	delete(saved.Config, "parent")
	var size int64
	for _, key := range g.disks() {
		size += diskSize(g.Config[key]) / 5
	}
	id := fmt.Sprintf("%s:backup/vzdump-%s-%d-%s.%s.zst", storageID, g.Type, g.VMID, at.UTC().Format("2006_01_02-15_04_05"), g.pick("vma", "tar"))
	return Volume{ID: id, Size: size, Created: at, Notes: g.Name(), Guest: saved}
}

func (g Guest) backupLog(backup Volume) []string {
	return []string{
		fmt.Sprintf("INFO: Starting Backup of VM %d (%s)", g.VMID, g.Type),
		"INFO: status = " + g.status(),
		fmt.Sprintf("INFO: creating vzdump archive '/mnt/pve/%s'", strings.Replace(backup.ID, ":backup/", "/dump/", 1)),
		fmt.Sprintf("INFO: Finished Backup of VM %d", g.VMID),
	}
}

func (s *Server) vzdump(c *call) (any, error) {
	if !c.args.Has("vmid") && !c.args.Has("pool") && !c.flag("all") {
		return nil, badParameter("vmid", "property is missing")
	}
	guests := slices.DeleteFunc(s.sortedGuests(), func(g *Guest) bool {
		chosen := slices.Contains(list(c.text("vmid")), g.id()) || g.Pool != "" && g.Pool == c.text("pool") ||
			c.flag("all") && !slices.Contains(list(c.text("exclude")), g.id())
		return !chosen || g.Node != c.node.name
	})
	if len(guests) == 0 {
		return "OK", nil // Proxmox does nothing for guests on other nodes, and says this.
	}
	st, err := s.storageFor(cmp.Or(c.text("storage"), "local"), "backup")
	if err := first(err, s.authorize("/storage/"+st.id, "Datastore.AllocateSpace")); err != nil {
		return nil, err
	}
	j := job{kind: "vzdump", work: func(t *task) error {
		var failure error
		for _, g := range guests {
			if err := s.backUp(c, t, g, st); err != nil {
				t.logf("ERROR: Backup of VM %d failed - %v", g.VMID, err)
				failure = errors.New("job errors")
			}
		}
		return failure
	}}
	if len(guests) == 1 {
		if c.guest = guests[0]; c.guest.checkUnlocked() == nil {
			j.lock = "backup"
		}
	}
	return s.run(c, j)
}

func (s *Server) backUp(c *call, t *task, g *Guest, st storage) error {
	if err := g.checkUnlocked(); err != nil {
		return err
	}
	at := time.Now().Truncate(time.Second)
	var older []Volume
	for _, v := range s.volumes {
		if v.Guest == nil || v.Guest.VMID != g.VMID || storageOf(v.ID) != st.id || !v.on(g.Node) {
			continue
		}
		if !v.Created.Before(at) {
			at = v.Created.Add(time.Second) // A name holds only whole seconds.
		}
		if !v.Protected {
			older = append(older, v)
		}
	}
	backup := g.backup(st.id, at)
	backup.Protected = c.flag("protected")
	backup.Notes = strings.NewReplacer("{{guestname}}", g.Name(), "{{vmid}}", g.id(), "{{node}}", g.Node).Replace(c.text("notes-template"))
	s.store(g.Node, st, backup)
	t.log = append(t.log, g.backupLog(backup)...)
	if c.numberOr("remove", 1) == 1 {
		for _, pruned := range older[:max(len(older)+1-keepLast, 0)] {
			t.logf("INFO: removing backup '%s'", pruned.ID)
			s.volumes = slices.DeleteFunc(s.volumes, func(v Volume) bool { return v == pruned })
		}
	}
	return nil
}

// extractConfig returns a backup's configuration file, in which the description is a comment.
func (s *Server) extractConfig(c *call) (any, error) {
	backup, err := s.volume(c.node.name, c.text("volume"))
	if err != nil {
		return nil, err
	}
	g := backup.Guest
	if g == nil {
		return nil, failf("unable to use volume '%s' - not a backup", backup.ID)
	}
	if err := first(s.authorize("/storage/"+storageOf(backup.ID), "Datastore.AllocateSpace"), s.authorize("/vms/"+g.id(), "VM.Backup")); err != nil {
		return nil, err
	}
	var file strings.Builder
	for line := range strings.Lines(g.Config["description"]) {
		fmt.Fprintf(&file, "#%s\n", strings.TrimSuffix(line, "\n"))
	}
	for _, key := range slices.Sorted(maps.Keys(g.Config)) {
		if key != "description" {
			fmt.Fprintf(&file, "%s: %s\n", key, g.Config[key])
		}
	}
	return file.String(), nil
}
