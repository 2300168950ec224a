package pvesim

import (
	"fmt"
	"strings"
	"time"
)

// SetHADelay changes [Options.HADelay].
func (s *Server) SetHADelay(d time.Duration) { s.change(func() { s.haDelay = d }) }

func (g Guest) haState() string {
	if g.Running {
		return "started"
	}
	return "stopped"
}

// askHA files a request with the HA manager: the task ends before anything happens.
func (s *Server) askHA(c *call, verb string, effect func()) (any, error) {
	return s.run(c, job{kind: "ha" + verb, work: func(t *task) error {
		t.logf("Requesting HA %s for %s", verb, c.guest.label())
		s.after(s.haDelay, effect)
		return nil
	}})
}

func (g Guest) haResource() object {
	return object{"sid": g.sid(), "type": g.pick("vm", "ct"), "state": g.haState(), "digest": g.digest()}
}

func (s *Server) haResources(*call) (any, error) {
	var rows []object
	for _, g := range s.sortedGuests() {
		if g.HA {
			rows = append(rows, g.haResource())
		}
	}
	return rows, nil
}

func (s *Server) haStatus(c *call) (any, error) {
	quorum := object{"id": "quorum", "type": "quorum", "node": c.Via, "quorate": 1, "status": "OK"}
	if !s.quorate() {
		quorum["quorate"], quorum["status"] = 0, "No quorum on node '"+c.Via+"'!"
	}
	rows := []object{quorum}
	for _, g := range s.sortedGuests() {
		if state := g.haState(); g.HA {
			rows = append(rows, object{
				"id": "service:" + g.sid(), "type": "service", "sid": g.sid(), "node": g.Node,
				"state": state, "crm_state": state, "request_state": state, "max_relocate": 1, "max_restart": 1,
				"status": fmt.Sprintf("%s (%s, %s)", g.sid(), g.Node, state),
			})
		}
	}
	return rows, nil
}

// guestOfSID reads an HA resource's id: vm:100, ct:200 or a bare VMID.
func (s *Server) guestOfSID(sid string) *Guest {
	return s.guests[number(sid[strings.Index(sid, ":")+1:])]
}

// withHAResource finds the managed guest that the path names.
func withHAResource(handle handler) handler {
	return func(s *Server, c *call) (any, error) {
		if c.guest = s.guestOfSID(c.text("sid")); c.guest == nil || !c.guest.HA {
			return nil, failf("no such resource '%s'", c.text("sid"))
		}
		return handle(s, c)
	}
}

func (s *Server) showHAResource(c *call) (any, error) { return c.guest.haResource(), nil }

func (s *Server) addHAResource(c *call) (any, error) {
	switch c.guest = s.guestOfSID(c.text("sid")); {
	case c.guest == nil:
		return nil, failf("unable to detect SID from VMID - VM/CT %s does not exist", c.text("sid"))
	case c.guest.HA:
		return nil, failf("create resource failed: resource ID '%s' already defined", c.guest.sid())
	}
	c.guest.HA = true
	if !c.args.Has("state") {
		c.args.Set("state", "started")
	}
	return s.updateHAResource(c)
}

func (s *Server) updateHAResource(c *call) (any, error) {
	switch c.text("state") {
	case "started", "enabled":
		s.after(s.haDelay, c.guest.ensureRunning)
	case "stopped", "disabled":
		s.after(s.haDelay, c.guest.halt)
	}
	return nil, nil
}

func (s *Server) removeHAResource(c *call) (any, error) {
	c.guest.HA = false
	return nil, nil
}
