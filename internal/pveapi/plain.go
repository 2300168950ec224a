package pveapi

import (
	"regexp"
	"slices"
	"strings"
)

// An allowList names the parameters that a write may have, each with the test
// that its value must pass.
type allowList map[string]func(value string) bool

// allow lists parameters that may have any value.
func allow(names string) allowList {
	return allowList{}.and(names, func(string) bool { return true })
}

func (list allowList) and(names string, ok func(value string) bool) allowList {
	for name := range strings.FieldsSeq(names) {
		list[name] = ok
	}
	return list
}

// Left out on purpose: passthrough (hostpci, usb, parallel, virtiofs, ivshmem),
// code for the node (args, hookscript), its files (cicustom), another guest's
// identity (smbios1, vmgenid), and HA.
var plainVM = allow(`vmid name description tags pool storage template protection onboot start startup
	memory balloon shares allow-ksm cores sockets smp vcpus cpu cpulimit cpuunits numa
	arch bios machine ostype scsihw boot bootdisk acpi kvm hotplug agent localtime reboot tdf
	audio0 keyboard spice_enhancements tablet vga watchdog net[n]
	citype ciuser cipassword ciupgrade sshkeys ipconfig[n] nameserver searchdomain`).
	and("ide[n] sata[n] scsi[n] virtio[n] efidisk0 tpmstate0", plainDrive).
	and("cdrom", func(value string) bool { return plainDrive(value + ",media=cdrom") }).
	and("serial[n]", is("socket")).
	and("rng0", is("/dev/urandom", "source=/dev/urandom"))

var plainContainer = allow(`vmid hostname description tags pool storage template protection onboot start startup
	memory swap cores cpulimit cpuunits arch ostype timezone cmode console tty bwlimit
	net[n] nameserver searchdomain password ssh-public-keys`).
	and("ostemplate", containerTemplate.MatchString).
	and("rootfs mp[n]", plainMount).
	and("features", plainFeatures).
	and("unprivileged", is("1"))

// The other modes suspend or stop the guest.
var plainBackup = allow(`vmid all exclude pool storage compress zstd pigz bwlimit ionice lockwait performance fleecing
	notes-template notification-mode mailnotification pbs-change-detection-mode protected quiet stdexcludes`).
	and("mode", is("snapshot"))

var (
	newVolume         = regexp.MustCompile(`^[a-zA-Z][\w.-]*:\d+(\.\d+)?$`)
	cloudInitDrive    = regexp.MustCompile(`^[a-zA-Z][\w.-]*:cloudinit$`)
	isoImage          = regexp.MustCompile(`^[a-zA-Z][\w.-]*:iso/[^/]+\.(?i:iso|img)$`)
	containerTemplate = regexp.MustCompile(`^[a-zA-Z][\w.-]*:vztmpl/[^/]+\.tar(\.\w+)?$`)

	driveOptions = strings.Fields(`aio backup cache detect_zeroes discard efitype format iothread media model ms-cert
		pre-enrolled-keys product queues replicate rerror ro serial size ssd vendor version werror wwn
		bps bps_rd bps_wr iops iops_max iops_rd iops_rd_max iops_wr iops_wr_max mbps mbps_max mbps_rd mbps_rd_max mbps_wr mbps_wr_max`)
	mountOptions = strings.Fields("acl backup mountoptions mp quota replicate ro size")
)

func is(values ...string) func(string) bool {
	return func(value string) bool { return slices.Contains(values, value) }
}

// plainDrive accepts a newly allocated disk, and an ISO in a CD drive.
func plainDrive(drive string) bool {
	volume, ok := soleVolume(drive, driveOptions)
	isCD := slices.Contains(strings.Split(drive, ","), "media=cdrom")
	return ok && (newVolume.MatchString(volume) || cloudInitDrive.MatchString(volume) ||
		isCD && (volume == "none" || isoImage.MatchString(volume)))
}

func plainMount(mount string) bool {
	volume, ok := soleVolume(mount, mountOptions)
	return ok && newVolume.MatchString(volume)
}

// soleVolume returns a disk's volume, if it has one and only the given options.
func soleVolume(disk string, options []string) (string, bool) {
	var volumes []string
	for key, value := range properties(disk) {
		switch {
		case key == "" || key == "file" || key == "volume":
			volumes = append(volumes, value)
		case !slices.Contains(options, key):
			return "", false
		}
	}
	return strings.Join(volumes, ""), len(volumes) == 1
}

func plainFeatures(features string) bool {
	for key, value := range properties(features) {
		if key != "nesting" && key != "keyctl" && value != "0" {
			return false
		}
	}
	return true
}

// unusual returns the parameters that the list does not allow.
func (c *Call) unusual(list allowList) []string {
	var names []string
	for _, name := range sortedKeys(c.request.Params) {
		ok, listed := list[family(name)]
		// A flag that is not listed turns something on, so leaving it off is harmless.
		if listed && !ok(c.Text(name)) || !listed && c.request.Params[name].Kind() != 'f' {
			names = append(names, name)
		}
	}
	return names
}
