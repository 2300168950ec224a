package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"interlock/internal/config"
	"interlock/internal/daemon"
	"interlock/internal/identity"
	"interlock/internal/listener"
	"interlock/internal/shell"
	"interlock/policy"
)

func examineConfig(path string, cfg *config.Config) []Finding {
	const about subject = "config"
	found := []Finding{about.ok("%s is valid (agents: %d, people: %d)", path, len(cfg.Agents), len(cfg.People))}
	if len(cfg.Agents) == 0 {
		found = append(found, about.warn("there is no agent", "Add an [agents.NAME] table, with a hash from `interlock token`."))
	}
	if len(cfg.Proxmox)+len(cfg.SSH) == 0 {
		found = append(found, about.warn("there is no cluster and no SSH host", "Add a [proxmox.NAME] or an [ssh.NAME] table."))
	}
	if len(cfg.People) == 0 {
		found = append(found, about.warn("there is no person, so calls that need one's approval are denied",
			fmt.Sprintf("Add a [people.NAME] table in the group %q, with a hash from `interlock token --person`.", identity.AdminGroup)))
	} else if !cfg.Fills(identity.AdminGroup) {
		found = append(found, about.warn("nobody could lift a freeze or take a backup", fmt.Sprintf("Add %q to a person's groups.", identity.AdminGroup)))
	}
	secret := append(config.SecretFiles(path), path, cfg.DataDir, cfg.KeyFile, cfg.TLS.KeyFile)
	for _, host := range cfg.SSH {
		secret = append(secret, host.KeyFile)
	}
	slices.Sort(secret)
	return append(found, exposed(slices.Compact(secret), cfg.Policy.Dir)...)
}

// exposed finds what any user of this machine, and so perhaps an agent, may read or change.
func exposed(secret []string, rules string) (found []Finding) {
	const about subject = "file modes"
	if runtime.GOOS == "windows" {
		return nil // its modes say nothing of who may read
	}
	for _, path := range append(secret, rules) {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.Mode()&0o002 != 0:
			found = append(found, about.fail(fmt.Errorf("every user may change %s", path), shell.Quote([]string{"chmod", "o=", path})))
		case info.Mode()&0o004 != 0 && path != rules:
			found = append(found, about.warn("every user may read "+path, shell.Quote([]string{"chmod", "o=", path})))
		}
	}
	return found
}

func examinePolicy(cfg *config.Config) []Finding {
	const about subject = "policy"
	rules, err := policy.Load(daemon.PolicyOptions(cfg))
	if err != nil {
		return []Finding{about.fail(err, "Correct the rules. Until then the daemon does not start, and a running one keeps its last good policy.")}
	}
	found := []Finding{about.ok("revision %s compiles", rules.Revision())}
	if len(rules.Sources().Files) == 0 {
		found = append(found, about.warn("it has no rules, so every call is denied", "Remove policy.stock = false, or put Rego files in policy.dir."))
	}
	for _, group := range rules.Groups() {
		if !cfg.Fills(group) {
			found = append(found, about.warn(fmt.Sprintf("it asks for the group %q, and nobody is in it", group), "Add that group to a person, or correct the rule."))
		}
	}
	return found
}

func examineStore(cfg *config.Config) []Finding {
	const about subject = "store"
	fix := "Run doctor as the daemon's user, who must own data_dir and key_file. A store needs the key that it was made with; a damaged one, a backup."
	if cfg.DatabaseURL != "" {
		fix = "Check database_url, that its user may create tables, and that key_file is the same on all replicas."
	} else if err := writable(cfg.DataDir); err != nil {
		return []Finding{about.fail(fmt.Errorf("data_dir %s cannot be written: %w", cfg.DataDir, err),
			"Make it a folder that the daemon's user owns, on a disk with room, and run doctor as that user.")}
	}
	standing, err := daemon.CheckStore(cfg)
	if err != nil {
		return []Finding{about.fail(err, fix)}
	}
	return []Finding{about.ok("%s", standing)}
}

// writable tries a folder, or the one in which it would be made.
func writable(dir string) error {
	probe, err := os.CreateTemp(dir, ".doctor-*")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return writable(parent)
	} else if err != nil {
		return err
	}
	_, err = probe.WriteString("room")
	return errors.Join(err, probe.Sync(), probe.Close(), os.Remove(probe.Name()))
}

func examineListener(ctx context.Context, cfg *config.Config) []Finding {
	const about subject = "listener"
	var found []Finding
	scheme := "http"
	if cfg.TLS.CertFile != "" {
		found, scheme = append(found, examineCertificate(cfg, time.Now())), "https"
	}
	socket, err := net.Listen("tcp", cfg.Listen)
	if err == nil {
		socket.Close()
		return append(found, about.ok("%s is free", cfg.Listen))
	}
	switch statusOf(ctx, scheme+"://"+cfg.Listen+"/readyz") {
	case http.StatusOK:
		return append(found, about.ok("a daemon is ready on %s", cfg.Listen))
	case http.StatusServiceUnavailable:
		return append(found, about.fail(fmt.Errorf("the daemon on %s is not ready", cfg.Listen), "Read its log. Its store may be full or out of reach."))
	default:
		return append(found, about.fail(err, "Stop the program that has that port, or set listen to a free port on an address of this machine."))
	}
}

// statusOf returns 0 if no answer comes. It sends no credential, so it checks no certificate.
func statusOf(ctx context.Context, address string) int {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0
	}
	reply, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

// renewWithin is how long before its end a certificate gets a warning.
const renewWithin = 14 * 24 * time.Hour

func examineCertificate(cfg *config.Config, now time.Time) Finding {
	const about subject = "certificate"
	const renew = "Put a new pair at tls.cert_file and tls.key_file. A running daemon picks it up."
	certificate, err := listener.LoadCertificate(cfg.TLS.CertFile, cfg.TLS.KeyFile)
	if err != nil {
		return about.fail(err, "The two files must hold a certificate and its own key, in PEM and unencrypted.")
	}
	leaf := certificate.Current().Leaf
	until := leaf.NotAfter.Format(time.DateOnly)
	public, _ := url.Parse(cfg.PublicURL) // config has checked it
	switch err := leaf.VerifyHostname(public.Hostname()); {
	case now.After(leaf.NotAfter):
		return about.fail(errors.New("it expired on "+until), renew)
	case err != nil && !cfg.TLS.Proxy:
		return about.fail(err, "Set public_url to one of the certificate's names, or get a certificate for that one.")
	case now.Add(renewWithin).After(leaf.NotAfter):
		return about.warn("it expires on "+until, renew)
	}
	return about.ok("it is good until %s", until)
}
