package inspect

import (
	"context"
	"strings"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

// machine is a place that has been looked up.
type machine struct {
	place plan.Place
	route plan.Route
	// targets has the machine itself first.
	targets               []plan.Target
	preconditions, impact []plan.Fact
	// foreign is set where there may be no POSIX shell.
	foreign bool
	// planned is set if an earlier step creates the machine.
	planned bool
}

func (m *machine) String() string {
	switch {
	case m.place.Address != "":
		return "on " + m.route.SSH.Address + " as " + m.targets[0].String()
	case m.place.Host != "":
		return "on " + m.targets[0].String()
	default:
		return "in " + m.targets[0].String()
	}
}

func (m *machine) step(summary string, action plan.Action, risk plan.Risk, op plan.Operation) plan.Step {
	return plan.Step{
		Summary: summary + " " + m.String(), Action: action, Risk: risk, Targets: m.targets,
		Operation: op, Preconditions: m.preconditions, Impact: m.impact,
	}
}

func (i *Inspector) machine(ctx context.Context, place plan.Place, scope plan.Scope) (*machine, error) {
	switch {
	case place.Host != "" && place.VMID == 0:
		return i.hostMachine(ctx, place, scope)
	case place.Host == "" && place.Address == "" && place.VMID != 0:
		return i.guestMachine(ctx, place, scope)
	default:
		return nil, fault.New(fault.InvalidArgument, "Give either host, with or without address, or vmid.")
	}
}

func (i *Inspector) hostMachine(ctx context.Context, place plan.Place, scope plan.Scope) (*machine, error) {
	m := &machine{place: place}
	if err := i.routeOverSSH(ctx, m, place.Host); err != nil {
		return nil, err
	}
	names := []string{place.Host}
	if place.Address != "" {
		m.place.Address = m.route.SSH.Address
		m.impact = append(m.impact, plan.Fact{
			Name:  "Unverified host key",
			Value: m.route.SSH.HostKey + " is what " + m.place.Address + " presented. Compare it with the machine's own.",
		})
		// Another host's tags must hold however that host is reached.
		names = append(names, i.hosts.Aliases(*m.route.SSH)...)
	}
	for _, name := range names {
		if err := i.addHost(ctx, m, name, scope); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// addHost makes a host a target, with the facts of the guest or node that it names.
func (i *Inspector) addHost(ctx context.Context, m *machine, name string, scope plan.Scope) error {
	host, err := i.hosts.Config(name)
	if err != nil {
		return err
	}
	var target plan.Target
	if host.VMID != 0 || host.Node != "" {
		view, err := i.views.View(host.Cluster)
		if err != nil {
			return err
		}
		if host.VMID == 0 {
			if target, err = NodeTarget(ctx, view, host.Node, scope); err != nil {
				return err
			}
		} else {
			guest, err := LookUp(ctx, view, host.VMID, scope)
			if err != nil {
				return err
			}
			if target = guest.Target; name == m.place.Host {
				m.bind(guest)
			}
		}
	}
	target.Kind, target.Host = plan.KindHost, name
	target.Tags = union(target.Tags, host.Tags)
	m.targets = append(m.targets, target)
	return nil
}

func (i *Inspector) guestMachine(ctx context.Context, place plan.Place, scope plan.Scope) (*machine, error) {
	view, err := i.views.View(place.Cluster)
	if err != nil {
		return nil, err
	}
	guest, err := LookUp(ctx, view, place.VMID, scope)
	if err != nil {
		return nil, err
	}
	if guest.is(proxmox.Stopped) {
		return nil, fault.New(fault.Conflict, "%s is not running.", guest.Target).Fix("Call start_guest first.")
	}
	m := &machine{place: plan.Place{Cluster: view.Name(), VMID: place.VMID}, targets: []plan.Target{guest.Target}}
	m.bind(guest)
	if guest.Type == plan.VM {
		if !guest.Planned && !guest.Config.On("agent") {
			return nil, fault.New(fault.GuestAgentDown, "%s has no QEMU guest agent configured.", guest.Target).
				Fix("Set its agent option to 1, install qemu-guest-agent and restart the VM, or use ssh_exec.")
		}
		m.route.GuestAgent = string(guest.Ref().Agent())
		m.foreign = strings.HasPrefix(guest.Config["ostype"], "w") // wxp, w2k8, win11 and the like
		return m, nil
	}
	host, ok := i.hosts.OfNode(view.Name(), guest.Node)
	if !ok {
		return nil, fault.New(fault.Unsupported, "Proxmox has no API for the inside of %s, and its node %s is not an SSH host.", guest.Target, guest.Node).
			Fix("The operator must add an [ssh.NAME] with cluster = %q and node = %q.", view.Name(), guest.Node)
	}
	return m, i.routeOverSSH(ctx, m, host)
}

func (m *machine) bind(guest *Guest) {
	m.planned = guest.Planned
	m.preconditions = append(m.preconditions, guest.Preconditions()...)
	m.impact = append(m.impact, guest.Impact()...)
}

func (i *Inspector) routeOverSSH(ctx context.Context, m *machine, name string) error {
	host, err := i.hosts.Config(name)
	if err != nil {
		return err
	}
	route, err := i.hosts.Route(ctx, name, m.place.Address)
	if err != nil {
		return err
	}
	m.route.SSH, m.foreign = &route, host.Shell == config.ShellOther
	m.preconditions = append(m.preconditions,
		plan.Fact{Name: "SSH address", Value: route.Address},
		plan.Fact{Name: "SSH user", Value: route.User},
		plan.Fact{Name: "SSH host key", Value: route.HostKey},
	)
	return nil
}
