package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"interlock/internal/config"
	"interlock/internal/proxmox"
	"interlock/internal/setup"
	"interlock/internal/slack"
	"interlock/internal/ssh"
)

// examineCluster tries each URL by itself, since the daemon would pass over a bad one in silence.
func examineCluster(ctx context.Context, name string, cluster config.Cluster) []Finding {
	about := subject("proxmox." + name)
	found := make([]Finding, len(cluster.URLs))
	views := make([]*proxmox.View, len(cluster.URLs))
	var visits sync.WaitGroup
	for i, url := range cluster.URLs {
		alone := cluster
		alone.URLs = []string{url}
		clusters, err := proxmox.NewClusters(map[string]config.Cluster{name: alone}, proxmox.Options{Timeout: patience / 3})
		if err != nil {
			return []Finding{about.fail(err, "Copy /etc/pve/pve-root-ca.pem from a node to ca_file.")}
		}
		defer clusters.Close()
		visits.Go(func() {
			view, _ := clusters.Views().View(name) // it is the only one
			version, err := view.Version(ctx)
			if err != nil {
				found[i] = about.fail(err, "Check that the node is up, that urls has its address, and that no firewall closes the port.")
				return
			}
			found[i], views[i] = about.ok("%s is trusted, takes the token and runs %q", url, version.Version), view
			if version.Major != 8 && version.Major != 9 {
				found[i] = about.warn(found[i].Text+", which Interlock does not know", "Use Proxmox VE 8 or 9.")
			}
		})
	}
	visits.Wait()
	if len(cluster.Fingerprints) > 0 {
		found = append(found, about.warn("a pinned fingerprint stops matching when its node renews its certificate",
			"Copy /etc/pve/pve-root-ca.pem from a node, and set ca_file in place of fingerprints."))
	}
	if up := slices.IndexFunc(views, func(view *proxmox.View) bool { return view != nil }); up >= 0 {
		found = append(found, examinePrivileges(ctx, about, views[up])...)
	}
	return found
}

func examinePrivileges(ctx context.Context, about subject, view *proxmox.View) (found []Finding) {
	version, _ := view.Version(ctx) // it has just been read
	held, err := view.Permissions(ctx)
	if err != nil {
		return []Finding{about.fail(err, "Check that nothing between Interlock and the node blocks /access/permissions.")}
	}
	if len(held) == 0 {
		return []Finding{about.fail(errors.New("the token has no privilege at all"),
			fmt.Sprintf("Give the role %s on / to the token's user, and to the token too unless it was made with --privsep 0.", setup.Role))}
	}
	for _, need := range setup.Needs(version.Major) {
		missing := slices.DeleteFunc(slices.Clone(need.Privileges), func(privilege string) bool { return holds(held, privilege) })
		if len(missing) == 0 {
			continue
		}
		finding := about.warn(fmt.Sprintf("the token lacks %s: %s", strings.Join(missing, ", "), need.Without), setup.GrantAdvice(missing))
		if need.Essential {
			finding.Verdict = Fail
			finding.Fix += " (the role must be given on /)"
		}
		found = append(found, finding)
	}
	if len(found) == 0 {
		found = append(found, about.ok("the token has every privilege that the named tools need"))
	}
	return found
}

// holds accepts a privilege on any path, since an operator may confine the
// token to some guests. Two are of use only for the whole cluster.
func holds(held proxmox.Permissions, privilege string) bool {
	switch privilege {
	case "Pool.Audit":
		return held.SeesPools()
	case "Sys.Audit":
		_, granted := held["/"][privilege]
		return granted
	}
	for _, privileges := range held {
		if _, granted := privileges[privilege]; granted {
			return true
		}
	}
	return false
}

// examineHost takes only the host and its jump hosts, so that another's broken key file does not hide its result.
func examineHost(ctx context.Context, name string, all map[string]config.Host) []Finding {
	about := subject("ssh." + name)
	route := map[string]config.Host{}
	for hop := name; hop != ""; hop = all[hop].Jump { // config has refused loops
		route[hop] = all[hop]
	}
	hosts, err := ssh.New(route)
	if err != nil {
		return []Finding{about.fail(err, "Correct that file or setting. The daemon's user must be able to read the keys and known_hosts_file.")}
	}
	defer hosts.Close()
	if err := hosts.Check(ctx, name); err != nil {
		return []Finding{about.fail(err, "Check that the host is up, that address is right, and that no firewall closes the port.")}
	}
	return []Finding{about.ok("its key is known, and %s may log in at %s", all[name].User, all[name].Address)}
}

func examineSlack(ctx context.Context, app config.Slack) (found []Finding) {
	for _, f := range slack.Check(ctx, app) {
		finding := Finding{Verdict: Fail, About: "slack " + f.What, Text: f.Problem, Fix: f.Fix}
		if f.Problem == "" {
			finding.Verdict, finding.Text = OK, "as it should be"
		} else if f.Warning {
			finding.Verdict = Warn
		}
		found = append(found, finding)
	}
	return found
}
