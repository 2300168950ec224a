//nolint:unparam // the constraints in tool.go fix the methods' signatures
package tools

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"interlock/internal/config"
	"interlock/internal/plan"
)

var targetTools = []*tool{
	look[listTargets, targetList](Definition{
		Name: "list_targets", Title: "List clusters and SSH hosts",
		Description: "Start here: list the Proxmox clusters and SSH hosts you can reach. For a cluster's guests use list_guests. " +
			"Returns their names and tags, and what needs approval there.",
	}),
}

type listTargets struct {
	paging
	config *config.Config
}

func (a *listTargets) prepare(c *Catalog) error {
	a.config = c.config
	return nil
}

func (*listTargets) subject() plan.Target { return plan.Target{Kind: plan.KindCluster} }

type targetRow struct {
	Kind plan.Kind `json:"kind"`
	Name string    `json:"name"`
	Tags []string  `json:"tags,omitempty"`
	// Expect is what differs here from the list's own Expect.
	Expect string `json:"expect,omitzero"`

	User string `json:"user,omitzero"`
	Sudo bool   `json:"sudo,omitzero"`
	// Networks is where ssh_exec's address may lie.
	Networks []netip.Prefix `json:"networks,omitempty"`
	// Cluster with VMID or Node says which guest or node a host is.
	Cluster string `json:"cluster,omitzero"`
	VMID    int    `json:"vmid,omitzero"`
	Node    string `json:"node,omitzero"`
}

type targetList struct {
	list[targetRow]
	Expect string `json:"expect"`
}

func (a *listTargets) answer(context.Context) (targetList, error) {
	rows := make([]targetRow, 0, len(a.config.Proxmox)+len(a.config.SSH))
	for name, cluster := range a.config.Proxmox {
		rows = append(rows, targetRow{Kind: plan.KindCluster, Name: name, Tags: cluster.Tags, Expect: a.expectOfTags(cluster.Tags)})
	}
	for name, host := range a.config.SSH {
		rows = append(rows, targetRow{
			Kind: plan.KindHost, Name: name, Tags: host.Tags, Expect: a.expectOfHost(host),
			User: host.User, Sudo: host.Sudo, Networks: host.Networks, Cluster: host.Cluster, VMID: host.VMID, Node: host.Node,
		})
	}
	place := func(row targetRow) position { return position{name: string(row.Kind) + " " + row.Name} }
	return targetList{page(a.paging, rows, place, func(row targetRow) targetRow { return row }), a.expect()}, nil
}

// expect sums the policy up. It is a guide, and only dry_run asks the rules.
func (a *listTargets) expect() string {
	const (
		stock = "Reads, plain diagnostic commands, starts, snapshots and plain creates run at once. " +
			"Other changes and commands, backups, private files and consoles wait for a person. " +
			"The tag prod adds an approver; the tag protected rules out commands and destructive changes. "
		own   = "The operator's own rules apply. "
		check = "Pass dry_run to learn what a call needs."
	)
	switch policy := a.config.Policy; {
	case !policy.Stock:
		return own + check
	case policy.Dir != "":
		return stock + "The operator's own rules may alter this. " + check
	default:
		return stock + check
	}
}

func (a *listTargets) expectOfTags(tags []string) string {
	switch {
	case !a.config.Policy.Stock:
		return ""
	case slices.Contains(tags, "protected"):
		return "Commands and destructive changes are refused."
	case slices.Contains(tags, "prod"):
		return "Every change needs approval; a risky one needs two people."
	default:
		return ""
	}
}

func (a *listTargets) expectOfHost(host config.Host) string {
	expect := a.expectOfTags(host.Tags)
	if host.VMID != 0 || host.Node != "" {
		expect += " The tags of its guest or node count too."
	}
	if host.Shell == config.ShellOther {
		expect += " Its shell is not POSIX, so no command is proved harmless."
	}
	return strings.TrimSpace(expect)
}
