package proxmox

import (
	"context"
	"maps"
	"sync"
	"time"
)

// statisticsLag is how far the name and status in /cluster/resources can trail
// the truth: they are gathered every ten seconds, and cached for two.
const statisticsLag = 12 * time.Second

// sightings holds the live state of guests that were just changed, until
// Proxmox's statistics catch up.
type sightings struct {
	mu     sync.Mutex
	byVMID map[int]sighting
}

type sighting struct {
	GuestStatus
	at time.Time
}

// Refresh reads the state of a guest that was just changed, so that the
// [Inventory] shows the change at once.
func (c *Client) Refresh(ctx context.Context, guest Ref) (GuestStatus, error) {
	defer c.inventory.drop()
	status, err := c.GuestStatus(ctx, guest)
	s := &c.sightings
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		delete(s.byVMID, guest.VMID)
		return status, err
	}
	if s.byVMID == nil {
		s.byVMID = map[int]sighting{}
	}
	s.byVMID[guest.VMID] = sighting{status, time.Now()}
	return status, nil
}

func (s *sightings) correct(rows []Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byVMID, func(_ int, seen sighting) bool { return time.Since(seen.at) > statisticsLag })
	for i := range rows {
		seen, found := s.byVMID[rows[i].VMID]
		if !found {
			continue
		}
		row := &rows[i]
		if row.Status == seen.Status && row.Name == seen.Name && row.Template == seen.Template &&
			row.MaxCPU == seen.CPUs && row.MaxMem == seen.MaxMem && row.MaxDisk == seen.MaxDisk {
			delete(s.byVMID, row.VMID)
			continue
		}
		row.Status, row.Name, row.Template, row.Uptime = seen.Status, seen.Name, seen.Template, seen.Uptime
		row.MaxCPU, row.Mem, row.MaxMem, row.MaxDisk = seen.CPUs, seen.Mem, seen.MaxMem, seen.MaxDisk
	}
}
