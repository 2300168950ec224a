package execute

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"interlock/internal/clip"
	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
	"interlock/internal/ssh"
)

// signalNames holds the numbers on which Linux and the BSDs agree, spelt as SSH does.
var signalNames = map[int64]string{
	1: "HUP", 2: "INT", 3: "QUIT", 4: "ILL", 6: "ABRT", 8: "FPE", 9: "KILL", 11: "SEGV", 13: "PIPE", 14: "ALRM", 15: "TERM",
}

// startCommand runs an SSH command to its end, since no handle could find it
// again once its connection is gone.
func (e *Executor) startCommand(ctx context.Context, step plan.Step) (plan.Handle, plan.Result, error) {
	command := step.Command
	if route := command.Route.SSH; route != nil {
		output, err := e.hosts.Run(ctx, *route, ssh.Command{Line: command.Sent[0], Stdin: step.Sealed.Input, Timeout: timeoutOf(command)})
		return plan.Handle{}, plan.Result{Output: output}, err
	}
	client, err := e.clusters.Client(command.Cluster)
	if err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	pid, err := client.Exec(ctx, proxmox.Agent(command.Route.GuestAgent), command.Sent, step.Sealed.Input)
	if err != nil {
		return plan.Handle{}, plan.Result{}, err
	}
	return plan.Handle{ID: pid, Started: time.Now()}, plan.Result{}, nil
}

// followCommand asks at least once, so a result that waited out a restart is
// collected even if the timeout has passed.
func (e *Executor) followCommand(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	command := step.Command
	lost := func(err error) (plan.Result, error) {
		return plan.Result{Output: &plan.Output{MayBeRunning: true}},
			fault.New(fault.OutcomeUnknown, "Process %s was started in VM %d, and its result is lost. %s", handle.ID, command.VMID, fault.From(err).Message)
	}
	client, err := e.clusters.Client(command.Cluster)
	if err != nil {
		return lost(err)
	}
	progress(fmt.Sprintf("Running as process %s.", handle.ID))
	var process proxmox.Process
	var unanswered error
	err = proxmox.Poll(ctx, func() (bool, error) {
		process, unanswered = client.ExecStatus(ctx, proxmox.Agent(command.Route.GuestAgent), handle.ID)
		return process.Exited || proxmox.Forgotten(unanswered) || time.Since(handle.Started) >= timeoutOf(command), nil
	})
	switch {
	case err != nil:
		return plan.Result{}, err
	case unanswered != nil:
		return lost(unanswered)
	case !process.Exited:
		return plan.Result{Output: &plan.Output{MayBeRunning: true}},
			fault.New(fault.Timeout, "The command did not end within %s, and is still running as process %s.", timeoutOf(command), handle.ID).
				Fix("A guest agent cannot stop a process, or show its output before it ends. To stop it, run kill %s.", handle.ID)
	}
	return plan.Result{Output: outputOf(process)}, nil
}

func outputOf(process proxmox.Process) *plan.Output {
	var streams clip.Streams
	_, _ = streams.Stdout.Write(process.Stdout)
	_, _ = streams.Stderr.Write(process.Stderr)
	output := streams.Output()
	output.ExitCode = process.ExitCode
	output.Truncated = output.Truncated || process.StdoutTruncated || process.StderrTruncated
	if process.Signal != nil {
		if output.Signal = signalNames[*process.Signal]; output.Signal == "" {
			output.Signal = strconv.FormatInt(*process.Signal, 10)
		}
	}
	return output
}

func timeoutOf(command *plan.Command) time.Duration {
	return time.Duration(command.TimeoutSeconds) * time.Second
}
