package inspect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// Guest is a guest as it will be once the earlier steps of a plan have run.
type Guest struct {
	// Target holds what policy judges, with the cluster's tags.
	plan.Target
	Config proxmox.Config
	// Planned is set if an earlier step creates the guest.
	Planned bool

	// home is where the guest can be read today, unless it is planned.
	home    proxmox.Ref
	uptime  time.Duration
	lineage proxmox.Lineage

	// unsure holds the aspects that earlier steps change in ways that cannot be
	// foretold exactly. No step is bound to, or refused for, one of those.
	unsure map[aspect]bool
	// taken holds the snapshots that earlier steps take, and dropped those that they delete.
	taken    []plannedSnapshot
	dropped  []string
	backedUp bool
}

// aspect is one thing that a step can be bound to.
type aspect string

const (
	aspectIdentity   aspect = "identity"
	aspectGeneration aspect = "generation"
	aspectNode       aspect = "node"
	aspectTags       aspect = "tags"
	aspectPool       aspect = "pool"
	aspectDisks      aspect = "disks"
	aspectProtection aspect = "protection"
	aspectStatus     aspect = "status"
	aspectSettings   aspect = "settings"
	aspectSnapshots  aspect = "snapshots"
)

func aspectSetting(key string) aspect { return aspect("setting " + key) }

// Ref returns where the guest is.
func (g *Guest) Ref() proxmox.Ref { return proxmox.Ref{Node: g.Node, Type: g.Type, VMID: g.VMID} }

// Preconditions returns what must still be true of the guest when a step runs.
func (g *Guest) Preconditions() []plan.Fact {
	var facts []plan.Fact
	bind := func(a aspect, value string) {
		if !g.unsure[a] {
			facts = append(facts, g.fact(a, value))
		}
	}
	bind(aspectIdentity, g.Identity)
	bind(aspectGeneration, g.lineage.Generation)
	bind(aspectNode, g.Node)
	bind(aspectTags, strings.Join(normalTags(g.Tags), ";"))
	bind(aspectPool, g.Pool)
	bind(aspectDisks, listDisks(g.Config.Disks()))
	bind(aspectProtection, strconv.FormatBool(g.Protection))
	if g.Status == proxmox.Stopped { // one that stops meanwhile only has less to lose
		bind(aspectStatus, g.Status)
	}
	return facts
}

func (g *Guest) fact(a aspect, value string) plan.Fact {
	return plan.Fact{Name: fmt.Sprintf("guest %d's %s", g.VMID, a), Value: value}
}

// is reports whether the guest is sure to have that status.
func (g *Guest) is(status string) bool { return g.Status == status && !g.unsure[aspectStatus] }

func (g *Guest) blur(aspects ...aspect) {
	if g.unsure == nil {
		g.unsure = map[aspect]bool{}
	}
	for _, a := range aspects {
		g.unsure[a] = true
	}
}

// sureOf reports whether a setting will be exactly as it is in Config.
func (g *Guest) sureOf(key string) bool {
	// Proxmox renumbers unused disks and extends the boot order by itself.
	followsDisks := proxmox.IsDiskKey(key) || key == "boot"
	return !g.unsure[aspectSettings] && !g.unsure[aspectSetting(key)] && (!followsDisks || !g.unsure[aspectDisks])
}

// derive brings the target's facts into line with the configuration.
func (g *Guest) derive(view *proxmox.View) {
	g.Name, g.Protection = g.Config.Name(), g.Config.On("protection")
	g.Tags = union(g.Config.Tags(), view.Tags())
}

func listDisks(disks []proxmox.Disk) string {
	var items []string
	for _, disk := range disks {
		items = append(items, strings.TrimSpace(disk.Key+" "+disk.Volume+" "+disk.Size))
	}
	return strings.Join(items, ", ")
}

// normalTags returns tags as Proxmox stores them by default.
func normalTags(tags []string) []string {
	return union(proxmox.Split(strings.ToLower(strings.Join(tags, ";"))))
}

func union[T int | string](lists ...[]T) []T {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
