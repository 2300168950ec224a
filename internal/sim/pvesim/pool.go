package pvesim

import (
	"maps"
	"slices"
)

func (s *Server) visiblePools() []string {
	if !s.may("Pool.Audit") {
		return nil
	}
	return slices.Sorted(maps.Keys(s.pools))
}

// checkPool accepts a pool that exists, or none.
func (s *Server) checkPool(id string) error {
	if _, ok := s.pools[id]; !ok && id != "" {
		return failf("pool '%s' does not exist", id)
	}
	return nil
}

func (s *Server) poolRow(id string) object {
	row := object{"poolid": id}
	row.setText("comment", s.pools[id])
	return row
}

func (s *Server) listPools(c *call) (any, error) {
	if c.args.Has("poolid") {
		row, err := s.showPool(c)
		return []any{row}, err
	}
	var rows []object
	for _, id := range s.visiblePools() {
		rows = append(rows, s.poolRow(id))
	}
	return rows, nil
}

func (s *Server) showPool(c *call) (any, error) {
	id := c.text("poolid")
	if err := s.authorize("/pool/"+id, "Pool.Audit"); err != nil {
		return nil, err
	}
	var members []object
	for _, g := range s.sortedGuests() {
		if g.Pool == id && (!c.args.Has("type") || c.text("type") == g.Type) {
			members = append(members, s.guestResource(g))
		}
	}
	row := s.poolRow(id)
	row["members"] = members
	return row, s.checkPool(id)
}

func (s *Server) createPool(c *call) (any, error) {
	if err := c.require("poolid"); err != nil {
		return nil, err
	}
	id := c.text("poolid")
	if s.checkPool(id) == nil {
		return nil, failf("create pool failed: pool '%s' already exists", id)
	}
	s.pools[id] = c.text("comment")
	return nil, nil
}

func (s *Server) updatePool(c *call) (any, error) {
	id, leave := c.text("poolid"), c.flag("delete")
	if err := first(c.require("poolid"), s.checkPool(id)); err != nil {
		return nil, err
	}
	var members []*Guest
	for _, vmid := range list(c.text("vms")) {
		g := s.guests[number(vmid)]
		switch {
		case g == nil:
			return nil, failf("update pools failed: no such VMID '%s'", vmid)
		case leave && g.Pool != id:
			return nil, failf("update pools failed: VM %s is not a pool member", vmid)
		case !leave && g.Pool == id:
			return nil, failf("update pools failed: VM %s is already a pool member", vmid)
		case !leave && g.Pool != "" && !c.flag("allow-move"):
			return nil, failf("update pools failed: VM %s belongs already to pool '%s' and 'allow-move' is not set", vmid, g.Pool)
		}
		members = append(members, g)
	}
	for _, g := range members {
		if g.Pool = id; leave {
			g.Pool = ""
		}
	}
	if c.args.Has("comment") {
		s.pools[id] = c.text("comment")
	}
	return nil, nil
}

func (s *Server) deletePool(c *call) (any, error) {
	id := c.text("poolid")
	if err := first(c.require("poolid"), s.checkPool(id)); err != nil {
		return nil, err
	}
	for _, g := range s.sortedGuests() {
		if g.Pool == id {
			return nil, failf("delete pool failed: pool '%s' is not empty (contains VM %d)", id, g.VMID)
		}
	}
	delete(s.pools, id)
	return nil, nil
}
