// Package files looks at a file inside a machine, whichever way it is reached.
// Inspection and execution share it, so that they agree on what a path means.
package files

import (
	"context"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

// Limit is the most that is read of a file, and the most that is written.
const Limit = 1 << 20

var windowsPath = regexp.MustCompile(`^[A-Za-z]:[\\/]`)

// Clean returns the one spelling of a path that is judged, shown and sent.
func Clean(file plan.File, foreign bool) (string, error) {
	name := file.Path
	if foreign && file.Route.SSH != nil && windowsPath.MatchString(name) {
		name = "/" + strings.ReplaceAll(name, `\`, "/") // as OpenSSH's SFTP server spells it
	}
	cleaned := path.Clean(name)
	switch {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "", fault.New(fault.InvalidArgument, "path must not hold control characters.")
	case !path.IsAbs(name) && (!foreign || !windowsPath.MatchString(name)):
		return "", fault.New(fault.InvalidArgument, "path must be absolute, and %q is not.", name)
	case strings.HasSuffix(name, "/") || cleaned == "/":
		return "", fault.New(fault.InvalidArgument, "path must name a file, and %q is a folder.", name)
	case strings.Contains(cleaned, `\..`) || strings.Contains(cleaned, `/..\`):
		// Windows would climb there, and a guest's ostype may not admit that it is Windows.
		return "", fault.New(fault.InvalidArgument, "path must not have .. beside a backslash.")
	case !path.IsAbs(name):
		return name, nil
	}
	return cleaned, nil
}

// TakenAsNamed reports whether an operation is judged by its path as it is
// given, and not by where that leads. A guest agent cannot tell. Directly in
// /etc, and in /proc and /sys, links are made only by root and the kernel, and
// their names are the known ones: /etc/os-release, /proc/mounts.
func TakenAsNamed(file plan.File) bool {
	system := path.Dir(file.Path) == "/etc" || strings.HasPrefix(file.Path, "/proc/") || strings.HasPrefix(file.Path, "/sys/")
	return file.Route.SSH == nil || system && !file.Write
}

// Look finds what is at a file's path. It reads limit bytes, or more in a VM.
func Look(ctx context.Context, views proxmox.Views, hosts *ssh.Hosts, file plan.File, limit int) (ssh.File, error) {
	if file.Route.SSH != nil {
		return hosts.Files(*file.Route.SSH, file.VMID).Look(ctx, file.Path, limit)
	}
	view, err := views.View(file.Cluster)
	if err != nil {
		return ssh.File{}, err
	}
	read, err := view.ReadFile(ctx, proxmox.Agent(file.Route.GuestAgent), file.Path)
	if fault.Is(err, fault.NotFound) {
		return ssh.File{Path: file.Path, State: ssh.Absent}, nil
	}
	return ssh.File{Path: file.Path, State: ssh.Readable, Size: int64(len(read.Content)), Content: read.Content}, err
}
