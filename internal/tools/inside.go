//nolint:unparam // the constraints in tool.go fix the methods' signatures
package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"interlock/internal/arguments"
	"interlock/internal/plan"
)

var insideTools = []*tool{
	act[guestExec](Definition{
		Name: "guest_exec", Title: "Run a command in a guest", Destructive: true, Result: outputSchema,
		Description: "Run a command inside a running VM (by its guest agent) or container; for an SSH host use ssh_exec. " +
			"Plain diagnostic commands usually need no approval. Returns exit_code, stdout and stderr.",
	}),
	act[sshExec](Definition{
		Name: "ssh_exec", Title: "Run a command over SSH", Destructive: true, Result: outputSchema,
		Description: "Run a command on an SSH host from list_targets; for a guest that is not one, use guest_exec. " +
			"Plain diagnostic commands usually need no approval. Returns exit_code, stdout and stderr.",
	}),
	act[readFile](Definition{
		Name: "read_file", Title: "Read a file", ReadOnly: true, Idempotent: true, Result: fileSchema,
		Description: "Read a file on an SSH host or in a guest. Logs and some of /etc and /proc usually need no approval. " +
			"To search or tail a large file, run a command instead. Returns its content.",
	}),
	act[writeFile](Definition{
		Name: "write_file", Title: "Write a file", Destructive: true, Idempotent: true, Result: fileSchema,
		Description: "Create or replace a whole file on an SSH host or in a guest. Prefer it to shell redirection: " +
			"approvers see a diff. A VM takes 46080 bytes at most. Returns the size.",
	}),
	act[openConsole](Definition{
		Name: "open_console", Title: "Open a guest's console", Destructive: true, Result: consoleSchema,
		Description: "Ask for a running guest's screen and keyboard, for a person to use when guest_exec and ssh_exec " +
			"cannot reach it. Returns a url to give your user, who must sign in to open it.",
	}),
}

var (
	outputSchema = arguments.Outline[plan.Output]()
	fileSchema   = arguments.Outline[struct {
		Path      string `json:"path"`
		Size      int64  `json:"size"`
		Content   string `json:"content"`
		Encoding  string `json:"encoding" about:"base64 if the file is not text."`
		Truncated bool   `json:"truncated"`
		Atomic    bool   `json:"atomic"`
	}]()
	consoleSchema = arguments.Outline[struct {
		URL string `json:"url"`
	}]()
)

// command is what guest_exec and ssh_exec share. A command reaches the shell
// as one argument, which Linux limits to 128 KiB.
type command struct {
	Command        string   `json:"command,omitzero" about:"Shell command or script." max:"100000"`
	Argv           []string `json:"argv,omitempty" about:"Or: program and literal arguments." min:"1" max:"1000"`
	Stdin          string   `json:"stdin,omitzero" about:"Input; 65536 for a VM." max:"1048576"`
	TimeoutSeconds int      `json:"timeout_seconds,omitzero" about:"Default 600." min:"1" max:"86400"`
}

// longestCommand is the limit on command, which holds for all of argv too.
const longestCommand = 100_000

func (a *command) check() error {
	a.TimeoutSeconds = cmp.Or(a.TimeoutSeconds, plan.DefaultTimeoutSeconds)
	words := strings.Join(a.Argv, " ")
	switch {
	case (a.Command == "") == (a.Argv == nil):
		return invalid(`Give either "command" or "argv".`)
	case a.Argv == nil && strings.TrimSpace(a.Command) == "":
		return invalid(`Argument "command" must not be blank.`)
	case a.Argv != nil && a.Argv[0] == "":
		return invalid(`Argument "argv[0]" must name a program.`)
	case len(words) > longestCommand:
		return invalid(`Argument "argv" must be up to %d bytes in all.`, longestCommand)
	}
	return cmp.Or(refuseNUL("command", a.Command), refuseNUL("argv", words))
}

func refuseNUL(name, text string) error {
	if strings.Contains(text, "\x00") {
		return invalid("Argument %q must not hold a NUL byte.", name)
	}
	return nil
}

func (a *command) at(place plan.Place) plan.Operation {
	op := plan.Operation{Command: &plan.Command{Place: place, Text: a.Command, Argv: slices.Clone(a.Argv), TimeoutSeconds: a.TimeoutSeconds}}
	if a.Stdin != "" {
		op.Sealed.Input = []byte(a.Stdin)
		op.Command.Stdin = plan.DigestOf(op.Sealed.Input)
	}
	return op
}

type guestExec struct {
	oneGuest
	command
}

func (a *guestExec) prepare(c *Catalog) error { return cmp.Or(a.check(), a.oneGuest.prepare(c)) }

func (a *guestExec) build(context.Context, plan.Scope) (plan.Operation, error) {
	return a.at(plan.Place{Cluster: a.Cluster, VMID: a.VMID}), nil
}

type sshExec struct {
	Host string `json:"host" about:"SSH host."`
	command
	Address string `json:"address,omitzero" about:"Another IP, within the host's networks." max:"64"`
}

func (a *sshExec) prepare(c *Catalog) error { return cmp.Or(a.check(), c.checkHost(a.Host)) }

func (a *sshExec) build(context.Context, plan.Scope) (plan.Operation, error) {
	return a.at(plan.Place{Host: a.Host, Address: a.Address}), nil
}

type readFile struct {
	Host string `json:"host,omitzero" about:"SSH host."`
	VMID int    `json:"vmid,omitzero" about:"Or: guest." min:"100" max:"999999999"`
	inCluster
	Path string `json:"path" about:"Absolute path." max:"4096"`
}

func (a *readFile) prepare(c *Catalog) error {
	switch {
	case (a.Host == "") == (a.VMID == 0):
		return invalid(`Give either "host" or "vmid".`)
	case a.Host == "":
		return cmp.Or(refuseNUL("path", a.Path), a.inCluster.prepare(c))
	case a.Cluster != "":
		return invalid(`Argument "cluster" goes with "vmid", not with "host".`)
	default:
		return cmp.Or(refuseNUL("path", a.Path), c.checkHost(a.Host))
	}
}

func (a *readFile) file() *plan.File {
	return &plan.File{Host: a.Host, Cluster: a.Cluster, VMID: a.VMID, Path: a.Path}
}

func (a *readFile) build(context.Context, plan.Scope) (plan.Operation, error) {
	return plan.Operation{File: a.file()}, nil
}

type writeFile struct {
	readFile
	Content string `json:"content" about:"The whole new text." min:"0" max:"1048576"`
}

func (a *writeFile) build(context.Context, plan.Scope) (plan.Operation, error) {
	file, content := a.file(), []byte(a.Content)
	file.Write, file.Content = true, plan.DigestOf(content)
	return plan.Operation{File: file, Sealed: plan.Sealed{Input: content}}, nil
}

type openConsole struct{ oneGuest }

func (a *openConsole) build(context.Context, plan.Scope) (plan.Operation, error) {
	return plan.Operation{Console: &plan.GuestID{Cluster: a.Cluster, VMID: a.VMID}}, nil
}
