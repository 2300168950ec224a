package pvesim

import (
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	gibibyte   int64 = 1 << 30
	nodeCPUs         = 32
	nodeMemory       = 128 * gibibyte
	nodeDisk         = 96 * gibibyte
)

type node struct {
	name string
	// id counts from 1.
	id      int
	offline bool

	url         string
	fingerprint [32]byte
	door        door
	http        *http.Server
}

func newNode(id int) *node {
	return &node{name: fmt.Sprint("pve", id), id: id, door: door{conns: map[net.Conn]bool{}}}
}

// SetNodeOffline takes a node out of the cluster or brings it back. The others
// list it as offline and answer 595 in its place. Its URL is a separate matter:
// see [Server.SetURLDown].
func (s *Server) SetNodeOffline(name string, offline bool) {
	s.change(func() { s.mustNode(name).offline = offline })
}

func (s *Server) node(name string) *node {
	for _, n := range s.nodes {
		if n.name == name {
			return n
		}
	}
	return nil
}

func (s *Server) mustNode(name string) *node {
	n := s.node(name)
	if n == nil {
		panic("pvesim: no node " + name)
	}
	return n
}

// reach finds the node that a request is forwarded to.
func (s *Server) reach(name string) (*node, error) {
	switch n := s.node(name); {
	case n == nil:
		return nil, failf("hostname lookup '%[1]s' failed - failed to get address info for: %[1]s: Name or service not known", name)
	case n.offline:
		return nil, transportRefusal(statusUnreachable, "No route to host")
	default:
		return n, nil
	}
}

func (n *node) load() float64     { return float64(n.id*17%40+5) / 100 }
func (n *node) memoryUsed() int64 { return int64(float64(nodeMemory) * (0.2 + n.load())) }
func (n *node) diskUsed() int64   { return int64(10+3*n.id) * gibibyte }

func (s *Server) uptime(n *node) int { return int(time.Since(s.started).Seconds()) + (40+n.id)*86400 }

func (s *Server) nodeRow(n *node) object {
	row := object{"id": "node/" + n.name, "type": "node", "node": n.name, "status": "offline"}
	if n.offline {
		return row
	}
	maps.Copy(row, object{"status": "online", "level": ""})
	if s.may("Sys.Audit") {
		maps.Copy(row, object{
			"cpu": n.load(), "maxcpu": nodeCPUs, "mem": n.memoryUsed(), "maxmem": nodeMemory,
			"disk": n.diskUsed(), "maxdisk": nodeDisk, "uptime": s.uptime(n),
		})
	}
	return row
}

func (s *Server) listNodes(*call) (any, error) {
	var rows []object
	for _, n := range s.nodes {
		row := s.nodeRow(n)
		row["ssl_fingerprint"] = strings.ReplaceAll(fmt.Sprintf("% X", n.fingerprint), " ", ":")
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Server) nodeStatus(c *call) (any, error) {
	n, kernel := c.node, "6.17.4-2-pve"
	if s.isVersion8() {
		kernel = "6.8.12-11-pve"
	}
	loadavg := func(scale float64) string { return fmt.Sprintf("%.2f", n.load()*nodeCPUs*scale) }
	memoryFree, diskFree := nodeMemory-n.memoryUsed(), nodeDisk-n.diskUsed()
	return object{
		"uptime": s.uptime(n), "idle": 0, "cpu": n.load(), "wait": 0.002,
		"loadavg":        []string{loadavg(1), loadavg(0.9), loadavg(0.8)},
		"kversion":       "Linux " + kernel + " #1 SMP PREEMPT_DYNAMIC",
		"pveversion":     "pve-manager/" + s.version + "/" + repoID,
		"current-kernel": object{"sysname": "Linux", "release": kernel, "version": "#1 SMP PREEMPT_DYNAMIC", "machine": "x86_64"},
		"boot-info":      object{"mode": "efi", "secureboot": 0},
		"cpuinfo": object{
			"model": "AMD EPYC 7313 16-Core Processor", "cpus": nodeCPUs, "cores": nodeCPUs / 2, "sockets": 1,
			"mhz": "3000.000", "hvm": "1", "user_hz": 100, "flags": "fpu sse2 aes avx2 svm",
		},
		"ksm":    object{"shared": 0},
		"memory": object{"total": nodeMemory, "used": n.memoryUsed(), "free": memoryFree, "available": memoryFree},
		"swap":   object{"total": 8 * gibibyte, "used": 0, "free": 8 * gibibyte},
		"rootfs": object{"total": nodeDisk, "used": n.diskUsed(), "free": diskFree, "avail": diskFree},
	}, nil
}

// nodePower stops the node's guests. After a reboot, which takes no time, those with onboot run again.
func (s *Server) nodePower(c *call) (any, error) {
	command := c.text("command")
	if command != "reboot" && command != "shutdown" {
		return nil, badParameter("command", "value '%s' does not have a value in the enumeration 'reboot, shutdown'", command)
	}
	c.node.offline = command == "shutdown"
	for _, g := range s.guests {
		if g.Node == c.node.name {
			g.halt()
			if command == "reboot" && g.is("onboot") {
				g.boot()
			}
		}
	}
	return nil, nil
}

func (g *Guest) boot() {
	g.applyPending()
	g.Running, g.Paused, g.booted = true, false, time.Now()
}

func (g *Guest) halt() {
	g.applyPending()
	g.Running, g.Paused = false, false
}

func (s *Server) certificates(c *call) (any, error) {
	return []object{
		{"filename": "pve-root-ca.pem", "pem": string(s.ca.pem())},
		{"filename": "pve-ssl.pem", "fingerprint": strings.ReplaceAll(fmt.Sprintf("% X", c.node.fingerprint), " ", ":")},
	}, nil
}

func (s *Server) nodeNetwork(c *call) (any, error) {
	return []object{{
		"iface": "vmbr0", "type": "bridge", "active": 1, "autostart": 1, "method": "static",
		"bridge_ports": "eno1", "address": c.node.address(), "cidr": c.node.address() + "/24",
	}}, nil
}

func (n *node) address() string { return fmt.Sprint("192.0.2.", 10+n.id) }

func (s *Server) nodeMetrics(c *call) (any, error) {
	n := c.node
	return series(c, func(swing float64) object {
		load := n.load() * swing
		return object{
			"cpu": load, "maxcpu": nodeCPUs, "iowait": load / 50, "loadavg": load * nodeCPUs,
			"memtotal": nodeMemory, "memused": n.memoryUsed(), "swaptotal": 8 * gibibyte, "swapused": 0,
			"roottotal": nodeDisk, "rootused": n.diskUsed(), "netin": load * 4e6, "netout": load * 3e6,
		}
	})
}

// series answers rrddata. A point's swing lies between 0.8 and 1. The newest
// point has only its time, as it has before Proxmox consolidates it.
func series(c *call, point func(swing float64) object) (any, error) {
	const points = 60
	hours, ok := map[string]int64{"hour": 1, "day": 24, "week": 168, "month": 720, "year": 8760, "decade": 87600}[c.text("timeframe")]
	if !ok {
		return nil, badParameter("timeframe", "value '%s' does not have a value in the enumeration", c.text("timeframe"))
	}
	step := hours * 3600 / points
	last := time.Now().Unix() / step
	var rows []object
	for i := last - points + 1; i < last; i++ {
		row := point(0.9 + math.Sin(float64(i)/4)/10)
		row["time"] = i * step
		rows = append(rows, row)
	}
	return append(rows, object{"time": last * step}), nil
}
