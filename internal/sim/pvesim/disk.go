package pvesim

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	driveKey    = regexp.MustCompile(`^((ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+|rootfs)$`)
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)([KMGT]?)$`)
	sizeUnits   = map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
)

func parseSize(text string) (int64, bool) {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(match[1], 64)
	return int64(n * sizeUnits[match[2]]), err == nil
}

// formatSize uses the largest unit that divides the size.
func formatSize(size int64) string {
	for _, unit := range []string{"T", "G", "M", "K"} {
		if factor := int64(sizeUnits[unit]); size >= factor && size%factor == 0 {
			return fmt.Sprint(size/factor, unit)
		}
	}
	return strconv.FormatInt(size, 10)
}

func diskSize(drive string) int64 {
	size, _ := parseSize(property(drive, "size"))
	return size
}

func volumeOf(drive string) string {
	head, _, _ := strings.Cut(drive, ",")
	return cmp.Or(property(drive, "file"), property(drive, "volume"), head)
}

// isDisk tells a guest's own volume, a cloud-init drive too, from an ISO or an empty drive.
func isDisk(key, value string) bool {
	return driveKey.MatchString(key) && (strings.Contains(value, ":vm-") || strings.Contains(value, ":base-"))
}

func (g Guest) disks() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Config)), func(key string) bool { return !isDisk(key, g.Config[key]) })
}

func (g Guest) diskContent() string { return g.pick("images", "rootdir") }

// newVolume names a volume that the guest does not use yet.
func (g Guest) newVolume(storageID string) string {
	used := fmt.Sprint(g.Config, g.Pending)
	for n := 0; ; n++ {
		if name := fmt.Sprintf("vm-%d-disk-%d", g.VMID, n); !strings.Contains(used, name) {
			return storageID + ":" + name
		}
	}
}

// allocate turns a drive as it is asked for, "ceph:32", into the drive as it is stored.
func (s *Server) allocate(g *Guest, drive string) (string, error) {
	volume := volumeOf(drive)
	storageID, name, ok := strings.Cut(volume, ":")
	size, isNew := parseSize(name + "G")
	switch {
	case strings.HasPrefix(volume, "/"):
		return "", failf("Only root can pass arbitrary filesystem paths.")
	case !ok:
		return drive, nil
	case strings.HasPrefix(name, "iso/"):
		iso, err := s.volume(g.Node, volume)
		return withProperty(drive, "size", formatSize(iso.Size)), err
	}
	if _, err := s.storageFor(storageID, g.diskContent()); err != nil {
		return "", err
	}
	if err := s.authorize("/storage/"+storageID, "Datastore.AllocateSpace"); err != nil {
		return "", err
	}
	switch {
	case name == "cloudinit":
		return withProperty(strings.Replace(drive, volume, fmt.Sprintf("%s:vm-%d-cloudinit", storageID, g.VMID), 1), "media", "cdrom"), nil
	case isNew:
		return withProperty(strings.Replace(drive, volume, g.newVolume(storageID), 1), "size", formatSize(size)), nil
	}
	return drive, nil
}

// rehomeDisks renames the disks after the guest's VMID, and moves them if a storage is named.
func (g *Guest) rehomeDisks(storageID string) {
	n := 0
	for _, key := range g.disks() {
		old, name := volumeOf(g.Config[key]), "cloudinit"
		if !strings.HasSuffix(old, name) {
			name = fmt.Sprint("disk-", n)
			n++
		}
		volume := fmt.Sprintf("%s:vm-%d-%s", cmp.Or(storageID, storageOf(old)), g.VMID, name)
		g.Config[key] = strings.Replace(g.Config[key], old, volume, 1)
	}
}

// localDisks returns the keys of the disks that other nodes cannot see.
func (s *Server) localDisks(g *Guest) []string {
	return slices.DeleteFunc(g.disks(), func(key string) bool {
		st, _ := s.storage(storageOf(volumeOf(g.Config[key])))
		return st.shared
	})
}
