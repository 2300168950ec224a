package proxmox

import (
	"regexp"
	"strconv"
	"time"

	"interlock/internal/fault"
)

// UPID names a task, and says where and when it started.
type UPID struct {
	Node    string
	Started time.Time
	// Type is like "qmstart". ID is what the task works on, often a VMID.
	Type, ID, User string

	text string
}

// A UPID goes into a path, so no field may hold a slash.
var upidPattern = regexp.MustCompile(`^UPID:([a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?):[[:xdigit:]]{8}:[[:xdigit:]]{8,9}:([[:xdigit:]]{8}):` +
	`([^:/\s[:cntrl:]]+):([^:/\s[:cntrl:]]*):([^:/\s[:cntrl:]]+):$`)

// ParseUPID reads a task's id.
func ParseUPID(text string) (UPID, error) {
	fields := upidPattern.FindStringSubmatch(text)
	if fields == nil {
		return UPID{}, fault.New(fault.InvalidArgument, "upid is not like UPID:node:pid:pstart:starttime:type:id:user: (the last colon is part of it).")
	}
	started, _ := strconv.ParseInt(fields[2], 16, 64) // the pattern admits only numbers
	return UPID{Node: fields[1], Started: time.Unix(started, 0).UTC(), Type: fields[3], ID: fields[4], User: fields[5], text: text}, nil
}

func (u UPID) String() string { return u.text }

func (u UPID) path() string { return "/nodes/" + u.Node + "/tasks/" + u.text }
