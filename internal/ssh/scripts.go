package ssh

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/clip"
	"interlock/internal/fault"
	"interlock/internal/plan"
)

// The scripts need only what both GNU coreutils and BusyBox have. A path
// reaches them as an argument, never as part of their text.
var (
	//go:embed look.sh
	lookScript string
	//go:embed write.sh
	writeScript string
)

// The exit codes of write.sh.
const (
	exitNoFolder   = 3
	exitRedirected = 4
)

type scriptFiles struct {
	hosts     *Hosts
	route     plan.SSHRoute
	container int
}

func (f scriptFiles) Look(ctx context.Context, path string, limit int) (File, error) {
	const longestHeader = 8 << 10
	stdout := &bounded{room: limit + longestHeader}
	var stderr clip.Stream
	end, err := f.hosts.run(ctx, f.route, f.command(lookScript, "interlock-look", path, limit), stdout, &stderr)
	if end == nil {
		return File{}, err
	}
	if err != nil || end.mayBeRunning {
		return File{}, fault.New(fault.Unreachable, "Reading %q %s broke off.", path, f.where())
	}
	if end.code == nil || *end.code != 0 {
		return File{}, f.failed("read", path, end, &stderr)
	}
	file, err := parseLook(stdout.kept)
	if err != nil {
		return File{}, fault.New(fault.BackendError, "Reading %q %s gave an answer that makes no sense. Does the login print a greeting?", path, f.where())
	}
	return file, nil
}

func parseLook(answer []byte) (File, error) {
	fields := bytes.SplitN(answer, []byte{0}, 5)
	if len(fields) != 5 {
		return File{}, errors.New("too few fields")
	}
	state := State(fields[0])
	if state != Readable && state != Unreadable && state != Absent && state != Irregular {
		return File{}, errors.New("unknown state")
	}
	size, errSize := strconv.ParseInt(string(fields[1]), 10, 64)
	modified, errTime := strconv.ParseInt(string(fields[2]), 10, 64)
	file := File{State: state, Size: size, Modified: time.Unix(modified, 0), Path: string(fields[3]), Content: fields[4]}
	return file, errors.Join(errSize, errTime)
}

func (f scriptFiles) Write(ctx context.Context, path string, content []byte) (atomic bool, err error) {
	command := f.command(writeScript, "interlock-write", path, len(content))
	command.Stdin = content
	var printed clip.Stream
	end, err := f.hosts.run(ctx, f.route, command, &printed, &printed)
	switch {
	case end == nil:
		return false, err
	case end.code == nil:
		return false, fault.New(fault.OutcomeUnknown, "Writing %q %s broke off. It holds either the old content or the new.", path, f.where())
	case *end.code == exitNoFolder:
		return false, fault.New(fault.NotFound, "The folder of %q does not exist %s.", path, f.where())
	case *end.code == exitRedirected:
		return false, Redirected(path)
	case *end.code != 0:
		return false, f.failed("write", path, end, &printed)
	}
	return true, nil
}

func (f scriptFiles) command(script, name, path string, size int) Command {
	argv := []string{"/bin/sh", "-c", script, name, path, strconv.Itoa(size)}
	return Command{Line: Line(f.route, f.container, argv), Timeout: fileTimeout}
}

// causes are the complaints of sudo, pct, the shell and the kernel that a fault may repeat.
var causes = []string{
	"a password is required", "is not allowed to execute", "is not in the sudoers file", "you must have a tty",
	"not running", "the content was cut short",
	"No space left on device", "Disk quota exceeded", "Read-only file system", "Permission denied", "Operation not permitted",
	"Device or resource busy", "Input/output error", "File name too long", "Too many levels of symbolic links",
	"No such file or directory", "not found",
}

// failed never quotes what was printed. A fault reaches Slack and the record,
// and a login that does not run the script may echo the file's content.
func (f scriptFiles) failed(verb, path string, end *ending, printed *clip.Stream) error {
	text, _ := printed.Text()
	cause := "the script was killed"
	if i := slices.IndexFunc(causes, func(cause string) bool { return strings.Contains(text, cause) }); i >= 0 {
		cause = fmt.Sprintf("the machine said %q", causes[i])
	} else if end.code != nil {
		cause = fmt.Sprintf("the script ended with exit code %d", *end.code)
	}
	return fault.New(fault.BackendError, "Cannot %s %q %s: %s.", verb, path, f.where(), cause)
}

func (f scriptFiles) where() string {
	if f.container != 0 {
		return fmt.Sprintf("in container %d", f.container)
	}
	return "on SSH host " + f.route.Host
}

// bounded drops what it has no room for. The machine that runs a script
// decides what its programs do, so the limit that they are given binds nothing.
type bounded struct {
	kept []byte
	room int
}

func (b *bounded) Write(p []byte) (int, error) {
	b.kept = append(b.kept, p[:min(len(p), b.room-len(b.kept))]...)
	return len(p), nil
}
