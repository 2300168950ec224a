package inspect

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// parallelReads is modest, because a node has three API workers.
const parallelReads = 6

// survey is one look at a cluster, as the earlier steps of a plan will leave it.
type survey struct {
	view      *proxmox.View
	inventory *proxmox.Inventory
	// earlier holds the earlier steps that change this cluster through its API.
	earlier  []plan.Step
	reserved []plan.GuestID
	// afresh is set if guests are read from their nodes, not from the inventory.
	afresh bool
}

func newSurvey(ctx context.Context, view *proxmox.View, scope plan.Scope, afresh bool) (*survey, error) {
	s := &survey{view: view, reserved: scope.Reserved, afresh: afresh}
	for _, step := range scope.Earlier {
		if step.API != nil && step.API.Cluster == view.Name() && step.Risk != plan.Read {
			s.earlier = append(s.earlier, step)
		}
	}
	var since time.Time
	if afresh {
		since = cmp.Or(scope.Since, time.Now())
	}
	var err error
	s.inventory, err = view.InventorySince(ctx, since)
	return s, err
}

// LookUp reads a guest afresh, and applies the scope's earlier steps to it.
func LookUp(ctx context.Context, view *proxmox.View, vmid int, scope plan.Scope) (*Guest, error) {
	s, err := newSurvey(ctx, view, scope, true)
	if err != nil {
		return nil, err
	}
	return s.guest(ctx, vmid)
}

// Locate says where a guest will be after the scope's earlier steps. It uses
// the inventory alone, which is enough to build a request.
func Locate(ctx context.Context, view *proxmox.View, vmid int, scope plan.Scope) (proxmox.Ref, error) {
	// A change must find a guest that someone else has only just made or moved.
	if _, err := view.InventorySince(ctx, scope.Since); err != nil {
		return proxmox.Ref{}, err
	}
	s, err := newSurvey(ctx, view, scope, false)
	if err != nil {
		return proxmox.Ref{}, err
	}
	guest, err := s.guest(ctx, vmid)
	if err != nil {
		return proxmox.Ref{}, err
	}
	return guest.Ref(), nil
}

// NodeTarget returns a node as policy judges it.
func NodeTarget(ctx context.Context, view *proxmox.View, node string, scope plan.Scope) (plan.Target, error) {
	s, err := newSurvey(ctx, view, scope, true)
	if err != nil {
		return plan.Target{}, err
	}
	return s.nodeTarget(ctx, node)
}

// FreeVMID returns a VMID that no guest has, no open request has reserved and
// no earlier step takes.
func FreeVMID(ctx context.Context, view *proxmox.View, scope plan.Scope) (int, error) {
	s, err := newSurvey(ctx, view, scope, false)
	if err != nil {
		return 0, err
	}
	lowest, err := view.Get[int](ctx, "/cluster/nextid", nil) // it heeds the datacenter's lower bound
	if err != nil {
		return 0, err
	}
	for vmid := lowest; ; vmid++ {
		if s.inventory.Has(vmid) || s.isReserved(vmid) || s.touches(vmid) {
			continue
		}
		if err := s.checkUnused(ctx, vmid); !fault.Is(err, fault.Conflict) {
			return vmid, err
		}
	}
}

func (s *survey) isReserved(vmid int) bool {
	return slices.Contains(s.reserved, plan.GuestID{Cluster: s.view.Name(), VMID: vmid})
}

// checkUnused also finds the guests that the token cannot see.
func (s *survey) checkUnused(ctx context.Context, vmid int) error {
	_, err := s.view.Get[int](ctx, "/cluster/nextid", url.Values{"vmid": {strconv.Itoa(vmid)}})
	if fault.Is(err, fault.InvalidArgument) && strings.Contains(err.Error(), "already exists") {
		return vmidInUse(vmid, "another guest")
	}
	return err
}

func vmidInUse(vmid int, by string) error {
	return fault.New(fault.Conflict, "VMID %d is taken by %s.", vmid, by).Fix("Choose another VMID, or leave it out to get a free one.")
}

// current returns a guest as it is now.
func (s *survey) current(ctx context.Context, vmid int) (*Guest, error) {
	row, err := s.inventory.Guest(vmid)
	if err != nil {
		return nil, err
	}
	g := &Guest{
		Kind: plan.KindGuest, Cluster: s.view.Name(), Node: row.Node, VMID: vmid, Type: row.Ref().Type,
		Pool: row.Pool, Status: row.Status, HA: isManaged(row.HAState), home: row.Ref(),
	}
	if !s.afresh {
		g.Config = proxmox.Config{nameKey(g.Type): row.Name, "tags": strings.Join(row.Tags, ";")}
		g.derive(s.view)
		return g, nil
	}
	var status proxmox.GuestStatus
	var reads errgroup.Group
	reads.Go(func() (err error) {
		if g.Config, err = s.view.GuestConfig(ctx, g.home); err == nil {
			g.lineage, err = s.view.Lineage(ctx, g.home, g.Config)
		}
		return err
	})
	reads.Go(func() (err error) {
		status, err = s.view.GuestStatus(ctx, g.home)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	if len(g.Config) == 0 || status.Status == "" {
		return nil, fault.New(fault.BackendError, "Proxmox gave no configuration or no status for %s.", g.Target)
	}
	g.Identity, g.Status, g.HA = g.lineage.Identity, status.Status, status.HA.Managed
	g.uptime = time.Duration(status.Uptime) * time.Second
	g.derive(s.view)
	return g, nil
}

func isManaged(haState string) bool { return haState != "" && haState != "ignored" }

func nameKey(t plan.GuestType) string {
	if t == plan.Container {
		return "hostname"
	}
	return "name"
}

// guests looks several guests up, and keeps their order.
func (s *survey) guests(ctx context.Context, vmids []int) ([]*Guest, error) {
	guests := make([]*Guest, len(vmids))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, vmid := range vmids {
		reads.Go(func() (err error) {
			guests[i], err = s.guest(ctx, vmid)
			return err
		})
	}
	return guests, reads.Wait()
}

// find returns the guests that will exist and match, going by the inventory.
func (s *survey) find(ctx context.Context, match func(vmid int, node, pool string) bool) ([]int, error) {
	var found []int
	touched := s.touched()
	for _, row := range s.inventory.Guests {
		if _, changes := slices.BinarySearch(touched, row.VMID); !changes && match(row.VMID, row.Node, row.Pool) {
			found = append(found, row.VMID)
		}
	}
	for _, vmid := range touched {
		switch guest, err := s.glance().guest(ctx, vmid); {
		case fault.Is(err, fault.GuestNotFound):
		case err != nil:
			return nil, err
		case match(vmid, guest.Node, guest.Pool):
			found = append(found, vmid)
		}
	}
	return union(found), nil
}

// glance returns the same survey, going by the inventory.
func (s *survey) glance() *survey {
	glance := *s
	glance.afresh = false
	return &glance
}

func (s *survey) nodeTarget(ctx context.Context, name string) (plan.Target, error) {
	node, err := s.inventory.Node(name)
	if err != nil {
		return plan.Target{}, err
	}
	target := plan.Target{Kind: plan.KindNode, Cluster: s.view.Name(), Node: name, Status: node.Status, Tags: s.view.Tags()}
	if len(s.earlier) == 0 {
		target.GuestTags = s.inventory.GuestTags(name)
		return target, nil
	}
	vmids, err := s.find(ctx, func(_ int, node, _ string) bool { return node == name })
	if err != nil {
		return plan.Target{}, err
	}
	guests, err := s.glance().guests(ctx, vmids)
	if err != nil {
		return plan.Target{}, err
	}
	for _, guest := range guests {
		target.GuestTags = append(target.GuestTags, guest.Config.Tags()...)
	}
	target.GuestTags = union(target.GuestTags)
	return target, nil
}

func clusterTarget(view *proxmox.View) plan.Target {
	return plan.Target{Kind: plan.KindCluster, Cluster: view.Name(), Tags: view.Tags()}
}

func storageTarget(view *proxmox.View, node, id string) plan.Target {
	return plan.Target{Kind: plan.KindStorage, Cluster: view.Name(), Node: node, Name: id, Tags: view.Tags()}
}
