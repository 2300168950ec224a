package inspect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// createdVMID returns the VMID that a request creates or restores over, or 0.
func createdVMID(action plan.Action, request *plan.Request) int {
	var vmid int
	switch action {
	case plan.GuestClone:
		vmid, _ = strconv.Atoi(param(request, "newid"))
	case plan.GuestCreate, plan.BackupRestore:
		vmid, _ = strconv.Atoi(param(request, "vmid"))
	}
	return vmid
}

// newGuest returns the guest that a create, clone or restore will make.
func (s *survey) newGuest(ctx context.Context, action plan.Action, request *plan.Request) (*Guest, error) {
	g := &Guest{
		Kind: plan.KindGuest, Cluster: s.view.Name(), VMID: createdVMID(action, request),
		Node: cmp.Or(param(request, "target"), segment(request, 1)), Type: plan.GuestType(segment(request, 2)),
		Pool: param(request, "pool"), HA: flag(request, "ha-managed"), Config: proxmox.Config{}, Planned: true,
	}
	var err error
	switch action {
	case plan.GuestClone:
		g.Config, err = s.clonedConfig(ctx, request)
	case plan.BackupRestore:
		g.Config, err = s.archivedConfig(ctx, g.Node, archiveOf(request))
		if replaced, err := s.glance().guest(ctx, g.VMID); err == nil {
			g.Pool, g.HA = cmp.Or(g.Pool, replaced.Pool), g.HA || replaced.HA
		}
	}
	if err != nil {
		return nil, err
	}
	if g.Type == plan.Container && g.Config["rootfs"] == "" {
		g.Config["rootfs"] = asStored("rootfs", cmp.Or(param(request, "storage"), "local")+":4") // Proxmox's default
	}
	for key := range request.Params { // the few that are no settings do no harm
		g.Config[key] = asStored(key, param(request, key))
	}
	g.derive(s.view)
	g.blur(aspectIdentity, aspectGeneration, aspectDisks, aspectSettings)
	if flag(request, "start") || flag(request, "live-restore") {
		g.become(proxmox.Running, false) // by a task of its own, which may trail
	} else {
		g.become(proxmox.Stopped, !g.HA)
	}
	return g, nil
}

// clonedConfig returns what a clone inherits, tags and protection included.
func (s *survey) clonedConfig(ctx context.Context, request *plan.Request) (proxmox.Config, error) {
	vmid, _ := strconv.Atoi(segment(request, 3))
	source, err := s.guest(ctx, vmid)
	if err != nil {
		return nil, err
	}
	config := source.Config
	if name := param(request, "snapname"); name != "" {
		if _, config, err = s.snapshotConfig(ctx, source, name); err != nil {
			return nil, err
		}
	}
	delete(config, "template")
	delete(config, "lock")
	delete(config, "name")
	return config, nil
}

func archiveOf(request *plan.Request) string {
	return cmp.Or(param(request, "archive"), param(request, "ostemplate"))
}

// archivedConfig returns the configuration that a backup holds.
func (s *survey) archivedConfig(ctx context.Context, node, volume string) (proxmox.Config, error) {
	text, err := s.view.Get[string](ctx, "/nodes/"+node+"/vzdump/extractconfig", url.Values{"volume": {volume}})
	config := proxmox.Config{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") { // a snapshot's section
			break
		}
		if key, value, found := strings.Cut(line, ":"); found && !strings.HasPrefix(key, "#") && key != "lock" {
			config[key] = strings.TrimSpace(value)
		}
	}
	return config, err
}

// claim makes the step take a VMID for a new guest.
func (c *apiCheck) claim(ctx context.Context) error {
	vmid := c.class.NewVMID
	if vmid == 0 {
		return nil
	}
	if c.isReserved(vmid) {
		return vmidInUse(vmid, "another open request")
	}
	switch holder, err := c.glance().guest(ctx, vmid); {
	case err == nil && c.class.Overwrites:
		return nil // the holder is a target already
	case err == nil:
		return vmidInUse(vmid, holder.String())
	case !fault.Is(err, fault.GuestNotFound):
		return err
	case !c.inventory.Has(vmid):
		if err := c.checkUnused(ctx, vmid); err != nil {
			return err
		}
	}
	c.step.NewVMID = vmid
	c.bind(fmt.Sprintf("VMID %d", vmid), "free")
	if createdVMID(c.step.Action, c.step.API) != vmid { // it arrives from another cluster
		return nil
	}
	guest, err := c.newGuest(ctx, c.step.Action, c.step.API)
	if err != nil {
		return err
	}
	guest.Status = ""
	c.created = guest
	c.step.Targets = append(c.step.Targets, guest.Target)
	return nil
}
