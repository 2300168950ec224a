package pveapi

import (
	"net/http"
	"regexp"
	"slices"

	"interlock/internal/plan"
)

// Class gives the request its action, risk and subjects. Nothing else does, so
// it makes no difference which tool built the request.
func (c *Call) Class() Class {
	r := c.rule()
	class := Class{
		Action:   r.action,
		Risk:     r.risk,
		Special:  r.special,
		Task:     c.Endpoint.startsTask(),
		Subjects: c.subjects(r.every),
	}
	if r.risk == plan.Write || r.special == Clone {
		class.Unusual = c.unusual(r.usual)
	}
	if r.refine != nil {
		r.refine(c, &class)
	}
	if len(class.Unusual) > 0 {
		class.Risk = plan.Destructive
	}
	return class
}

func (c *Call) rule() *rule {
	// POST agent with command=shutdown is another way to write POST agent/shutdown.
	if c.Endpoint.Path == vmPath+"/agent" && c.Has("command") {
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			if e, err := Lookup(method, c.request.Path+"/"+c.Text("command")); err == nil {
				return e.rule
			}
		}
	}
	return c.Endpoint.rule
}

// notTasks are the changes that answer with text other than a UPID.
var notTasks = []string{
	"/access/openid/auth-url", "/cluster/sdn/lock", nodePath + "/replication/{id}/schedule_now",
	nodePath + "/wakeonlan", storagePath + "/content", vmPath + "/monitor",
}

func (e *Endpoint) startsTask() bool {
	if e.Path == nodePath+"/lxc/{vmid}/template" {
		return true // though its schema says that it returns nothing
	}
	return e.returnsText && e.Method != http.MethodGet && !slices.Contains(notTasks, e.Path)
}

var backupVolume = regexp.MustCompile(`(^|[:/])(backup|dump)/|vzdump-`)

func create(c *Call, class *Class) {
	if c.Has("archive") || c.Flag("restore") || backupVolume.MatchString(c.Text("ostemplate")) {
		class.Action = plan.BackupRestore
	}
	// Before Proxmox 9, a container is privileged unless it says otherwise.
	if class.Type == plan.Container && !c.Has("unprivileged") && c.major < Newest {
		class.Unusual = append(class.Unusual, "unprivileged")
	}
}

func backup(c *Call, class *Class) {
	class.Prunes = c.Text("remove") != "0"
	if !c.Has("remove") {
		class.Unusual = append(class.Unusual, "remove") // it is on by default
	}
}

// A shutdown that ends by cutting the power must meet the rules about stopping.
func shutdown(c *Call, class *Class) {
	if c.Flag("forceStop") {
		class.Action = plan.GuestStop
	}
}

func shutdownMany(c *Call, class *Class) {
	if c.Text("force-stop") != "0" { // it is on by default
		class.Action = plan.GuestStop
	}
}

// haState sees that asking HA for a state is a way to start or stop a guest.
func haState(c *Call, class *Class) {
	switch c.Text("state") {
	case "stopped", "disabled":
		class.Action = plan.GuestStop
	case "started", "enabled":
		class.Action = plan.GuestStart
	}
}

func nodePower(c *Call, class *Class) {
	if c.Text("command") == "reboot" {
		class.Action = plan.NodeReboot
	}
}

func deleteVolume(c *Call, class *Class) {
	if backupVolume.MatchString(c.Text("volume")) {
		class.Action = plan.BackupDelete
	}
}
