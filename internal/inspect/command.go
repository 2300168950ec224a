package inspect

import (
	"context"
	"slices"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/shell"
	"interlock/internal/ssh"
)

// builtins have no program of their own to run without a shell.
var builtins = []string{
	".", ":", "alias", "cd", "command", "eval", "exec", "exit", "export", "hash", "read",
	"set", "times", "trap", "type", "ulimit", "umask", "unset", "wait",
}

func (i *Inspector) command(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	command := *op.Command
	op.Command, command.Stdin = &command, plan.Digest{}
	if len(command.Argv) > 0 {
		command.Text = shell.Quote(command.Argv)
	}
	if len(op.Sealed.Input) > 0 {
		command.Stdin = plan.DigestOf(op.Sealed.Input)
	}
	switch {
	case strings.TrimSpace(command.Text) == "" || strings.Contains(command.Text, "\x00"):
		return plan.Step{}, fault.New(fault.InvalidArgument, "command must not be blank, or hold a NUL byte.")
	case command.TimeoutSeconds <= 0:
		return plan.Step{}, fault.New(fault.InvalidArgument, "timeout_seconds must be at least 1.")
	}
	m, err := i.machine(ctx, command.Place, scope)
	if err != nil {
		return plan.Step{}, err
	}
	command.Place, command.Route, command.Foreign = m.place, m.route, m.foreign
	if m.route.SSH != nil {
		command.Sent, err = sentOverSSH(command)
	} else {
		command.Sent, err = sentToAgent(command)
	}
	if err != nil {
		return plan.Step{}, err
	}
	action := plan.GuestExec
	if command.Host != "" {
		action = plan.SSHExec
	}
	return m.step("Run a command", action, plan.Exec, op), nil
}

func sentOverSSH(command plan.Command) ([]string, error) {
	line := command.Text
	if command.Route.SSH.Sudo || command.VMID != 0 {
		argv, _ := arguments(command)
		line = ssh.Line(*command.Route.SSH, command.VMID, argv)
	}
	switch {
	case command.Foreign && (len(command.Argv) > 0 || command.VMID != 0):
		return nil, fault.New(fault.Unsupported, "The shell of SSH host %s is not POSIX, so Interlock cannot quote arguments for it.", command.Route.SSH.Host).
			Fix("Call ssh_exec with command, written for that shell.")
	case len(line) > ssh.MaxLine:
		return nil, fault.New(fault.InvalidArgument, "command takes %d bytes once it is quoted, and the limit is %d.", len(line), ssh.MaxLine).
			Fix("Send the script as stdin to the command sh.")
	}
	return []string{line}, nil
}

func sentToAgent(command plan.Command) ([]string, error) {
	argv, needsShell := arguments(command)
	switch {
	case needsShell && command.Foreign:
		return nil, fault.New(fault.InvalidArgument, "command needs /bin/sh, and VM %d runs Windows.", command.VMID).
			Fix(`Give argv instead, such as ["cmd.exe", "/c", "dir C:\\"].`)
	case command.Stdin.Size > proxmox.MaxAgentInput:
		return nil, fault.New(fault.InvalidArgument, "stdin has %d bytes, and a guest agent takes %d.", command.Stdin.Size, proxmox.MaxAgentInput)
	}
	return argv, nil
}

// arguments returns the command as one program with its arguments, so that all
// of it runs under sudo or inside the guest. A shell is added only if it is
// needed, which lets sudoers go on naming programs.
func arguments(command plan.Command) (argv []string, needsShell bool) {
	if len(command.Argv) > 0 {
		return command.Argv, false
	}
	if argv, ok := shell.Split(command.Text); ok && !slices.Contains(builtins, argv[0]) {
		return argv, false
	}
	return []string{"/bin/sh", "-c", command.Text}, true
}
