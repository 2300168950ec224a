package tools

import (
	"context"
	"maps"
	"slices"

	"interlock/internal/fault"
	"interlock/internal/inspect"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// inCluster is embedded in the arguments of every tool that works on Proxmox.
type inCluster struct {
	Cluster string `json:"cluster,omitzero" about:"If several."`
	view    *proxmox.View
}

func (a *inCluster) prepare(c *Catalog) (err error) {
	if a.view, err = c.views.View(a.Cluster); err == nil {
		a.Cluster = a.view.Name()
	}
	return err
}

func (a *inCluster) subject() plan.Target {
	return plan.Target{Kind: plan.KindCluster, Cluster: a.Cluster}
}

func (a *inCluster) nodeSubject(node string) plan.Target {
	return plan.Target{Kind: plan.KindNode, Cluster: a.Cluster, Node: node}
}

// inventory returns the cluster's inventory, having checked that it holds the
// node, if one is named.
func (a *inCluster) inventory(ctx context.Context, node string) (*proxmox.Inventory, error) {
	inventory, err := a.view.Inventory(ctx)
	if err == nil && node != "" {
		_, err = inventory.Node(node)
	}
	return inventory, err
}

// oneGuest is embedded in the arguments of the tools that work on a guest.
type oneGuest struct {
	VMID int `json:"vmid" about:"Guest." min:"100" max:"999999999"`
	inCluster
}

func (a *oneGuest) subject() plan.Target {
	return plan.Target{Kind: plan.KindGuest, Cluster: a.Cluster, VMID: a.VMID}
}

func (a *oneGuest) locate(ctx context.Context, scope plan.Scope) (proxmox.Ref, error) {
	return inspect.Locate(ctx, a.view, a.VMID, scope)
}

func (a *oneGuest) lookUp(ctx context.Context, scope plan.Scope) (*inspect.Guest, error) {
	return inspect.LookUp(ctx, a.view, a.VMID, scope)
}

// newGuest is embedded in the arguments of the tools that make a guest.
type newGuest struct {
	NewVMID int `json:"new_vmid,omitzero" about:"Default: a free one." min:"100" max:"999999999"`
}

func (a *newGuest) chooseVMID(ctx context.Context, view *proxmox.View, scope plan.Scope) (int, error) {
	if a.NewVMID != 0 {
		return a.NewVMID, nil
	}
	return inspect.FreeVMID(ctx, view, scope)
}

func (c *Catalog) checkHost(name string) error {
	if _, ok := c.config.SSH[name]; !ok {
		return fault.New(fault.NotFound, "There is no SSH host %.64q. %s", name, fault.Choices(name, slices.Sorted(maps.Keys(c.config.SSH))))
	}
	return nil
}
