package inspect

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/pveapi"
)

// edit is one setting that a request sets, removes or reverts.
type edit struct {
	key, value string
	revert     bool
}

// edits returns what a change of configuration does, with its secrets masked.
func edits(request *plan.Request) []edit {
	var all []edit
	for _, name := range slices.Sorted(maps.Keys(request.Params)) {
		switch value := param(request, name); name {
		case "digest", "skiplock", "force", "background_delay", "import-working-storage":
		case "delete", "idlist", "revert":
			for _, key := range proxmox.Split(value) {
				all = append(all, edit{key: key, revert: name == "revert"})
			}
		default:
			all = append(all, edit{key: name, value: value})
		}
	}
	return all
}

// asStored foretells what Proxmox makes of a value, as far as later steps depend on it.
func asStored(key, value string) string {
	if key == "tags" {
		return strings.Join(normalTags(proxmox.Split(value)), ";")
	}
	if proxmox.IsDiskKey(key) { // STORAGE:32 allocates 32 GiB
		_, name, _ := strings.Cut(proxmox.Property(value, "", "file", "volume"), ":")
		if gibibytes, err := strconv.ParseFloat(name, 64); err == nil && gibibytes > 0 {
			return withSize(value, name+"G")
		}
	}
	return value
}

func withSize(disk, size string) string {
	items := slices.DeleteFunc(strings.Split(disk, ","), func(item string) bool { return strings.HasPrefix(item, "size=") })
	return strings.Join(append(items, "size="+size), ",")
}

// checkSettings shows each setting's old value, and binds the step to it.
func (c *apiCheck) checkSettings() {
	g := c.subject
	var erased []proxmox.Disk
	for _, edit := range edits(c.step.API) {
		change := plan.Change{Key: edit.key, Before: shown(g.Config, edit.key), After: edit.value}
		if edit.revert {
			change.After = "(the value now in effect)"
		}
		c.step.Changes = append(c.step.Changes, change)
		if g.sureOf(edit.key) {
			c.step.Preconditions = append(c.step.Preconditions, g.fact(aspectSetting(edit.key), change.Before))
		}
		if edit.value == "" && !edit.revert && (strings.HasPrefix(edit.key, "unused") || c.call.Flag("force")) {
			erased = append(erased, proxmox.Config{edit.key: g.Config[edit.key]}.Disks()...)
		}
	}
	if len(erased) > 0 {
		c.note("Disks lost", listDisks(erased))
		c.undo = "no: the disks are erased"
	}
}

func shown(config proxmox.Config, key string) string {
	if config[key] == "" {
		return ""
	}
	return pveapi.MaskSetting(key, config[key])
}

// bookkeeping holds the keys that a rollback does not bring back as they are.
var bookkeeping = []string{"description", "digest", "parent", "runningcpu", "runningmachine", "snapstate", "snaptime", "vmgenid", "vmstate"}

// difference returns the settings that a rollback would change.
func difference(before, after proxmox.Config) []plan.Change {
	var changes []plan.Change
	for _, key := range union(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[key] != after[key] && !slices.Contains(bookkeeping, key) && !strings.HasPrefix(key, "unused") {
			changes = append(changes, plan.Change{Key: key, Before: shown(before, key), After: shown(after, key)})
		}
	}
	return changes
}

// checkResize makes a relative size absolute, so that what is shown is the
// size that the disk gets, however often it is asked for.
func (c *apiCheck) checkResize() error {
	g, key, size := c.subject, c.call.Text("disk"), c.call.Text("size")
	var keys []string
	for _, disk := range g.Config.Disks() {
		keys = append(keys, disk.Key)
	}
	if !slices.Contains(keys, key) {
		return fault.New(fault.NotFound, "%s has no disk %q. %s", title(g), key, fault.Choices(key, keys)).Fix("Call get_guest to see its disks.")
	}
	before := proxmox.Property(g.Config[key], "size")
	growth, relative := strings.CutPrefix(size, "+")
	switch {
	case relative && before == "":
		return conflict("The size of %s is not known, so it cannot grow by an amount.", key).Fix("Give the size that it should have.")
	case relative:
		size = formatSize(parseSize(before) + parseSize(growth))
		c.step.API.Params["size"], _ = jsontext.AppendQuote(nil, size)
	case parseSize(size) < parseSize(before):
		return conflict("Disk %s of %s has %s, and Proxmox cannot shrink it to %s.", key, g.Target, before, size)
	}
	c.step.Changes = []plan.Change{{Key: key + " size", Before: before, After: size}}
	return nil
}

const sizeUnits = "KMGT"

// parseSize reads a size in Proxmox's form, such as 1.5G, as bytes.
func parseSize(size string) float64 {
	digits := strings.TrimRight(size, sizeUnits)
	number, _ := strconv.ParseFloat(digits, 64)
	if unit := size[len(digits):]; unit != "" {
		number = math.Ldexp(number, 10*(strings.Index(sizeUnits, unit)+1))
	}
	return math.Floor(number)
}

func formatSize(bytes float64) string {
	var unit string
	for _, next := range sizeUnits {
		if math.Mod(bytes, 1024) != 0 {
			break
		}
		bytes, unit = bytes/1024, string(next)
	}
	return fmt.Sprintf("%.0f%s", bytes, unit)
}
