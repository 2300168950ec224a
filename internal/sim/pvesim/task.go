package pvesim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const administrator = "root@pam"

type task struct {
	upid, node, kind, id, user string
	pid, pstart                int
	started, ended             time.Time
	// exit is empty while the task runs.
	exit string
	log  []string
	// end ends a running task: with the error, or else by doing its work.
	end func(error)
}

// job is what a task does.
type job struct {
	kind string
	// id is by default the VMID of the call's guest.
	id string
	// refused, if not nil, is a check that Proxmox makes only inside the task.
	refused error
	// lock is held on the guest while the task runs.
	lock string
	// work has the effect, when the task's time is up.
	work func(*task) error
	// undo clears up after a task that has failed.
	undo func()
}

// ending is how a task yet to start is to end.
type ending struct {
	kind    string
	failure error
	log     []string
}

// SetTaskDuration changes [Options.TaskDuration] for tasks yet to start.
func (s *Server) SetTaskDuration(d time.Duration) { s.change(func() { s.taskDuration = d }) }

// HoldTasks keeps tasks running, without their effect, until release is called.
func (s *Server) HoldTasks() (release func()) {
	s.change(func() { s.holds++ })
	return sync.OnceFunc(func() {
		s.change(func() {
			if s.holds--; s.holds == 0 {
				for _, end := range s.held {
					end()
				}
				s.held = nil
			}
		})
	})
}

// FailNextTask makes the next task of a type ("qmstart", or "" for any) write
// the lines to its log and fail with the message, without its effect.
func (s *Server) FailNextTask(taskType, message string, log ...string) {
	s.change(func() { s.endings = append(s.endings, ending{taskType, errors.New(message), log}) })
}

// WarnNextTask makes the next task of a type ("" for any) succeed with "WARNINGS: 1".
func (s *Server) WarnNextTask(taskType, warning string) {
	s.change(func() { s.endings = append(s.endings, ending{kind: taskType, log: []string{"WARN: " + warning}}) })
}

// RunningTasks returns the UPIDs of the tasks that have not ended.
func (s *Server) RunningTasks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var upids []string
	for _, t := range s.tasks {
		if t.exit == "" {
			upids = append(upids, t.upid)
		}
	}
	return upids
}

func (s *Server) newTask(nodeName, kind, id, user string, started time.Time) *task {
	s.lastPID++
	t := &task{node: nodeName, kind: kind, id: id, user: user, pid: s.lastPID, pstart: s.lastPID * 97, started: started}
	t.upid = fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:%s:", nodeName, t.pid, t.pstart, started.Unix(), kind, id, user)
	s.tasks = append(s.tasks, t)
	s.taskByUPID[t.upid] = t
	return t
}

// recordTask adds a task that an administrator ran.
func (s *Server) recordTask(nodeName, kind, id string, at time.Time, failure error, log ...string) {
	t := s.newTask(nodeName, kind, id, administrator, at)
	t.log = log
	t.close(at, failure)
}

// run starts a task for a call and returns its UPID.
func (s *Server) run(c *call, j job) (any, error) {
	if j.id == "" && c.guest != nil {
		j.id = c.guest.id()
	}
	t := s.newTask(c.node.name, j.kind, j.id, TokenID, time.Now())
	if j.refused != nil {
		t.close(t.started, j.refused)
		return t.upid, nil //nolint:nilerr // The task fails, not the call.
	}
	if j.lock != "" {
		c.guest.Config["lock"] = j.lock
	}
	t.end = func(err error) {
		if t.exit != "" {
			return
		}
		if j.lock != "" {
			delete(c.guest.Config, "lock")
		}
		if err == nil {
			err = j.work(t)
		}
		if err != nil && j.undo != nil {
			j.undo()
		}
		t.close(time.Now(), err)
	}
	planned := s.takeEnding(j.kind)
	t.log = slices.Clone(planned.log)
	end := func() { t.end(planned.failure) }
	s.after(s.taskDuration, func() {
		if s.holds > 0 {
			s.held = append(s.held, end)
		} else {
			end()
		}
	})
	return t.upid, nil
}

func (s *Server) takeEnding(kind string) ending {
	for i, e := range s.endings {
		if e.kind == "" || e.kind == kind {
			s.endings = slices.Delete(s.endings, i, i+1)
			return e
		}
	}
	return ending{}
}

func (t *task) logf(format string, args ...any) { t.log = append(t.log, fmt.Sprintf(format, args...)) }

func (t *task) close(at time.Time, failure error) {
	warnings := 0
	for _, line := range t.log {
		warnings += bit(strings.HasPrefix(line, "WARN: "))
	}
	t.ended = at
	switch {
	case failure != nil:
		t.exit = failure.Error()
		t.logf("TASK ERROR: %s", t.exit)
		return
	case warnings > 0:
		t.exit = fmt.Sprint("WARNINGS: ", warnings)
	default:
		t.exit = "OK"
	}
	t.logf("TASK %s", t.exit)
}
