package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/internal/plan"
	"interlock/internal/proxmox"
)

var taskTools = []*tool{
	look[listTasks, list[taskRow]](Definition{
		Name: "list_tasks", Title: "List Proxmox tasks",
		Description: "List Proxmox tasks, newest first, to learn what happened. A backup job has type vzdump and often no vmid. " +
			"For a task's log use get_task. Returns upid, status, error and times.",
	}),
	look[getTask, taskDetail](Definition{
		Name: "get_task", Title: "Read a task and its log",
		Description: "Read one Proxmox task from list_tasks, to learn why it failed. For a request of yours use wait_request. " +
			"Returns its status, the log's error lines and the log's end.",
	}),
}

// The statuses of a task that has stopped.
const (
	taskOK     = "ok"
	taskFailed = "failed"
)

type taskRow struct {
	UPID       string    `json:"upid"`
	Node       string    `json:"node"`
	Type       string    `json:"type"`
	VMID       int       `json:"vmid,omitzero"`
	Status     string    `json:"status"`
	ExitStatus string    `json:"exit_status,omitzero"`
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
}

func taskStatus(task proxmox.Task) string {
	switch {
	case task.Status == proxmox.Running:
		return proxmox.Running
	case task.Succeeded():
		return taskOK
	default:
		return taskFailed
	}
}

func rowOfTask(task proxmox.Task) taskRow {
	vmid, _ := strconv.Atoi(task.ID) // 0 if the task is about something else
	return taskRow{task.UPID, task.Node, task.Type, vmid, taskStatus(task), clip(task.ExitStatus), moment(task.StartTime), moment(task.EndTime)}
}

type listTasks struct {
	Node   string `json:"node,omitzero" about:"Only this node's."`
	VMID   int    `json:"vmid,omitzero" about:"Only this guest's." min:"100" max:"999999999"`
	Type   string `json:"type,omitzero" about:"Like vzdump or qmstart."`
	Status string `json:"status,omitzero" about:"Only these." enum:"running,ok,failed"`
	paging
	inCluster
}

// tasksPerNode is how far back a node's matching tasks are read.
const tasksPerNode = 1000

func (a *listTasks) query() url.Values {
	query := url.Values{"source": {"all"}, "limit": {strconv.Itoa(tasksPerNode)}}
	if a.VMID != 0 {
		query.Set("vmid", strconv.Itoa(a.VMID))
	}
	if a.Type != "" {
		query.Set("typefilter", a.Type)
	}
	if a.Status == taskFailed {
		query.Set("errors", "1")
	}
	return query
}

func (a *listTasks) answer(ctx context.Context) (list[taskRow], error) {
	inventory, err := a.inventory(ctx, a.Node)
	if err != nil {
		return list[taskRow]{}, err
	}
	nodes := slices.DeleteFunc(slices.Clone(inventory.Nodes), func(n proxmox.Resource) bool { return !allows(a.Node, n.Node) })
	tasks, missing, err := gather(ctx, inventory, nodes, func(ctx context.Context, node proxmox.Resource) ([]proxmox.Task, error) {
		return a.view.Tasks(ctx, node.Node, a.query())
	})
	read := map[string]int{}
	for _, task := range tasks {
		if read[task.Node]++; read[task.Node] == tasksPerNode {
			missing = append(missing, fmt.Sprintf("%s: Only its newest %d matching tasks were read.", task.Node, tasksPerNode))
		}
	}
	tasks = slices.DeleteFunc(tasks, func(task proxmox.Task) bool { return !allows(a.Status, taskStatus(task)) })
	l := page(a.paging, tasks, func(task proxmox.Task) position { return position{rank: -task.StartTime, name: task.UPID} }, rowOfTask)
	l.Missing = missing
	return l, err
}

type getTask struct {
	UPID     string `json:"upid" about:"The task."`
	LogLines int    `json:"log_lines,omitzero" about:"Default 30." min:"1" max:"1000"`
	inCluster
	task proxmox.UPID
}

func (a *getTask) prepare(c *Catalog) (err error) {
	a.task, err = proxmox.ParseUPID(a.UPID)
	return cmp.Or(err, a.inCluster.prepare(c))
}

func (a *getTask) subject() plan.Target { return a.nodeSubject(a.task.Node) }

type taskDetail struct {
	taskRow
	User string `json:"user"`
	// Errors matters for a backup job, which goes on after one guest has failed.
	Errors []string `json:"errors,omitempty"`
	Log    []string `json:"log"`
}

const (
	defaultLogLines = 30
	// searchedLogLines is how much of a log's end is searched for errors.
	searchedLogLines = 50_000
	mostErrorLines   = 20
)

func (a *getTask) answer(ctx context.Context) (taskDetail, error) {
	task, err := a.view.Task(ctx, a.task)
	if err != nil {
		return taskDetail{}, err
	}
	log, err := a.view.TaskLog(ctx, a.task, searchedLogLines)
	detail := taskDetail{taskRow: rowOfTask(task), User: a.task.User}
	tail := len(log) - cmp.Or(a.LogLines, defaultLogLines)
	for i, line := range log {
		if strings.Contains(line, "ERROR") && len(detail.Errors) < mostErrorLines {
			detail.Errors = append(detail.Errors, clip(line))
		}
		if i >= tail {
			detail.Log = append(detail.Log, clip(line))
		}
	}
	return detail, err
}
