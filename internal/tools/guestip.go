package tools

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

const (
	// Proxmox takes three seconds to find that a guest agent is not running.
	addressTimeout = 5 * time.Second
	mostAddresses  = 16
)

// addressesOf asks a running guest for the addresses at which it might be reached.
func addressesOf(ctx context.Context, view *proxmox.View, guest proxmox.Ref, config proxmox.Config) ([]string, error) {
	ask := askContainer
	if guest.Type == plan.VM {
		if !config.On("agent") {
			return nil, fault.New(fault.GuestAgentDown, "The VM's agent setting is off.")
		}
		ask = askAgent
	}
	ctx, cancel := context.WithTimeout(ctx, addressTimeout)
	defer cancel()
	claimed, err := ask(ctx, view, guest)
	if err != nil && ctx.Err() != nil {
		return nil, fault.New(fault.Timeout, "The guest did not answer in time.")
	}
	// The guest chooses this text, so only what parses is passed on.
	var addresses []string
	for _, claim := range claimed {
		claim, _, _ = strings.Cut(claim, "/")
		ip, err := netip.ParseAddr(claim)
		if address := ip.WithZone("").String(); err == nil && ip.IsGlobalUnicast() && len(addresses) < mostAddresses && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

func askAgent(ctx context.Context, view *proxmox.View, guest proxmox.Ref) (claimed []string, err error) {
	reply, err := view.Get[struct {
		Interfaces []struct {
			Addresses []struct {
				IP string `json:"ip-address"`
			} `json:"ip-addresses"`
		} `json:"result"`
	}](ctx, guest.Path()+"/agent/network-get-interfaces", nil)
	for _, card := range reply.Interfaces {
		for _, address := range card.Addresses {
			claimed = append(claimed, address.IP)
		}
	}
	return claimed, err
}

func askContainer(ctx context.Context, view *proxmox.View, guest proxmox.Ref) (claimed []string, err error) {
	interfaces, err := view.Get[[]struct {
		IPv4 string `json:"inet"`
		IPv6 string `json:"inet6"`
	}](ctx, guest.Path()+"/interfaces", nil)
	for _, card := range interfaces {
		claimed = append(claimed, card.IPv4, card.IPv6)
	}
	return claimed, err
}
