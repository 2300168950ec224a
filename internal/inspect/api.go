package inspect

import (
	"cmp"
	"context"
	"slices"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// apiCheck is the inspection of one Proxmox request.
type apiCheck struct {
	*survey
	call  *pveapi.Call
	class pveapi.Class
	step  plan.Step
	// touches holds the existing guests that are targets, in the targets' order.
	// Among them, subject is the one that the request acts on, if there is just one.
	touches []*Guest
	subject *Guest
	created *Guest
	// undo overrides the action's usual answer to whether it can be undone.
	undo string
}

func (i *Inspector) api(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	view, err := i.views.View(op.API.Cluster)
	if err != nil {
		return plan.Step{}, err
	}
	version, err := view.Version(ctx)
	if err != nil {
		return plan.Step{}, err
	}
	call, err := pveapi.Resolve(op, version.Major)
	if err != nil {
		return plan.Step{}, err
	}
	class := call.Class()
	if inside, err := translate(view.Name(), call, class); err != nil {
		return plan.Step{}, err
	} else if inside != nil {
		return i.Inspect(ctx, *inside, scope)
	}

	c := &apiCheck{call: call, class: class, step: plan.Step{Action: class.Action, Risk: class.Risk, Operation: call.Operation()}}
	c.step.API.Cluster = view.Name()
	if c.survey, err = newSurvey(ctx, view, scope, class.Risk != plan.Read); err != nil {
		return plan.Step{}, err
	}
	stages := []func(context.Context) error{c.checkNodes, c.findTargets}
	if class.Risk != plan.Read {
		stages = append(stages, c.checkStorages, c.checkVolumes, c.checkSubject, c.claim, c.assess)
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return plan.Step{}, err
		}
	}
	if len(c.step.Targets) == 0 {
		c.step.Targets = []plan.Target{clusterTarget(view)}
	}
	c.step.Summary = c.summary()
	return c.step, nil
}

func (c *apiCheck) bind(name, value string) {
	c.step.Preconditions = append(c.step.Preconditions, plan.Fact{Name: name, Value: value})
}

func (c *apiCheck) note(name, value string) {
	c.step.Impact = append(c.step.Impact, plan.Fact{Name: name, Value: value})
}

// checkNodes also keeps Proxmox from taking an unknown node for a host name.
func (c *apiCheck) checkNodes(context.Context) error {
	for _, name := range []string{c.class.Node, c.class.ToNode} {
		if name == "" {
			continue
		}
		node, err := c.inventory.Node(name)
		if err != nil {
			return err
		}
		needed := c.class.Action != plan.NodeStart && c.class.Action != plan.ClusterConfig && !c.follows(plan.NodeStart)
		if node.Status == proxmox.Offline && needed {
			return fault.New(fault.Unreachable, "Node %s is offline.", name)
		}
	}
	return nil
}

func (c *apiCheck) findTargets(ctx context.Context) error {
	if err := c.findGuests(ctx); err != nil {
		return err
	}
	switch kind := c.class.Kind; {
	case kind == plan.KindStorage:
		if err := c.checkStorage(c.class.Node, c.class.Storage); err != nil {
			return err
		}
		c.step.Targets = []plan.Target{storageTarget(c.view, c.class.Node, c.class.Storage)}
	case kind == plan.KindGuest && (len(c.touches) > 0 || c.class.NewVMID != 0):
	case c.class.Node != "":
		node, err := c.nodeTarget(ctx, c.class.Node)
		if err != nil {
			return err
		}
		c.step.Targets = []plan.Target{node}
	default:
		c.step.Targets = []plan.Target{clusterTarget(c.view)}
	}
	for _, guest := range c.touches {
		c.step.Targets = append(c.step.Targets, guest.Target)
		// A guest that may have stopped by then may no longer be a target.
		if c.afresh && (c.class.Every != pveapi.RunningOnNode || guest.is(proxmox.Running)) {
			c.step.Preconditions = append(c.step.Preconditions, guest.Preconditions()...)
		}
	}
	return nil
}

// findGuests looks up every guest that the request touches, however it is named.
func (c *apiCheck) findGuests(ctx context.Context) error {
	class := c.class
	named := class.Guests
	if class.VMID != 0 {
		named = append([]int{class.VMID}, named...)
	}
	implied, err := c.impliedGuests(ctx)
	if err != nil {
		return err
	}
	var vmids []int
	seen := map[int]bool{}
	for _, vmid := range slices.Concat(named, implied) {
		if !seen[vmid] {
			seen[vmid], vmids = true, append(vmids, vmid)
		}
	}
	if c.touches, err = c.guests(ctx, vmids); err != nil {
		return err
	}
	if class.Every == pveapi.RunningOnNode {
		c.touches = slices.DeleteFunc(c.touches, func(g *Guest) bool { return g.is(proxmox.Stopped) && !slices.Contains(named, g.VMID) })
	}
	for _, guest := range c.touches {
		isNamed := slices.Contains(named, guest.VMID)
		if guest.VMID == class.VMID || class.Overwrites && guest.VMID == class.NewVMID ||
			class.Action == plan.BackupCreate && isNamed && len(named) == 1 {
			c.subject = guest
		}
		// Asked to back up another node's guest, Proxmox answers OK and does nothing.
		if guest == c.subject || class.Action == plan.BackupCreate && isNamed {
			if err := c.checkAddress(guest); err != nil {
				return err
			}
		}
	}
	return nil
}

// impliedGuests returns the members of the pools and sets that the request
// names, and the guests that it mentions and that exist.
func (c *apiCheck) impliedGuests(ctx context.Context) ([]int, error) {
	class := c.class
	stored, err := c.storedSelection(ctx)
	if err != nil {
		return nil, err
	}
	if len(class.Pools) > 0 || stored.Pool != "" {
		if err := c.inventory.CheckPools(); err != nil {
			return nil, err
		}
	} else if len(class.Mentioned) == 0 && class.Every == pveapi.NoMore && class.Stored == pveapi.NothingStored {
		return nil, nil
	}
	return c.find(ctx, func(vmid int, node, pool string) bool {
		inSet := class.Every == pveapi.AllInCluster || class.Every != pveapi.NoMore && node == class.Node
		return inSet && !slices.Contains(class.Except, vmid) ||
			slices.Contains(class.Mentioned, vmid) || class.HasPool(pool) || stored.has(vmid, node, pool)
	})
}

// checkAddress refuses a request that has a guest's node or type wrong.
func (c *apiCheck) checkAddress(g *Guest) error {
	if cmp.Or(c.class.Node, g.Node) == g.Node && cmp.Or(c.class.Type, g.Type) == g.Type {
		return nil
	}
	return conflict("Guest %d is a %s on node %s, which is not where this request is addressed.", g.VMID, g.Type.Noun(), g.Node).
		Fix("The guest's path is now %s. Call again if that is the guest you mean.", g.Ref().Path())
}

func conflict(format string, args ...any) *fault.Error {
	return fault.New(fault.Conflict, format, args...)
}
