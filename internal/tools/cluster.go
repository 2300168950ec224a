package tools

import (
	"context"
	"slices"
	"strings"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var clusterTools = []*tool{
	look[getClusterStatus, clusterStatus](Definition{
		Name: "get_cluster_status", Title: "Check a cluster's health",
		Description: "Check a Proxmox cluster's health at a glance; for each node's load use list_nodes. " +
			"Returns the version, quorum, which nodes are online, and guest counts.",
	}),
	look[listNodes, list[nodeRow]](Definition{
		Name: "list_nodes", Title: "List nodes",
		Description: "List a cluster's nodes, offline ones too, to compare their load or place a guest. " +
			"For one node in detail use get_node_status. Returns status, CPU, memory and uptime.",
	}),
	look[getNodeStatus, nodeDetail](Definition{
		Name: "get_node_status", Title: "Read a node's state",
		Description: "Read one node's live state; for its history use get_metrics, for all nodes list_nodes. " +
			"Returns CPU, load, I/O wait, memory, swap, root disk, kernel and version.",
	}),
}

type getClusterStatus struct{ inCluster }

type clusterStatus struct {
	Cluster string `json:"cluster"`
	// Name is Proxmox's own name for the cluster. A standalone node has none.
	Name          string      `json:"name,omitzero"`
	Version       string      `json:"version"`
	Standalone    bool        `json:"standalone,omitzero"`
	Quorate       bool        `json:"quorate"`
	Nodes         []memberRow `json:"nodes"`
	Guests        int         `json:"guests"`
	RunningGuests int         `json:"running_guests"`
}

type memberRow struct {
	Node   string `json:"node"`
	Status string `json:"status"`
	IP     string `json:"ip,omitzero"`
}

func (a *getClusterStatus) answer(ctx context.Context) (clusterStatus, error) {
	inventory, err := a.view.Inventory(ctx)
	if err != nil {
		return clusterStatus{}, err
	}
	version, err := a.view.Version(ctx)
	if err != nil {
		return clusterStatus{}, err
	}
	members, err := a.view.ClusterStatus(ctx)
	status := clusterStatus{Cluster: a.Cluster, Version: version.Version, Standalone: true, Quorate: true, Guests: len(inventory.Guests)}
	for _, member := range members {
		switch {
		case member.Type == "cluster":
			status.Name, status.Standalone, status.Quorate = member.Name, false, member.Quorate
		case member.Online:
			status.Nodes = append(status.Nodes, memberRow{member.Name, proxmox.Online, member.IP})
		default:
			status.Nodes = append(status.Nodes, memberRow{member.Name, proxmox.Offline, member.IP})
		}
	}
	slices.SortFunc(status.Nodes, func(a, b memberRow) int { return strings.Compare(a.Node, b.Node) })
	for i := range inventory.Guests {
		if inventory.Guests[i].Status == proxmox.Running {
			status.RunningGuests++
		}
	}
	return status, err
}

type listNodes struct {
	paging
	inCluster
}

type nodeRow struct {
	Node          string  `json:"node"`
	Status        string  `json:"status"`
	CPUs          int     `json:"cpus,omitzero"`
	CPUPercent    float64 `json:"cpu_percent,omitzero"`
	MemoryBytes   int64   `json:"memory_bytes,omitzero"`
	MemoryPercent float64 `json:"memory_percent,omitzero"`
	UptimeSeconds int64   `json:"uptime_seconds,omitzero"`
}

func (a *listNodes) answer(ctx context.Context) (list[nodeRow], error) {
	inventory, err := a.view.Inventory(ctx)
	if err != nil {
		return list[nodeRow]{}, err
	}
	return page(a.paging, pick(inventory.Nodes, func(*proxmox.Resource) bool { return true }),
		func(n *proxmox.Resource) position { return position{name: n.Node} },
		func(n *proxmox.Resource) nodeRow {
			return nodeRow{n.Node, n.Status, int(n.MaxCPU), percent(n.CPU, 1), n.MaxMem, percent(n.Mem, n.MaxMem), n.Uptime}
		}), nil
}

// pick points to some of the inventory's rows, which are shared and large.
func pick(rows []proxmox.Resource, wanted func(*proxmox.Resource) bool) []*proxmox.Resource {
	picked := make([]*proxmox.Resource, 0, len(rows))
	for i := range rows {
		if wanted(&rows[i]) {
			picked = append(picked, &rows[i])
		}
	}
	return picked
}

type getNodeStatus struct {
	Node string `json:"node" about:"From list_nodes."`
	inCluster
}

func (a *getNodeStatus) subject() plan.Target { return a.nodeSubject(a.Node) }

type nodeDetail struct {
	nodeRow
	CPUModel        string    `json:"cpu_model,omitzero"`
	LoadAverage     []float64 `json:"load_average,omitempty"`
	IOWaitPercent   float64   `json:"io_wait_percent,omitzero"`
	SwapBytes       int64     `json:"swap_bytes,omitzero"`
	SwapPercent     float64   `json:"swap_percent,omitzero"`
	RootDiskBytes   int64     `json:"root_disk_bytes,omitzero"`
	RootDiskPercent float64   `json:"root_disk_percent,omitzero"`
	Kernel          string    `json:"kernel,omitzero"`
	Version         string    `json:"version,omitzero"`
}

func (a *getNodeStatus) answer(ctx context.Context) (nodeDetail, error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil || !isOnline(inventory, a.Node) {
		return nodeDetail{Node: a.Node, Status: proxmox.Offline}, err
	}
	s, err := a.view.NodeStatus(ctx, a.Node)
	return nodeDetail{
		Node: a.Node, Status: proxmox.Online, UptimeSeconds: s.Uptime, Kernel: s.KVersion, Version: s.PVEVersion,
		CPUs: s.CPUInfo.CPUs, CPUModel: s.CPUInfo.Model, CPUPercent: percent(s.CPU, 1),
		LoadAverage: s.LoadAvg, IOWaitPercent: percent(s.Wait, 1),
		MemoryBytes: s.Memory.Total, MemoryPercent: percent(s.Memory.Used, s.Memory.Total),
		SwapBytes: s.Swap.Total, SwapPercent: percent(s.Swap.Used, s.Swap.Total),
		RootDiskBytes: s.RootFS.Total, RootDiskPercent: percent(s.RootFS.Used, s.RootFS.Total),
	}, err
}
