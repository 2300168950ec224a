package proxmox

import (
	"context"
	"time"

	"interlock/internal/fault"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 2 * time.Second
	// patience outlasts the reboot of a node or of the network between.
	patience = 15 * time.Minute
	logLines = 30
)

// Poll calls check, less and less often, until it reports done. It outlasts
// errors that may pass, and returns one that will not or that has lasted too long.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	lastAnswer := time.Now()
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		done, err := check()
		switch {
		case err == nil && done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			lastAnswer = time.Now()
		case !mayPass(err), time.Since(lastAnswer) > patience:
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// mayPass includes a refused token, because a node whose cluster file system
// is restarting cannot check one.
func mayPass(err error) bool {
	return fault.From(err).Retryable || fault.Is(err, fault.BackendError) || fault.Is(err, fault.BackendAuth)
}

// FollowTask waits for a task to stop, and tells progress the newest line of
// its log now and then. It returns the end of that log unless the task ended OK.
func (c *Client) FollowTask(ctx context.Context, upid UPID, progress func(line string)) (Task, []string, error) {
	defer c.inventory.drop()
	var task Task
	log := logTail{keep: logLines}
	logRead := time.Now()
	err := Poll(ctx, func() (done bool, err error) {
		if task, err = c.Get[Task](ctx, upid.path()+"/status", nil); err != nil || task.Status == Stopped {
			return true, err
		}
		if seen := log.read; time.Since(logRead) >= time.Second/2 {
			logRead = time.Now()
			if log.catchUp(ctx, c.View, upid) == nil && log.read > seen {
				progress(log.lines[len(log.lines)-1])
			}
		}
		return false, nil
	})
	if err != nil || task.ExitStatus == "OK" {
		return task, nil, err
	}
	if err := log.catchUp(ctx, c.View, upid); err != nil {
		log.lines = append(log.lines, "(the rest of the log could not be read: "+err.Error()+")")
	}
	return task, log.lines, nil
}
