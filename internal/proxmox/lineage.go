package proxmox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Lineage tells a guest from the others that have had its VMID.
//
// A VM has a UUID and a creation time. A container has neither, so it is known
// by its first MAC address and by the last task on its node that created or
// destroyed a container with its VMID. Its identity therefore also changes when
// it migrates, or when that task falls out of the node's history.
type Lineage struct {
	// Identity outlasts changes of configuration, short of the [Mark].
	Identity string
	// Generation also changes when a VM is rolled back or restored.
	Generation string
	// Since is a time before which the guest did not exist, if one is known.
	Since time.Time
}

// Mark returns the part of a configuration that Proxmox makes anew for each guest.
func Mark(config Config) string {
	if uuid := config.UUID(); uuid != "" {
		return strings.ToLower(uuid) + "@" + Property(config["meta"], "ctime")
	}
	return strings.ToLower(Property(config["net0"], "hwaddr", "macaddr", "virtio", "e1000", "e1000e", "vmxnet3", "rtl8139"))
}

var (
	beginnings = []string{"vzcreate", "vzdestroy", "qmcreate", "qmdestroy"}
	restores   = []string{"vzrestore", "qmrestore"}
)

// Lineage returns the lineage of the guest that has that configuration.
func (v *View) Lineage(ctx context.Context, guest Ref, config Config) (Lineage, error) {
	lineage := Lineage{Generation: config["vmgenid"]}
	if created, _ := parseInteger[int64](Property(config["meta"], "ctime")); created > 0 {
		lineage.Since = time.Unix(created, 0)
	}
	var origin string
	if config.UUID() == "" {
		const wholeHistory = "5000"
		tasks, err := v.Tasks(ctx, guest.Node, url.Values{"vmid": {strconv.Itoa(guest.VMID)}, "source": {"all"}, "limit": {wholeHistory}})
		if err != nil {
			return Lineage{}, err
		}
		var last Task
		for _, task := range tasks {
			if task.Succeeded() && (slices.Contains(beginnings, task.Type) || slices.Contains(restores, task.Type)) && task.after(last) {
				last = task
			}
		}
		origin, lineage.Generation = last.UPID, lineage.Generation+last.UPID
		if slices.Contains(beginnings, last.Type) {
			lineage.Since = time.Unix(last.StartTime, 0)
		}
	}
	sum := sha256.Sum256([]byte(Mark(config) + " " + origin))
	lineage.Identity = fmt.Sprintf("%s-%x", guest.Type, sum[:12])
	return lineage, nil
}

// after orders the tasks of one node. Within a second, their process ids do.
func (t Task) after(other Task) bool {
	return t.StartTime > other.StartTime || t.StartTime == other.StartTime && t.UPID > other.UPID
}
