package inspect

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"interlock/internal/proxmox"
)

// backupPatience keeps a dead NFS server from holding up every destructive step.
const backupPatience = 3 * time.Second

// backups is what the storages hold of some guests.
type backups struct {
	byVMID map[int][]proxmox.Volume
	// silent names the storages that did not answer.
	silent []string
}

// findBackups asks each backup storage of the guests' nodes once.
func (s *survey) findBackups(ctx context.Context, guests []*Guest) backups {
	ctx, cancel := context.WithTimeout(ctx, backupPatience)
	defer cancel()
	filter := proxmox.VolumeFilter{Content: "backup"}
	if len(guests) == 1 {
		filter.VMID = guests[0].VMID
	}
	found := backups{byVMID: map[int][]proxmox.Volume{}}
	var mu sync.Mutex
	var reads sync.WaitGroup
	asked := map[string]bool{}
	for _, storage := range s.inventory.Storages {
		nearby := func(g *Guest) bool { return g.home.Node == storage.Node }
		if asked[storage.Storage] || !slices.Contains(storage.Content, "backup") || !slices.ContainsFunc(guests, nearby) {
			continue
		}
		asked[storage.Storage] = storage.Shared
		reads.Go(func() {
			volumes, err := s.view.Volumes(ctx, storage.Node, storage.Storage, filter)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				found.silent = union(found.silent, []string{storage.Storage})
			}
			for _, volume := range volumes {
				found.byVMID[volume.VMID] = append(found.byVMID[volume.VMID], volume)
			}
		})
	}
	reads.Wait()
	return found
}

// dropInherited forgets a VM's backups if the newest holds another UUID. The
// creation time cannot tell, because a clone has its template's.
func (s *survey) dropInherited(ctx context.Context, b backups, g *Guest) {
	newest, found := b.newest(g)
	if !found || g.Config.UUID() == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, backupPatience)
	defer cancel()
	// A backup that cannot be opened now is no reason to say that there is none.
	if saved, _ := s.archivedConfig(ctx, g.home.Node, newest.VolID); saved.UUID() != "" && !strings.EqualFold(saved.UUID(), g.Config.UUID()) {
		delete(b.byVMID, g.VMID)
	}
}

// newest leaves out the backups that are known to be older than the guest.
func (b backups) newest(g *Guest) (newest proxmox.Volume, found bool) {
	for _, volume := range b.byVMID[g.VMID] {
		if !g.Planned && volume.GuestType() == g.Type && !time.Unix(volume.CTime, 0).Before(g.lineage.Since) && volume.CTime > newest.CTime {
			newest, found = volume, true
		}
	}
	return newest, found
}

// last returns the time of the guest's newest backup, and words for it.
func (b backups) last(g *Guest) (time.Time, string) {
	if g.backedUp {
		return time.Now().UTC().Truncate(time.Second), "made by an earlier step"
	}
	var newest time.Time
	if volume, found := b.newest(g); found {
		newest = time.Unix(volume.CTime, 0).UTC()
	}
	unread := "storage " + strings.Join(b.silent, ", ") + " did not answer"
	switch {
	case newest.IsZero() && len(b.silent) > 0:
		return newest, "could not be read: " + unread
	case newest.IsZero():
		return newest, "no backup found"
	case len(b.silent) > 0:
		return newest, when(newest) + "; " + unread
	default:
		return newest, when(newest)
	}
}
