package execute

import (
	"cmp"
	"context"
	"strings"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

func (e *Executor) followAPI(ctx context.Context, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	var result plan.Result
	client, err := e.clusters.Client(step.API.Cluster)
	if err != nil {
		return result, lostTrack(ctx, err)
	}
	if progress == nil {
		progress = func(string) {}
	}
	if handle.ID != noTask {
		if result, err = followTask(ctx, client, step, handle, progress); err != nil {
			return result, err
		}
	}
	for _, guest := range awaited(step) {
		if err := await(ctx, client, step, guest, progress); err != nil {
			return result, err
		}
	}
	err = cmp.Or(awaitBoot(ctx, client, step), checkAll(ctx, client, step))
	refresh(ctx, client, step, &result)
	return result, err
}

func followTask(ctx context.Context, client *proxmox.Client, step plan.Step, handle plan.Handle, progress func(string)) (plan.Result, error) {
	result := plan.Result{UPID: handle.ID}
	upid, err := proxmox.ParseUPID(handle.ID)
	if err != nil {
		return result, lostTrack(ctx, err)
	}
	secrets := proxmox.SecretsOf(step.Sealed.Params)
	clean := func(line string) string {
		const longest = 1000
		line = secrets.Scrub(line)
		return strings.ToValidUTF8(line[:min(len(line), longest)], "")
	}
	task, log, err := client.FollowTask(ctx, upid, func(line string) { progress(clean(line)) })
	if err != nil {
		return result, lostTrack(ctx, err)
	}
	result.ExitStatus = clean(task.ExitStatus)
	for _, line := range log {
		result.Log = append(result.Log, clean(line))
	}
	switch {
	case task.Succeeded():
		return result, nil
	case task.ExitStatus == "", task.ExitStatus == "unexpected status": // its worker died before the last line
		return result, fault.New(fault.OutcomeUnknown, "The %s task stopped without saying how it ended.", upid.Type)
	default:
		return result, fault.New(fault.TaskFailed, "The %s task failed: %s", upid.Type, result.ExitStatus)
	}
}

// lostTrack words a failure to watch a step that was started, and so may have run.
func lostTrack(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.OutcomeUnknown, "The step was started, and could not be followed to its end. %s", fault.From(err).Message)
}
