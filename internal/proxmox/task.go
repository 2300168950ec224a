package proxmox

import (
	"context"
	"net/url"
	"strconv"
	"strings"
)

// Task is a task's status, or its row in a list.
type Task struct {
	UPID      string `json:"upid"`
	Node      string `json:"node"`
	Type      string `json:"type"`
	ID        string `json:"id"`
	User      string `json:"user"`
	TokenID   string `json:"tokenid"`
	StartTime int64  `json:"starttime"`
	// EndTime is given in lists only.
	EndTime int64 `json:"endtime"`
	// Status is [Running] or [Stopped].
	Status string `json:"status"`
	// ExitStatus is "OK", "WARNINGS: 2" or the error, once the task has stopped.
	ExitStatus string `json:"exitstatus"`
}

// Succeeded reports whether the task ended well, be it with warnings.
func (t Task) Succeeded() bool {
	return t.ExitStatus == "OK" || strings.HasPrefix(t.ExitStatus, "WARNINGS: ")
}

// Tasks lists a node's tasks, newest first. The query takes Proxmox's filters;
// without source=all it leaves out the tasks that are running.
func (v *View) Tasks(ctx context.Context, node string, query url.Values) ([]Task, error) {
	path, err := v.nodePath(ctx, node)
	if err != nil {
		return nil, err
	}
	tasks, err := v.Get[[]Task](ctx, path+"/tasks", query)
	for i := range tasks { // a list puts the exit status under status
		if task := &tasks[i]; task.EndTime == 0 {
			task.Status = Running
		} else {
			task.Status, task.ExitStatus = Stopped, task.Status
		}
	}
	return tasks, err
}

// Task returns a task's status.
func (v *View) Task(ctx context.Context, upid UPID) (Task, error) {
	if _, err := v.nodePath(ctx, upid.Node); err != nil {
		return Task{}, err
	}
	return v.Get[Task](ctx, upid.path()+"/status", nil)
}

// TaskLog returns the last lines of a task's log.
func (v *View) TaskLog(ctx context.Context, upid UPID, lines int) ([]string, error) {
	if _, err := v.nodePath(ctx, upid.Node); err != nil {
		return nil, err
	}
	log := logTail{keep: lines}
	err := log.catchUp(ctx, v, upid)
	return log.lines, err
}

// logTail is the end of a task's log, read a page at a time.
type logTail struct {
	keep  int
	read  int
	lines []string
}

func (l *logTail) catchUp(ctx context.Context, v *View, upid UPID) error {
	const pageSize = 5000
	type line struct {
		Text string `json:"t"`
	}
	for {
		page, err := v.Get[[]line](ctx, upid.path()+"/log", url.Values{"start": {strconv.Itoa(l.read)}, "limit": {strconv.Itoa(pageSize)}})
		if err != nil || len(page) == 1 && page[0].Text == "no content" { // Proxmox's word for an empty log
			return err
		}
		l.read += len(page)
		for _, line := range page[max(0, len(page)-l.keep):] {
			l.lines = append(l.lines, line.Text)
		}
		l.lines = l.lines[max(0, len(l.lines)-l.keep):]
		if len(page) < pageSize {
			return nil
		}
	}
}
