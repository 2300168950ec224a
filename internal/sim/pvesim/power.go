package pvesim

func (s *Server) start(c *call) (any, error) {
	g := c.guest
	var refused error
	switch {
	case g.Running && g.Type == LXC:
		return nil, failf("%s already running", g.label())
	case !s.quorate():
		return nil, s.checkQuorum()
	case g.HA:
		return s.askHA(c, "start", g.ensureRunning)
	case g.is("template"):
		refused = failf("you can't start a %s if it's a template", g.pick("vm", "CT"))
	case g.Running:
		refused = failf("%s already running", g.label())
	}
	return s.power(c, "start", refused, g.ensureRunning)
}

func (g *Guest) ensureRunning() {
	if !g.Running {
		g.boot()
	}
}

// powerOff is stop or shutdown. For a stopped VM it succeeds.
func powerOff(verb string) handler {
	return func(s *Server, c *call) (any, error) {
		switch g := c.guest; {
		case !g.Running && g.Type == LXC:
			return nil, g.checkRunning()
		case g.HA:
			return s.askHA(c, "stop", g.halt)
		case g.Paused && verb == "shutdown" && !c.flag("forceStop"):
			return nil, failf("VM is paused - cannot shutdown")
		default:
			return s.power(c, verb, nil, g.halt)
		}
	}
}

// whileRunning is a power action that a stopped guest refuses at once.
func whileRunning(verb string, effect func(*Guest)) handler {
	return func(s *Server, c *call) (any, error) {
		if err := c.guest.checkRunning(); err != nil {
			return nil, err
		}
		return s.power(c, verb, nil, func() { effect(c.guest) })
	}
}

func (s *Server) reboot(c *call) (any, error) {
	switch g := c.guest; {
	case g.Paused:
		return nil, failf("VM is paused - cannot shutdown")
	case !g.Running:
		return nil, failf("VM %d not running", g.VMID) // Proxmox says VM of a container too.
	default:
		return s.power(c, "reboot", nil, g.boot)
	}
}

func (s *Server) suspend(c *call) (any, error) {
	if c.guestType == QEMU && !c.flag("todisk") {
		return whileRunning("pause", func(g *Guest) { g.Paused = true })(s, c)
	}
	return whileRunning("suspend", (*Guest).halt)(s, c)
}

func (g *Guest) resume() { g.Paused = false }

// reset restarts the machine inside the same QEMU process: uptime and pending changes stay.
func (*Guest) reset() {}

func (g Guest) checkRunning() error {
	if !g.Running {
		return failf("%s not running", g.label())
	}
	return nil
}

func (s *Server) power(c *call, verb string, refused error, effect func()) (any, error) {
	return s.run(c, job{kind: c.guest.taskType(verb), refused: first(c.guest.checkUnlocked(), refused), work: func(*task) error {
		effect()
		return nil
	}})
}
