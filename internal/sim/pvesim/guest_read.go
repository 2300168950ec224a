package pvesim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// integerKeys are sent as JSON numbers. A VM's memory is not among them.
var integerKeys = strings.Fields(`acpi balloon ciupgrade console cores cpuunits kvm numa onboot protection
	shares sockets swap tablet template tty unprivileged vcpus`)

func (g Guest) jsonValue(key, value string) any {
	switch {
	case key == "cipassword":
		return "**********"
	case slices.Contains(integerKeys, key), key == "memory" && g.Type == LXC:
		return number(value)
	}
	return value
}

func (g Guest) jsonConfig(config map[string]string) object {
	answer := object{"digest": g.digest()}
	for key, value := range config {
		answer[key] = g.jsonValue(key, value)
	}
	return answer
}

func (g Guest) cpus() int {
	return max(number(g.Config["cores"]), 1) * max(number(g.Config["sockets"]), 1)
}

func (g Guest) memory() int64 {
	mebibytes := cmp.Or(property(g.Config["memory"], "current"), g.Config["memory"], "512")
	return int64(number(mebibytes)) << 20
}

// load is a steady figure between 0 and 1 that differs from guest to guest.
func (g Guest) load() float64 { return float64(g.VMID*37%89+2) / 100 }

// usage is what the guest lists, status/current and /cluster/resources share.
func (g Guest) usage() object {
	size := diskSize(cmp.Or(g.Config["rootfs"], g.Config["scsi0"], g.Config["virtio0"], g.Config["sata0"]))
	row := object{
		"vmid": g.VMID, "name": g.Name(), "status": g.status(), "maxmem": g.memory(), "maxdisk": size,
		"cpu": 0, "mem": 0, "disk": 0, "uptime": 0, "netin": 0, "netout": 0, "diskread": 0, "diskwrite": 0,
	}
	row.setText("tags", g.Config["tags"])
	row.setText("lock", g.Config["lock"])
	if g.Running {
		uptime := int64(time.Since(g.booted).Seconds()) + 1
		traffic := int64(float64(uptime) * g.load() * 4096)
		maps.Copy(row, object{
			"cpu": g.load(), "mem": int64(float64(g.memory()) * (0.3 + g.load()/2)), "uptime": uptime,
			"netin": traffic, "netout": traffic / 2, "diskread": traffic * 3, "diskwrite": traffic * 2,
		})
		if g.Type == LXC {
			row["disk"] = size / 3
		}
	}
	return row
}

func (g Guest) nodeRow() object {
	row := g.usage()
	row["cpus"] = g.cpus()
	if g.is("template") {
		row["template"] = 1
	}
	if g.Running {
		row["pid"] = 2000 + g.VMID%30000
	}
	if g.Type == LXC {
		maps.Copy(row, object{"type": LXC, "swap": 0, "maxswap": number(g.Config["swap"]) << 20})
	}
	return row
}

func (s *Server) listGuests(c *call) (any, error) {
	var rows []object
	for _, g := range s.visibleGuests() {
		if g.Node == c.node.name && g.Type == c.guestType {
			rows = append(rows, g.nodeRow())
		}
	}
	return rows, nil
}

func (s *Server) guestStatus(c *call) (any, error) {
	g := c.guest
	row := g.nodeRow()
	row["ha"] = object{"managed": 0}
	if g.HA {
		row["ha"] = object{"managed": 1, "state": g.haState()}
	}
	if g.Type == QEMU {
		row["qmpstatus"] = g.status()
		if g.Running && g.Paused {
			row["qmpstatus"] = "paused"
		}
		if g.hasAgent() {
			row["agent"] = 1
		}
	}
	return row, nil
}

func (g Guest) hasAgent() bool {
	first, _, _ := strings.Cut(g.Config["agent"], ",")
	return first == "1" || property(g.Config["agent"], "enabled") == "1"
}

func (s *Server) guestConfig(c *call) (any, error) {
	if name := c.text("snapshot"); name != "" {
		snapshot, err := c.guest.snapshot(name)
		if err != nil {
			return nil, err
		}
		return c.guest.jsonConfig(snapshot.Config), nil
	}
	shown := Guest{Config: copyOf(c.guest.Config), Pending: copyOf(c.guest.Pending)}
	if !c.flag("current") {
		shown.applyPending()
	}
	return c.guest.jsonConfig(shown.Config), nil
}

func (g *Guest) applyPending() {
	for key, value := range g.Pending {
		g.set(key, value)
	}
	clear(g.Pending)
}

// set sets a key, or deletes it if the value is empty.
func (g *Guest) set(key, value string) {
	if value == "" {
		delete(g.Config, key)
	} else {
		g.Config[key] = value
	}
}

func (s *Server) guestPending(c *call) (any, error) {
	g := c.guest
	rows := map[string]object{}
	for key, value := range g.jsonConfig(g.Config) {
		rows[key] = object{"key": key, "value": value}
	}
	for key, value := range g.Pending {
		if rows[key] == nil {
			rows[key] = object{"key": key}
		}
		if value == "" {
			rows[key]["delete"] = 1
		} else {
			rows[key]["pending"] = g.jsonValue(key, value)
		}
	}
	return slices.Collect(maps.Values(rows)), nil
}

func (s *Server) guestMetrics(c *call) (any, error) {
	g, usage := c.guest, c.guest.usage()
	return series(c, func(swing float64) object {
		point := object{"maxcpu": g.cpus(), "maxmem": g.memory(), "maxdisk": usage["maxdisk"], "disk": usage["disk"]}
		if g.Running {
			load := g.load() * swing
			maps.Copy(point, object{
				"cpu": load, "mem": usage["mem"], "netin": load * 4096, "netout": load * 2048,
				"diskread": load * 12288, "diskwrite": load * 8192,
			})
		}
		return point
	})
}

func (s *Server) containerInterfaces(c *call) (any, error) {
	if !c.guest.Running {
		return nil, nil
	}
	rows := c.guest.interfaces("inet")
	for _, row := range rows {
		row["hwaddr"] = row["hardware-address"]
	}
	rows[0]["inet"], rows[1]["inet"] = "127.0.0.1/8", c.guest.IP()+"/24"
	return rows, nil
}

// interfaces lists lo and eth0. The agent and containers name the address family differently.
func (g Guest) interfaces(family string) []object {
	device := func(name, mac, ip string, prefix int) object {
		return object{"name": name, "hardware-address": mac, "ip-addresses": []object{
			{"ip-address": ip, "ip-address-type": family, "prefix": prefix},
		}}
	}
	return []object{device("lo", "00:00:00:00:00:00", "127.0.0.1", 8), device("eth0", strings.ToLower(g.mac()), g.IP(), 24)}
}
