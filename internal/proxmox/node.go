package proxmox

import "context"

// Member is a row of the cluster's status: the cluster itself, or one of its
// nodes. A standalone node has no row of type "cluster".
type Member struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Nodes   int    `json:"nodes"`
	Quorate bool   `json:"quorate"`
	IP      string `json:"ip"`
	Online  bool   `json:"online"`
}

// ClusterStatus returns the cluster's quorum and members.
func (v *View) ClusterStatus(ctx context.Context) ([]Member, error) {
	return v.Get[[]Member](ctx, "/cluster/status", nil)
}

// NodeStatus is a node's live state.
type NodeStatus struct {
	Uptime     int64     `json:"uptime"`
	CPU        float64   `json:"cpu"`
	Wait       float64   `json:"wait"`
	LoadAvg    []float64 `json:"loadavg"`
	KVersion   string    `json:"kversion"`
	PVEVersion string    `json:"pveversion"`
	CPUInfo    struct {
		Model   string `json:"model"`
		CPUs    int    `json:"cpus"`
		Sockets int    `json:"sockets"`
	} `json:"cpuinfo"`
	Memory Space `json:"memory"`
	Swap   Space `json:"swap"`
	RootFS Space `json:"rootfs"`
}

// Space is an amount of memory or disk, in bytes.
type Space struct {
	Total int64 `json:"total"`
	Used  int64 `json:"used"`
}

// NodeStatus asks a node for its state.
func (v *View) NodeStatus(ctx context.Context, node string) (NodeStatus, error) {
	path, err := v.nodePath(ctx, node)
	if err != nil {
		return NodeStatus{}, err
	}
	return v.Get[NodeStatus](ctx, path+"/status", nil)
}

// nodePath returns a node's API path, if the cluster has such a node.
func (v *View) nodePath(ctx context.Context, node string) (string, error) {
	inventory, err := v.Inventory(ctx)
	if err != nil {
		return "", err
	}
	_, err = inventory.Node(node)
	return "/nodes/" + node, err
}
