package pvesim

import (
	"errors"
	"slices"
	"strings"
)

func (t *task) identity() object {
	user, token, _ := strings.Cut(t.user, "!")
	row := object{
		"upid": t.upid, "node": t.node, "type": t.kind, "id": t.id, "user": user,
		"pid": t.pid, "pstart": t.pstart, "starttime": t.started.Unix(),
	}
	row.setText("tokenid", token)
	return row
}

// row is a task in a list, where status holds the exit status.
func (t *task) row() object {
	row := t.identity()
	if t.exit != "" {
		row["status"], row["endtime"] = t.exit, t.ended.Unix()
	}
	return row
}

func (t *task) outcome() string {
	switch {
	case t.exit == "":
		return "unknown"
	case t.exit == "OK":
		return "ok"
	case strings.HasPrefix(t.exit, "WARNINGS: "):
		return "warning"
	}
	return "error"
}

func (t *task) matches(c *call) bool {
	is := func(filter, value string) bool { return !c.args.Has(filter) || c.text(filter) == value }
	running, source, started := t.exit == "", c.text("source"), int(t.started.Unix())
	return t.node == c.node.name &&
		(source == "all" || running == (source == "active")) &&
		is("vmid", t.id) && is("typefilter", t.kind) && strings.Contains(t.user, c.text("userfilter")) &&
		(!c.flag("errors") || t.outcome() != "ok") &&
		(!c.args.Has("statusfilter") || slices.Contains(list(strings.ToLower(c.text("statusfilter"))), t.outcome())) &&
		started >= c.number("since") && started <= c.numberOr("until", started)
}

func (s *Server) nodeTasks(c *call) (any, error) {
	var rows []object
	for _, t := range slices.Backward(s.tasks) {
		if (t.user == TokenID || s.may("Sys.Audit")) && t.matches(c) {
			row := t.row()
			if t.exit == "" {
				row["status"] = "RUNNING"
			}
			rows = append(rows, row)
		}
	}
	return c.page(rows), nil
}

// clusterTasks lists the running tasks, and the latest that have ended on each node.
func (s *Server) clusterTasks(*call) (any, error) {
	const keptPerNode = 25
	var rows []object
	ended := map[string]int{}
	for _, t := range slices.Backward(s.tasks) {
		ended[t.node] += bit(t.exit != "")
		if s.may("Sys.Audit") && (t.exit == "" || ended[t.node] <= keptPerNode) {
			row := t.row()
			row["user"] = t.user
			delete(row, "tokenid")
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// withTask finds the task that the path names. The privilege is needed for other users' tasks.
func withTask(privilege string, handle func(*call, *task) any) handler {
	return func(s *Server, c *call) (any, error) {
		t := s.taskByUPID[c.text("upid")]
		if t == nil || t.node != c.node.name {
			return nil, badParameter("upid", "no such task")
		}
		if t.user != TokenID {
			if err := s.authorize("/nodes/"+t.node, privilege); err != nil {
				return nil, err
			}
		}
		return handle(c, t), nil
	}
}

func taskStatus(_ *call, t *task) any {
	status := t.identity()
	status["status"] = "running"
	if t.exit != "" {
		status["status"], status["exitstatus"] = "stopped", t.exit
	}
	return status
}

func taskLog(c *call, t *task) any {
	lines := t.log
	if len(lines) == 0 {
		lines = []string{"no content"}
	}
	var rows []object
	for i, line := range lines {
		rows = append(rows, object{"n": i + 1, "t": line})
	}
	return c.page(rows)
}

func stopTask(_ *call, t *task) any {
	if t.exit == "" {
		t.end(errors.New("received interrupt"))
	}
	return nil
}
