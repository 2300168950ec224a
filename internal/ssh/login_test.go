package ssh_test

import (
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/ssh"
	"interlock/internal/testenv"
)

func certify(authority xssh.Signer, key xssh.PublicKey, kind uint32, principal, path string) {
	certificate := &xssh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: xssh.CertTimeInfinity}
	ok(certificate.SignCert(rand.Reader, authority))
	write(path, string(xssh.MarshalAuthorizedKey(certificate)))
}

func startAgent(t *testing.T, keyFile string) (socket string) {
	t.Helper()
	keys := agent.NewKeyring()
	ok(keys.Add(agent.AddedKey{PrivateKey: must(xssh.ParseRawPrivateKey([]byte(read(keyFile))))}))
	listener := must(net.Listen("unix", t.TempDir()+"/a"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn) }()
		}
	}()
	return listener.Addr().String()
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	locked, stranger, certificate := server.Dir+"/locked", server.Dir+"/stranger", server.Dir+"/cert"
	server.Authorize(t, "", testenv.WriteSSHKey(t, locked, "open sesame").PublicKey())
	authority := testenv.WriteSSHKey(t, server.Dir+"/ca", "")
	server.Authorize(t, "cert-authority", authority.PublicKey())
	certify(authority, testenv.WriteSSHKey(t, stranger, "").PublicKey(), xssh.UserCert, server.Host.User, certificate)
	with := func(credentials config.Host) config.Host {
		credentials.Address, credentials.User, credentials.KnownHostsFile = server.Host.Address, server.Host.User, server.Host.KnownHostsFile
		return credentials
	}
	for name, credentials := range map[string]config.Host{
		"passphrase":            {KeyFile: locked, Passphrase: "open sesame"},
		"certificate":           {KeyFile: stranger, CertificateFile: certificate},
		"agent":                 {AgentSocket: startAgent(t, server.Host.KeyFile)},
		"agent after a bad key": {KeyFile: stranger, AgentSocket: startAgent(t, server.Host.KeyFile)},
		"agent and certificate": {AgentSocket: startAgent(t, stranger), CertificateFile: certificate},
	} {
		t.Run(name, func(t *testing.T) { wantWorking(t, one(t, with(credentials))) })
	}
	wantFault(t, one(t, with(config.Host{KeyFile: stranger})).Check(t.Context(), "web"), fault.BackendAuth, "refused the login")
	wantFault(t, one(t, with(config.Host{AgentSocket: server.Dir + "/gone"})).Check(t.Context(), "web"), fault.BackendAuth, "ssh-agent")

	for want, host := range map[string]config.Host{
		"give key_file":          {},
		"give its passphrase":    {KeyFile: locked},
		"does not open":          {KeyFile: locked, Passphrase: "hunter2"},
		"is not a private key":   {KeyFile: certificate},
		"no such file":           {KeyFile: server.Dir + "/gone"},
		"not an OpenSSH cert":    {KeyFile: stranger, CertificateFile: stranger},
		"does not certify":       {KeyFile: server.Host.KeyFile, CertificateFile: certificate},
		"reached through itself": {KeyFile: stranger, Jump: "web"},
		"there is no host":       {KeyFile: stranger, Jump: "bastion"},
		"needs a POSIX shell":    {KeyFile: stranger, Sudo: true, Shell: config.ShellOther},
	} {
		_, err := ssh.New(map[string]config.Host{"web": with(host)})
		if err == nil || !strings.HasPrefix(err.Error(), "ssh.web: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// OpenSSH checks passwords against the machine's accounts, so this server is the library's.
func TestPassword(t *testing.T) {
	t.Parallel()
	judge := func(password string) (*xssh.Permissions, error) {
		if password != "hunter2" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}
	for _, settings := range []*xssh.ServerConfig{
		{PasswordCallback: func(_ xssh.ConnMetadata, password []byte) (*xssh.Permissions, error) { return judge(string(password)) }},
		{KeyboardInteractiveCallback: func(_ xssh.ConnMetadata, ask xssh.KeyboardInteractiveChallenge) (*xssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password:"}, []bool{false})
			return judge(strings.Join(answers, ""))
		}},
	} {
		dir, listener := t.TempDir(), must(net.Listen("tcp", "127.0.0.1:0"))
		t.Cleanup(func() { listener.Close() })
		key := testenv.WriteSSHKey(t, dir+"/host", "")
		settings.AddHostKey(key)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				if _, channels, _, err := xssh.NewServerConn(conn, settings); err == nil {
					_, _, _ = (<-channels).Accept()
				}
			}
		}()
		host := config.Host{Address: listener.Addr().String(), User: "deploy", Password: "hunter2", KnownHostsFile: dir + "/known"}
		trust(host, "", key.PublicKey())
		if err := one(t, host).Check(t.Context(), "web"); err != nil {
			t.Error(err)
		}
		host.Password = "hunter3"
		wantFault(t, one(t, host).Check(t.Context(), "web"), fault.BackendAuth, "deploy")
	}
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	server := testenv.StartSSHD(t)
	host, other := server.Host, testenv.WriteSSHKey(t, server.Dir+"/other", "").PublicKey()
	hosts := one(t, host)

	write(host.KnownHostsFile, "")
	wantFault(t, hosts.Check(t.Context(), "web"), fault.HostKeyUnknown, "ssh-keyscan -p")
	trust(host, "", other)
	wantFault(t, hosts.Check(t.Context(), "web"), fault.HostKeyUnknown, xssh.FingerprintSHA256(server.HostKey))
	line := knownhosts.Line([]string{host.Address}, server.HostKey) + "\n"
	write(host.KnownHostsFile, line+"@revoked "+line)
	wantFault(t, hosts.Check(t.Context(), "web"), fault.HostKeyUnknown, "no key")
	if server.Logins() != 0 {
		t.Fatal("logged in to a host that is not trusted")
	}

	// Either of the server's keys will do, under a hashed name too, and with no restart.
	write(host.KnownHostsFile, knownhosts.HashHostname(knownhosts.Normalize(host.Address))+" "+string(xssh.MarshalAuthorizedKey(server.HostKey)))
	wantWorking(t, hosts)
	trust(host, "", must(xssh.ParsePrivateKey([]byte(read(server.Dir+"/host_ecdsa")))).PublicKey())
	wantWorking(t, hosts)

	// An open connection does not outlive the trust in it.
	trust(host, "", other)
	wantFault(t, hosts.Check(t.Context(), "web"), fault.HostKeyUnknown, "presented")
}

func TestHostCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	authority, key := testenv.WriteSSHKey(t, dir+"/ca", ""), testenv.WriteSSHKey(t, dir+"/host", "")
	for principal, valid := range map[string]bool{"127.0.0.1": true, "elsewhere": false} {
		certify(authority, key.PublicKey(), xssh.HostCert, principal, dir+"/"+principal)
		host := testenv.StartSSHD(t, "HostKey "+dir+"/host", "HostCertificate "+dir+"/"+principal).Host
		trust(host, "@cert-authority ", authority.PublicKey())
		if valid {
			wantWorking(t, one(t, host))
		} else {
			wantFault(t, one(t, host).Check(t.Context(), "web"), fault.HostKeyUnknown, "principal")
		}
	}
}

func TestJump(t *testing.T) {
	t.Parallel()
	outer, inner, server := testenv.StartSSHD(t), testenv.StartSSHD(t), testenv.StartSSHD(t)
	wire := newWire(t, outer)
	inner.Host.Jump, server.Host.Jump = "outer", "inner"
	hosts := open(t, map[string]config.Host{"outer": wire.host, "inner": inner.Host, "web": server.Host})
	if via := must(hosts.Route(t.Context(), "web", "")).Via; !slices.Equal(via, []string{"outer", "inner"}) {
		t.Errorf("via %q", via)
	}
	wantWorking(t, hosts)
	wire.cut()
	wantWorking(t, hosts)
	if outer.Logins() != 2 || inner.Logins() != 2 {
		t.Errorf("the jump hosts saw %d and %d logins, want 2 each", outer.Logins(), inner.Logins())
	}

	closed := testenv.StartSSHD(t, "AllowTcpForwarding no").Host
	_, err := run(t, open(t, map[string]config.Host{"inner": closed, "web": server.Host}), "true")
	wantFault(t, err, fault.Unreachable, "prohibited")
	trust(closed, "", server.HostKey)
	_, err = run(t, open(t, map[string]config.Host{"inner": closed, "web": server.Host}), "true")
	wantFault(t, err, fault.HostKeyUnknown, "SSH host inner")
}

func TestAddressOverride(t *testing.T) {
	t.Parallel()
	usual, fresh := testenv.StartSSHD(t), testenv.StartSSHD(t)
	host := usual.Host
	host.KeyFile, host.Networks = fresh.Host.KeyFile, []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	hosts := open(t, map[string]config.Host{"web": host, "db": fresh.Host})

	route := must(hosts.Route(t.Context(), "web", fresh.Host.Address))
	if route.HostKey != xssh.FingerprintSHA256(fresh.HostKey) || fresh.Logins() != 0 {
		t.Fatalf("route %+v, after %d logins", route, fresh.Logins())
	}
	if aliases := hosts.Aliases(route); !slices.Equal(aliases, []string{"db"}) {
		t.Errorf("aliases %q", aliases)
	}
	command := ssh.Command{Line: "echo $HOME", Timeout: 1 << 40}
	if got := must(hosts.Run(t.Context(), route, command)).Stdout; got != fresh.Dir+"\n" {
		t.Errorf("ran in %s", got)
	}
	route.HostKey = xssh.FingerprintSHA256(usual.HostKey)
	_, err := hosts.Run(t.Context(), route, command)
	wantFault(t, err, fault.HostKeyUnknown, "presented")

	// A bare IP takes the host's port, which makes this the host's own address.
	if own := must(hosts.Route(t.Context(), "web", "::ffff:127.0.0.1")); own.Address != host.Address {
		t.Errorf("address %s", own.Address)
	}
	for address, want := range map[string]string{
		"127.0.0.2": "outside", "::1": "outside", "localhost": "IP address", "127.0.0.1:0": "IP address", "127.1": "IP address", "::1%lo": "IP address",
	} {
		_, err := hosts.Route(t.Context(), "web", address)
		wantFault(t, err, fault.InvalidArgument, want)
	}
	_, err = hosts.Route(t.Context(), "db", "127.0.0.1")
	wantFault(t, err, fault.InvalidArgument, "lists no networks")
}
