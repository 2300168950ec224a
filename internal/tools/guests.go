package tools

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"net/url"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

const listGuestsName = "list_guests"

var guestTools = []*tool{
	look[listGuests, list[guestRow]](Definition{
		Name: listGuestsName, Title: "List VMs and containers",
		Description: "List VMs (qemu), containers (lxc) and templates, to find a vmid or the busiest guests. " +
			"For settings and IPs use get_guest. Returns name, node, status, tags and load.",
	}),
	look[getGuest, guestDetail](Definition{
		Name: "get_guest", Title: "Read a guest",
		Description: "Read one VM or container; to find its vmid use list_guests. Returns its status, load and " +
			"settings (secrets masked), and its IP addresses once it has booted.",
	}),
}

type listGuests struct {
	Status string `json:"status,omitzero" about:"Only these." enum:"running,stopped,template"`
	Type   string `json:"type,omitzero" about:"Only these." enum:"qemu,lxc"`
	Node   string `json:"node,omitzero" about:"Only this node's."`
	Tag    string `json:"tag,omitzero" about:"Only with this tag."`
	Pool   string `json:"pool,omitzero" about:"Only in this pool."`
	Name   string `json:"name,omitzero" about:"Part of the name."`
	Sort   string `json:"sort,omitzero" about:"Busiest first; default by vmid." enum:"cpu,memory"`
	paging
	inCluster
}

type guestRow struct {
	VMID          int      `json:"vmid"`
	Name          string   `json:"name,omitzero"`
	Type          string   `json:"type"`
	Node          string   `json:"node"`
	Status        string   `json:"status"`
	Template      bool     `json:"template,omitzero"`
	Lock          string   `json:"lock,omitzero"`
	HA            string   `json:"ha,omitzero"`
	Tags          []string `json:"tags,omitempty"`
	Pool          string   `json:"pool,omitzero"`
	CPUPercent    float64  `json:"cpu_percent,omitzero"`
	MemoryPercent float64  `json:"memory_percent,omitzero"`
}

func rowOfGuest(g *proxmox.Resource) guestRow {
	return guestRow{
		VMID: g.VMID, Name: g.Name, Type: g.Type, Node: g.Node, Status: g.Status, Template: g.Template, Lock: g.Lock, HA: g.HAState,
		Tags: g.Tags, Pool: g.Pool, CPUPercent: percent(g.CPU, 1), MemoryPercent: percent(g.Mem, g.MaxMem),
	}
}

func (a *listGuests) prepare(c *Catalog) error {
	a.Name = strings.ToLower(a.Name)
	return a.inCluster.prepare(c)
}

func (a *listGuests) answer(ctx context.Context) (list[guestRow], error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil {
		return list[guestRow]{}, err
	}
	if a.Pool != "" && !slices.Contains(inventory.Pools, a.Pool) {
		unknown := fault.New(fault.NotFound, "Cluster %s has no pool %.64q. %s", a.Cluster, a.Pool, fault.Choices(a.Pool, inventory.Pools))
		return list[guestRow]{}, cmp.Or[error](inventory.CheckPools(), unknown)
	}
	return page(a.paging, pick(inventory.Guests, a.wants), a.place, rowOfGuest), nil
}

func (a *listGuests) wants(g *proxmox.Resource) bool {
	return (allows(a.Status, g.Status) || a.Status == "template" && g.Template) &&
		allows(a.Type, g.Type) && allows(a.Node, g.Node) && allows(a.Pool, g.Pool) &&
		(a.Tag == "" || slices.ContainsFunc(g.Tags, func(tag string) bool { return strings.EqualFold(tag, a.Tag) })) &&
		(a.Name == "" || strings.Contains(strings.ToLower(g.Name), a.Name))
}

func (a *listGuests) place(g *proxmox.Resource) position {
	switch a.Sort {
	case "cpu":
		return position{rank: mostFirst(percent(g.CPU, 1)), vmid: g.VMID}
	case "memory":
		return position{rank: mostFirst(percent(g.Mem, g.MaxMem)), vmid: g.VMID}
	default:
		return position{vmid: g.VMID}
	}
}

type getGuest struct{ oneGuest }

type guestDetail struct {
	guestRow
	CPUs          float64           `json:"cpus,omitzero"`
	MemoryBytes   int64             `json:"memory_bytes,omitzero"`
	UptimeSeconds int64             `json:"uptime_seconds,omitzero"`
	IPAddresses   []string          `json:"ip_addresses,omitempty"`
	Config        map[string]string `json:"config,omitempty"`
	// Missing says what could not be read, and why.
	Missing []string `json:"missing,omitempty"`
}

func (a *getGuest) answer(ctx context.Context) (guestDetail, error) {
	inventory, err := a.view.Inventory(ctx)
	if err != nil {
		return guestDetail{}, err
	}
	guest, err := inventory.Guest(a.VMID)
	if err != nil {
		return guestDetail{}, err
	}
	detail := guestDetail{guestRow: rowOfGuest(&guest), CPUs: guest.MaxCPU, MemoryBytes: guest.MaxMem, UptimeSeconds: guest.Uptime}
	if !isOnline(inventory, guest.Node) {
		detail.Missing = []string{"config: Node " + guest.Node + " is offline."}
		return detail, nil
	}
	config, err := a.view.GuestConfig(ctx, guest.Ref())
	if err != nil {
		return guestDetail{}, err
	}
	if guest.Status == "unknown" { // so new that Proxmox has no statistics of it
		live, err := a.view.GuestStatus(ctx, guest.Ref())
		if err != nil {
			return guestDetail{}, err
		}
		detail.Name, detail.Status, detail.Template = config.Name(), live.Status, live.Template
	}
	if detail.Status == proxmox.Running {
		if detail.IPAddresses, err = addressesOf(ctx, a.view, guest.Ref(), config); err != nil {
			detail.Missing = []string{"ip_addresses: " + fault.From(err).Message}
		}
	}
	detail.Config, err = presentable(config)
	return detail, err
}

// presentable edits a configuration into the form that update_guest takes, without its secrets.
func presentable(config proxmox.Config) (proxmox.Config, error) {
	delete(config, "digest")
	for key, value := range config {
		config[key] = pveapi.MaskSetting(key, value)
	}
	if keys, err := url.PathUnescape(config["sshkeys"]); err == nil && keys != "" {
		config["sshkeys"] = keys
	}
	if config["lxc"] == "" {
		return config, nil
	}
	// A container's raw LXC settings come as pairs, and may set its environment.
	pairs, err := proxmox.Decode[[][2]string](jsontext.Value(config["lxc"]))
	delete(config, "lxc")
	for _, pair := range pairs {
		key, value := pair[0], pveapi.MaskSetting(pair[0], pair[1])
		config[key] = strings.TrimPrefix(config[key]+"\n"+value, "\n")
	}
	return config, err
}
