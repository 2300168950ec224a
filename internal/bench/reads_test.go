package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
	"interlock/internal/sim/pvesim"
)

// defaults are the options of a daemon at its default settings.
func defaults(guests int) rig.Options {
	return rig.Options{Wait: 45 * time.Second, Cluster: pvesim.Options{Guests: guests, NoLog: true}}
}

// startBaseline runs the plain server against a cluster, and returns its URL.
func startBaseline(b *testing.B, cluster *pvesim.Server) string {
	b.Helper()
	dir := b.TempDir()
	binary, ca := filepath.Join(dir, "baseline"), filepath.Join(dir, "ca.pem")
	if out, err := exec.Command("go", "build", "-o", binary, "./baseline").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	check(b, os.WriteFile(ca, cluster.CAPEM(), 0o600))
	lab, listen := cluster.Cluster(), rig.FreeAddress(b)
	cmd := exec.CommandContext(b.Context(), binary, "-listen", listen, "-proxmox", lab.URLs[0], "-token", lab.TokenID+"="+string(lab.TokenSecret))
	cmd.Env = append(os.Environ(), "SSL_CERT_FILE="+ca)
	check(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // it is killed with the context
	rig.Eventually(b, "the baseline listens", func() bool {
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil
	})
	return "http://" + listen
}

// lists holds, for each tool, a text that only a whole answer has.
var lists = []struct{ tool, want string }{{"list_nodes", `"node":"pve3"`}, {"list_guests", `"name":"guest-149"`}}

func BenchmarkLists(b *testing.B) {
	r := rig.Start(b, defaults(50))
	baseline := startBaseline(b, r.PVE)
	for _, load := range []struct {
		clients       int
		title, target string
	}{{32, "32 clients: calls a second", "≥ 2×"}, {1, "1 client: latency", "≤ 1.7×"}} {
		for _, list := range lists {
			for _, era := range []string{sessions, stateless} {
				compare(b, fmt.Sprintf("`%s`, MCP %s, %s", list.tool, era, load.title), load.target,
					callers(b, load.clients, era, list.tool, "{}", list.want, r.URL),
					callers(b, load.clients, era, list.tool, "{}", list.want, baseline))
			}
		}
	}
	row("Peak resident memory in the rows above", []float64{memory(b, r.PID(), "VmHWM")}, " MB", "< 100 MB", mapped(b, r.PID()))
}

func BenchmarkLargeCluster(b *testing.B) {
	large, small := rig.Start(b, defaults(5000)), rig.Start(b, defaults(50))
	for _, call := range []struct{ tool, arguments, want, target string }{
		{"get_guest", `{"vmid": 121}`, done, "≤ 1.5×"},
		{"list_guests", `{}`, done, ""},
		{"stop_guest", `{"vmid": 121, "dry_run": true}`, `"effect":"review"`, ""},
	} {
		compare(b, "`"+call.tool+"` with 5,000 guests against 50: latency", call.target,
			callers(b, 1, stateless, call.tool, call.arguments, call.want, large.URL),
			callers(b, 1, stateless, call.tool, call.arguments, call.want, small.URL))
	}
}

func BenchmarkReplicas(b *testing.B) {
	file := rig.Start(b, defaults(50))
	shared := defaults(50)
	shared.Store = rig.Postgres
	first := rig.Start(b, shared)
	urls := []string{first.URL}
	for _, title := range []string{"one replica", "two replicas"} {
		for _, call := range []struct{ tool, arguments string }{{"list_nodes", `{}`}, {"ssh_exec", uptime}} {
			compare(b, "`"+call.tool+"`, "+title+" on PostgreSQL against bbolt, 32 clients: calls a second", "",
				callers(b, 32, stateless, call.tool, call.arguments, done, urls...),
				callers(b, 32, stateless, call.tool, call.arguments, done, file.URL))
		}
		if len(urls) == 1 {
			second := first.Replica()
			second.Start()
			urls = append(urls, second.URL)
		}
	}
}
