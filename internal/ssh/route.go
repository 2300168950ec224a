package ssh

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// Route says how a host is reached, and sends nothing. If address overrides
// the host's own, the machine there is asked for its key and told no credential.
func (h *Hosts) Route(ctx context.Context, name, address string) (plan.SSHRoute, error) {
	host, err := h.find(name)
	if err != nil {
		return plan.SSHRoute{}, err
	}
	var to endpoint
	if address == "" {
		to, err = host.endpoint()
	} else {
		to, err = host.override(ctx, address)
	}
	if err != nil {
		return plan.SSHRoute{}, err
	}
	return plan.SSHRoute{Host: name, Address: to.address, User: host.User, HostKey: to.hostKey, Via: host.via, Sudo: host.Sudo}, nil
}

// Aliases lists the other hosts that a route's address or key belongs to.
func (h *Hosts) Aliases(route plan.SSHRoute) []string {
	return slices.DeleteFunc(h.Names(), func(name string) bool {
		other := h.hosts[name]
		trust, err := other.known.current()
		same := other.Address == route.Address || err == nil && slices.Contains(trust.fingerprints, route.HostKey)
		return name == route.Host || !same
	})
}

// endpoint is a machine to connect to. Connections are shared only within one.
type endpoint struct{ address, hostKey string }

// endpoint is the host at its own address, with the keys that are known for it.
func (h *host) endpoint() (endpoint, error) {
	trust, err := h.trust()
	if err != nil {
		return endpoint{}, err
	}
	if len(trust.fingerprints) == 0 {
		name, port, _ := net.SplitHostPort(h.Address)
		return endpoint{}, fault.New(fault.HostKeyUnknown, "The known_hosts_file of SSH host %s has no key for %s.", h.name, h.Address).
			Fix("The operator must run `ssh-keyscan -p %s %s`, verify the key on the host itself, and add it to known_hosts_file.", port, name)
	}
	return endpoint{h.Address, strings.Join(trust.fingerprints, " ")}, nil
}

func (h *host) trust() (*trust, error) {
	trust, err := h.known.current()
	if err != nil {
		return nil, fault.New(fault.HostKeyUnknown, "The known_hosts_file of SSH host %s cannot be read: %v.", h.name, err)
	}
	return trust, nil
}

// override is the machine at another address, with the key that it presents.
func (h *host) override(ctx context.Context, address string) (endpoint, error) {
	address, err := h.permit(address)
	if err != nil {
		return endpoint{}, err
	}
	if address == h.Address {
		return h.endpoint()
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	to := endpoint{address: address}
	_, err = h.handshake(ctx, address, ssh.ClientConfig{
		HostKeyAlgorithms: plainAlgorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			to.hostKey = ssh.FingerprintSHA256(key)
			return errKeySeen
		},
	})
	if !errors.Is(err, errKeySeen) {
		return endpoint{}, err
	}
	return to, nil
}

// errKeySeen ends a handshake before the login.
var errKeySeen = fault.New(fault.Internal, "The handshake was ended once the host had shown its key.")

// permit returns address as ip:port, if it lies in the host's networks. A name
// is refused, since it could resolve elsewhere once it has been checked.
func (h *host) permit(address string) (string, error) {
	if len(h.Networks) == 0 {
		return "", fault.New(fault.InvalidArgument, "address cannot be used with SSH host %s, which lists no networks.", h.name)
	}
	withPort := address
	if ip, err := netip.ParseAddr(address); err == nil {
		_, port, _ := net.SplitHostPort(h.Address)
		withPort = net.JoinHostPort(ip.String(), port)
	}
	parsed, err := netip.ParseAddrPort(withPort)
	if err != nil || parsed.Port() == 0 || parsed.Addr().Zone() != "" {
		return "", fault.New(fault.InvalidArgument, "address must be an IP address, with or without a port; %q is not.", address)
	}
	ip := parsed.Addr().Unmap()
	if ip.IsUnspecified() || !slices.ContainsFunc(h.Networks, func(network netip.Prefix) bool { return network.Contains(ip) }) {
		return "", fault.New(fault.InvalidArgument, "address %s is outside the networks of SSH host %s, which are %v.", ip, h.name, h.Networks)
	}
	return netip.AddrPortFrom(ip, parsed.Port()).String(), nil
}

// hostKeyCheck accepts only a key that the endpoint names.
func (h *host) hostKeyCheck(to endpoint) (ssh.HostKeyCallback, []string, error) {
	trust, err := h.trust()
	if err != nil {
		return nil, nil, err
	}
	own, algorithms := to.address == h.Address, plainAlgorithms
	if own {
		algorithms = trust.algorithms
	}
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		vouching := key
		if certificate, ok := key.(*ssh.Certificate); ok {
			vouching = certificate.SignatureKey
		}
		presented := ssh.FingerprintSHA256(vouching)
		var refusal error
		if own || trust.revoked(to.address, key) {
			refusal = trust.verify(to.address, key)
		}
		switch {
		case !slices.Contains(strings.Fields(to.hostKey), presented):
			return fault.New(fault.HostKeyUnknown, "SSH host %s at %s presented the key %s, not %s. It was reinstalled, or another machine is answering.",
				h.name, to.address, presented, to.hostKey)
		case refusal != nil:
			return fault.New(fault.HostKeyUnknown, "The key of SSH host %s at %s is refused: %v.", h.name, to.address, refusal)
		}
		return nil
	}, algorithms, nil
}
