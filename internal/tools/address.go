package tools

import (
	"slices"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// inCluster is embedded in the arguments of every tool that works on Proxmox.
type inCluster struct {
	Cluster string `json:"cluster,omitzero" about:"If there are several."`
}

func (a *inCluster) prepare(c *Catalog) error {
	switch {
	case len(c.clusters) == 0:
		return fault.New(fault.NotFound, "No Proxmox cluster is configured.")
	case a.Cluster == "" && len(c.clusters) == 1:
		a.Cluster = c.clusters[0]
	case a.Cluster == "":
		return invalid(`Argument "cluster" is required, as there are several: %q.`, c.clusters)
	case !slices.Contains(c.clusters, a.Cluster):
		return fault.New(fault.NotFound, "There is no cluster %.64q. %s", a.Cluster, fault.Choices(a.Cluster, c.clusters))
	}
	return nil
}

func (a *inCluster) subject() plan.Target {
	return plan.Target{Kind: plan.KindCluster, Cluster: a.Cluster}
}

// oneGuest is embedded in the arguments of the tools that work on a guest.
type oneGuest struct {
	VMID int `json:"vmid" about:"Guest." min:"100" max:"999999999"`
	inCluster
}

func (a *oneGuest) id() plan.GuestID { return plan.GuestID{Cluster: a.Cluster, VMID: a.VMID} }

func (a *oneGuest) subject() plan.Target {
	return plan.Target{Kind: plan.KindGuest, Cluster: a.Cluster, VMID: a.VMID}
}

func (c *Catalog) checkHost(name string) error {
	if _, ok := c.config.SSH[name]; !ok {
		return fault.New(fault.NotFound, "There is no SSH host %.64q. %s", name, fault.Choices(name, c.hosts))
	}
	return nil
}
