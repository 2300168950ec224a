package pvesim

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

type storage struct {
	id, plugin, content string
	shared              bool
	total               int64
	// percent is how full it is on each node, before the volumes are counted.
	percent [3]int64
}

func (st storage) holds(content string) bool { return slices.Contains(list(st.content), content) }

// Volume is an ISO, a container template or a backup. Disks live in their guests' configurations.
type Volume struct {
	// ID is like "local:iso/debian.iso".
	ID string
	// Node is empty for a volume that every node sees.
	Node      string
	Size      int64
	Created   time.Time
	Notes     string
	Protected bool
	// Guest is what a backup holds.
	Guest *Guest
}

// Volumes returns the ISOs, container templates and backups.
func (s *Server) Volumes() []Volume {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.volumes)
}

// AddVolume adds a volume.
func (s *Server) AddVolume(v Volume) { s.change(func() { s.volumes = append(s.volumes, v) }) }

// RemoveVolume removes the volumes with an id.
func (s *Server) RemoveVolume(id string) {
	s.change(func() { s.volumes = slices.DeleteFunc(s.volumes, func(v Volume) bool { return v.ID == id }) })
}

func storageOf(volid string) string {
	id, _, _ := strings.Cut(volid, ":")
	return id
}

func (v Volume) on(nodeName string) bool { return v.Node == "" || v.Node == nodeName }

func (v Volume) content() string {
	_, name, _ := strings.Cut(v.ID, ":")
	return path.Dir(name)
}

func (v Volume) row() object {
	row := object{"volid": v.ID, "content": v.content(), "size": v.Size, "ctime": v.Created.Unix()}
	switch {
	case strings.HasSuffix(v.ID, ".vma.zst"):
		row["format"] = "vma.zst"
	case v.content() == "vztmpl":
		row["format"] = "tzst"
	case strings.HasSuffix(v.ID, ".tar.zst"):
		row["format"] = "tar.zst"
	default:
		row["format"] = strings.TrimPrefix(path.Ext(v.ID), ".")
	}
	if v.Guest != nil {
		row["vmid"], row["subtype"] = v.Guest.VMID, v.Guest.Type
	}
	if v.Protected {
		row["protected"] = 1
	}
	row.setText("notes", v.Notes)
	return row
}

func (s *Server) storage(id string) (storage, error) {
	for _, st := range s.storages {
		if st.id == id {
			return st, nil
		}
	}
	return storage{}, failf("storage '%s' does not exist", id)
}

// storageFor finds a storage and checks that it takes a kind of content.
func (s *Server) storageFor(id, content string) (storage, error) {
	st, err := s.storage(id)
	if err == nil && !st.holds(content) {
		err = failf("storage '%s' does not support content-type '%s'", id, content)
	}
	return st, err
}

// store puts a volume on a storage, as a node sees it.
func (s *Server) store(nodeName string, st storage, v Volume) {
	if !st.shared {
		v.Node = nodeName
	}
	s.volumes = append(s.volumes, v)
}

func (s *Server) volume(nodeName, id string) (Volume, error) {
	for _, v := range s.volumes {
		if v.ID == id && v.on(nodeName) {
			return v, nil
		}
	}
	return Volume{}, failf("volume '%s' does not exist", id)
}

func (s *Server) visibleStorages() []storage {
	if !s.may("Datastore.Audit") {
		return nil
	}
	return s.storages
}

func (s *Server) used(n *node, st storage) int64 {
	used := st.total / 100 * st.percent[n.id-1]
	for _, v := range s.volumes {
		if storageOf(v.ID) == st.id && v.on(n.name) {
			used += v.Size
		}
	}
	return min(used, st.total)
}

func (s *Server) storageRow(n *node, st storage) object {
	used := s.used(n, st)
	return object{
		"storage": st.id, "type": st.plugin, "content": st.content, "shared": bit(st.shared), "active": 1, "enabled": 1,
		"total": st.total, "used": used, "avail": st.total - used, "used_fraction": float64(used) / float64(st.total),
	}
}

func (s *Server) storageDefinitions(*call) (any, error) {
	var rows []object
	for _, st := range s.visibleStorages() {
		row := object{"storage": st.id, "type": st.plugin, "content": st.content}
		if st.shared {
			row["shared"] = 1
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) nodeStorages(c *call) (any, error) {
	var rows []object
	for _, st := range s.visibleStorages() {
		if cmp.Or(c.text("storage"), st.id) == st.id && (!c.args.Has("content") || slices.ContainsFunc(list(c.text("content")), st.holds)) {
			rows = append(rows, s.storageRow(c.node, st))
		}
	}
	return rows, nil
}

// withStorage finds the storage that the path names.
func withStorage(handle func(*Server, *call, storage) (any, error)) handler {
	return func(s *Server, c *call) (any, error) {
		st, err := s.storage(c.text("storage"))
		if err != nil {
			return nil, err
		}
		return handle(s, c, st)
	}
}

func (s *Server) storageStatus(c *call, st storage) (any, error) {
	return s.storageRow(c.node, st), nil
}

func (s *Server) storageMetrics(c *call, st storage) (any, error) {
	used := s.used(c.node, st)
	return series(c, func(float64) object { return object{"total": st.total, "used": used} })
}

func (s *Server) storageContent(c *call, st storage) (any, error) {
	var rows []object
	for _, v := range s.volumes {
		if storageOf(v.ID) == st.id && v.on(c.node.name) && (v.Guest == nil || s.may("VM.Backup")) {
			rows = append(rows, v.row())
		}
	}
	if st.holds("images") {
		rows = append(rows, s.diskRows(c.node, st)...)
	}
	return slices.DeleteFunc(rows, func(row object) bool {
		return c.args.Has("content") && row["content"] != c.text("content") || c.args.Has("vmid") && row["vmid"] != c.number("vmid")
	}), nil
}

func (s *Server) diskRows(n *node, st storage) []object {
	var rows []object
	for _, g := range s.sortedGuests() {
		for _, key := range g.disks() {
			if disk := g.Config[key]; storageOf(volumeOf(disk)) == st.id && (st.shared || g.Node == n.name) {
				rows = append(rows, object{"volid": volumeOf(disk), "content": g.diskContent(), "format": "raw", "size": diskSize(disk), "vmid": g.VMID})
			}
		}
	}
	return rows
}

// pathVolume finds the volume that the path names, with or without its storage.
func (s *Server) pathVolume(c *call, st storage) (Volume, error) {
	return s.volume(c.node.name, st.id+":"+strings.TrimPrefix(c.text("volume"), st.id+":"))
}

func (s *Server) showVolume(c *call, st storage) (any, error) {
	v, err := s.pathVolume(c, st)
	if err != nil {
		return nil, err
	}
	row := object{"path": "/mnt/pve/" + strings.Replace(v.ID, ":", "/", 1), "format": "raw", "size": v.Size, "used": v.Size, "protected": bit(v.Protected)}
	row.setText("notes", v.Notes)
	return row, nil
}

func (s *Server) deleteVolume(c *call, st storage) (any, error) {
	v, err := s.pathVolume(c, st)
	j := job{kind: "imgdel", id: st.id, refused: err, work: func(t *task) error {
		s.volumes = slices.DeleteFunc(s.volumes, func(other Volume) bool { return other == v })
		t.logf("Removed volume '%s'", v.ID)
		return nil
	}}
	if v.Guest != nil {
		j.id = v.Guest.id() + "@" + st.id
	}
	if v.Protected {
		j.refused = fmt.Errorf("cannot remove protected volume '%s' on '%s'", v.ID, st.id)
	}
	return s.run(c, j)
}

// downloadURL fetches nothing: the volume just appears.
func (s *Server) downloadURL(c *call, st storage) (any, error) {
	_, err := s.storageFor(st.id, c.text("content"))
	if err := first(c.require("url", "content", "filename"), err); err != nil {
		return nil, err
	}
	name := strings.ReplaceAll(path.Base(c.text("filename")), ":", "_")
	id := st.id + ":" + c.text("content") + "/" + name
	return s.run(c, job{kind: "download", id: name, work: func(t *task) error {
		if _, err := s.volume(c.node.name, id); err == nil {
			return fmt.Errorf("refusing to override existing file '%s'", name)
		}
		s.store(c.node.name, st, Volume{ID: id, Size: 700 << 20, Created: time.Now()})
		t.logf("download of '%s' to '%s' finished", c.text("url"), name)
		return nil
	}})
}
