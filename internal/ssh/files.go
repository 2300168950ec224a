package ssh

import (
	"context"
	"strconv"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/shell"
)

const fileTimeout = time.Minute

// Files is the file system of a host or a container.
type Files interface {
	// Look follows path to its end, and reads at most limit bytes there.
	Look(ctx context.Context, path string, limit int) (File, error)
	// Write replaces a file's content or creates it, and keeps its mode and
	// owner. It refuses a path that leads through a symbolic link.
	Write(ctx context.Context, path string, content []byte) (atomic bool, err error)
}

// File is what was found at a path.
type File struct {
	// Path has no symbolic link in it.
	Path     string
	State    State
	Size     int64
	Modified time.Time
	Content  []byte
}

// State says whether a file could be read.
type State string

// The states. Size and Modified are set for Readable and Unreadable.
const (
	Readable   State = "readable"
	Unreadable State = "unreadable"
	Absent     State = "absent"
	// Irregular is a folder, a device, a pipe or a socket.
	Irregular State = "irregular"
)

// Files returns the file system at the end of a route, or that of a container
// on the node there. SFTP acts as the user who logged in, so under sudo and in
// a container fixed shell scripts do the work.
func (h *Hosts) Files(route plan.SSHRoute, container int) Files {
	if route.Sudo || container != 0 {
		return scriptFiles{h, route, container}
	}
	return sftpFiles{h, route}
}

// Line returns the line that runs argv on a route: in a container unless that
// is 0, and under sudo if the route says so.
func Line(route plan.SSHRoute, container int, argv []string) string {
	var prefix []string
	if route.Sudo {
		prefix = append(prefix, "sudo", "-n", "--")
	}
	if container != 0 {
		prefix = append(prefix, "pct", "exec", strconv.Itoa(container), "--")
	}
	return shell.Quote(append(prefix, argv...))
}

// Redirected is the error for a path that does not end where it was judged to.
func Redirected(path string) error {
	return fault.New(fault.Conflict, "%q now leads through a symbolic link, so it was left alone.", path).
		Fix("Call again, so that the file that it leads to is judged.")
}
