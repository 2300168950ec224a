package pvesim

import (
	"maps"
	"strconv"
	"strings"
)

const repoID = "5e5ae681198514d4"

func (s *Server) showVersion(*call) (any, error) {
	release, _, _ := strings.CutLast(s.version, ".")
	return object{"version": s.version, "release": release, "repoid": repoID}, nil
}

func (s *Server) quorate() bool {
	online := 0
	for _, n := range s.nodes {
		online += bit(!n.offline)
	}
	return 2*online > len(s.nodes)
}

func (s *Server) checkQuorum() error {
	if !s.quorate() {
		return failf("cluster not ready - no quorum?")
	}
	return nil
}

func (s *Server) clusterStatus(c *call) (any, error) {
	var rows []object
	for _, n := range s.nodes {
		rows = append(rows, object{
			"type": "node", "id": "node/" + n.name, "name": n.name, "nodeid": n.id, "ip": n.address(),
			"local": bit(n.name == c.Via), "online": bit(!n.offline), "level": "",
		})
	}
	if len(s.nodes) == 1 {
		rows[0]["nodeid"] = 0
		return rows, nil
	}
	cluster := object{"type": "cluster", "id": "cluster", "name": "lab", "nodes": len(s.nodes), "version": 3, "quorate": bit(s.quorate())}
	return append([]object{cluster}, rows...), nil
}

func (s *Server) resources(c *call) (any, error) {
	wanted := func(kind string) bool { return c.text("type") == "" || c.text("type") == kind }
	var rows []object
	if wanted("pool") {
		for _, id := range s.visiblePools() {
			rows = append(rows, object{"type": "pool", "id": "/pool/" + id, "pool": id})
		}
	}
	if wanted("vm") {
		for _, g := range s.visibleGuests() {
			rows = append(rows, s.guestResource(g))
		}
	}
	for _, n := range s.nodes {
		if wanted("node") {
			row := s.nodeRow(n)
			row["cgroup-mode"] = 2
			rows = append(rows, row)
		}
		if wanted("storage") {
			for _, st := range s.visibleStorages() {
				rows = append(rows, s.storageResource(n, st))
			}
		}
		if wanted("sdn") {
			rows = append(rows, s.networkResource(n))
		}
	}
	return rows, nil
}

func (s *Server) guestResource(g *Guest) object {
	row := g.usage()
	maps.Copy(row, object{"maxcpu": g.cpus(), "template": bit(g.is("template"))})
	if g.Type == QEMU && !s.isVersion8() {
		row["memhost"] = row["mem"]
	}
	if g.Unreported || s.mustNode(g.Node).offline {
		// Only what the cluster file system knows is left.
		maps.DeleteFunc(row, func(key string, _ any) bool { return key != "vmid" && key != "tags" && key != "lock" })
		row["status"] = "unknown"
	}
	maps.Copy(row, object{"id": g.Type + "/" + g.id(), "type": g.Type, "node": g.Node})
	if s.may("Pool.Audit") {
		row.setText("pool", g.Pool)
	}
	if g.HA {
		row["hastate"] = g.haState()
	}
	return row
}

func (s *Server) storageResource(n *node, st storage) object {
	row := object{
		"id": "storage/" + n.name + "/" + st.id, "type": "storage", "node": n.name, "storage": st.id,
		"plugintype": st.plugin, "content": st.content, "shared": bit(st.shared), "status": "unknown",
	}
	if !n.offline {
		maps.Copy(row, object{"status": "available", "disk": s.used(n, st), "maxdisk": st.total})
	}
	return row
}

func (s *Server) networkResource(n *node) object {
	if s.isVersion8() {
		return object{"id": "sdn/" + n.name + "/localnetwork", "type": "sdn", "sdn": "localnetwork", "node": n.name, "status": "ok"}
	}
	return object{
		"id": "network/" + n.name + "/zone/localnetwork", "type": "network", "network": "localnetwork",
		"network-type": "zone", "node": n.name, "status": "ok",
	}
}

// nextID reserves nothing, and answers with a string.
func (s *Server) nextID(c *call) (any, error) {
	if c.args.Has("vmid") {
		if s.guests[c.number("vmid")] != nil {
			return nil, badParameter("vmid", "VM %s already exists", c.text("vmid"))
		}
		return c.text("vmid"), nil
	}
	vmid := 100
	for s.guests[vmid] != nil {
		vmid++
	}
	return strconv.Itoa(vmid), nil
}
