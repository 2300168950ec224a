package pvesim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// notSettings are parameters that steer a call and are not stored.
	notSettings = strings.Fields(`node vmid archive background_delay bwlimit delete digest force ha-managed
		ignore-unpack-errors import-working-storage live-restore ostemplate password pool restore revert
		skiplock ssh-public-keys start storage unique`)
	// coldKeys cannot change while the guest runs.
	coldKeys = map[string][]string{
		QEMU: strings.Fields("agent bios boot cores cpu kvm machine memory numa ostype scsihw sockets vga"),
		LXC:  strings.Fields("arch features nameserver ostype rootfs searchdomain"),
	}
	cloudInitKey = regexp.MustCompile(`^(ci\w+|sshkeys|ipconfig\d+)$`)
)

// settings returns the names of the call's parameters that belong in a configuration.
func (c *call) settings() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.args)), func(key string) bool { return slices.Contains(notSettings, key) })
}

func keyPrivilege(key, value string) string {
	switch {
	case driveKey.MatchString(key) && property(value, "media") == "cdrom":
		return "VM.Config.CDROM"
	case driveKey.MatchString(key), key == "boot":
		return "VM.Config.Disk"
	case netKey.MatchString(key):
		return "VM.Config.Network"
	case cloudInitKey.MatchString(key):
		return "VM.Config.Cloudinit|VM.Config.Network"
	case slices.Contains([]string{"cores", "sockets", "cpu", "cpulimit", "cpuunits", "vcpus", "numa"}, key):
		return "VM.Config.CPU"
	case slices.Contains([]string{"memory", "balloon", "shares", "swap"}, key):
		return "VM.Config.Memory"
	}
	return "VM.Config.Options"
}

// authorizeKeys checks the privilege for each key that a call sets or deletes.
func (s *Server) authorizeKeys(c *call) error {
	for _, key := range append(c.settings(), list(c.text("delete"))...) {
		if key == "args" || key == "hookscript" {
			return failf("only root can set '%s' config", key)
		}
		if err := s.authorize("/vms/"+c.text("vmid"), keyPrivilege(key, c.text(key))); err != nil {
			return err
		}
	}
	return nil
}

// setAll stores the call's settings in the form that Proxmox keeps them in.
func (s *Server) setAll(c *call, g *Guest) (err error) {
	for _, key := range c.settings() {
		value := c.text(key)
		switch {
		case key == "tags":
			value = normalTags(value)
		case netKey.MatchString(key):
			value = g.withMAC(value)
		case driveKey.MatchString(key):
			if value, err = s.allocate(g, value); err != nil {
				return err
			}
			if volumeOf(value) != volumeOf(g.Config[key]) {
				err = g.detach(key)
			}
		}
		if err != nil {
			return err
		}
		g.change(key, value)
	}
	return nil
}

// change sets or deletes a key now, or at the next start if it must wait.
func (g *Guest) change(key, value string) {
	delete(g.Pending, key)
	if g.Running && slices.Contains(coldKeys[g.Type], key) && g.Config[key] != value {
		g.Pending[key] = value
	} else {
		g.set(key, value)
	}
}

// detach keeps the disk under a key as unusedN. One that was unused already is lost.
func (g *Guest) detach(key string) error {
	volume := volumeOf(g.Config[key])
	switch {
	case !isDisk(key, volume) || strings.HasSuffix(volume, "cloudinit"):
		return nil
	case g.is("protection"):
		return failf("can't remove drive '%s' - protection mode enabled", key)
	case strings.HasPrefix(key, "unused"):
		return nil
	}
	for n := 0; ; n++ {
		if unused := fmt.Sprint("unused", n); g.Config[unused] == "" {
			g.Config[unused] = volume
			return nil
		}
	}
}

func (g Guest) checkDigest(digest string) error {
	if digest != "" && digest != g.digest() {
		return failf("%s", g.pick("checksum mismatch (file change by other user?)", "detected modified configuration - file changed by other user? Try again."))
	}
	return nil
}

// configured returns the guest as the call would leave it.
func (s *Server) configured(c *call) (*Guest, error) {
	g, deleted := c.guest.clone(), list(c.text("delete"))
	if len(c.settings())+len(deleted) == 0 && !c.args.Has("revert") {
		return nil, failf("no options specified")
	}
	if err := first(g.checkDigest(c.text("digest")), g.checkUnlocked()); err != nil {
		return nil, err
	}
	for _, key := range list(c.text("revert")) {
		delete(g.Pending, key)
	}
	for _, key := range deleted {
		if c.args.Has(key) {
			return nil, badParameter("delete", "you can't use '-%[1]s' and '-delete %[1]s' at the same time", key)
		}
		if err := g.detach(key); err != nil {
			return nil, err
		}
		g.change(key, "")
	}
	return g, s.setAll(c, g)
}

func (s *Server) putConfig(c *call) (any, error) {
	if err := s.authorizeKeys(c); err != nil {
		return nil, err
	}
	g, err := s.configured(c)
	if err == nil {
		*c.guest = *g
	}
	return nil, err
}

// postConfig is the same as a task, for VMs only.
func (s *Server) postConfig(c *call) (any, error) {
	if err := s.authorizeKeys(c); err != nil {
		return nil, err
	}
	_, refused := s.configured(c)
	return s.run(c, job{kind: "qmconfig", refused: refused, work: func(*task) error {
		_, err := s.putConfig(c)
		return err
	}})
}

func (s *Server) resize(c *call) (any, error) {
	g, key := c.guest, c.text("disk")
	amount, relative := strings.CutPrefix(c.text("size"), "+")
	size, ok := parseSize(amount)
	if !ok {
		return nil, badParameter("size", "value does not match the regex pattern")
	}
	current := diskSize(g.Config[key])
	if relative {
		size += current
	}
	var refused error
	switch {
	case g.Config[key] == "":
		refused = failf("disk '%s' does not exist", key)
	case property(g.Config[key], "media") == "cdrom":
		refused = failf("you can't resize a cdrom")
	case size < current:
		refused = failf("%s", g.pick("shrinking disks is not supported", "unable to shrink disk size"))
	case size == current && g.Type == LXC:
		refused = failf("disk is already at specified size")
	}
	return s.run(c, job{kind: "resize", refused: first(g.checkDigest(c.text("digest")), g.checkUnlocked(), refused), work: func(*task) error {
		g.Config[key] = withProperty(g.Config[key], "size", formatSize(size))
		return nil
	}})
}
