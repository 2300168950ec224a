package plan

import (
	"encoding/json/jsontext"
	"time"
)

// Handle lets a started step be followed, also after a restart.
type Handle struct {
	// ID is a task's UPID or a guest process's pid.
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
}

// Result is what a step gave back. Its JSON is what the agent gets, and the
// store keeps it only encrypted.
type Result struct {
	UPID string `json:"upid,omitzero"`
	// ExitStatus is a task's last word: "OK", "WARNINGS: 2" or its error.
	ExitStatus string `json:"exit_status,omitzero"`
	// Log is the end of the log of a task that failed or warned.
	Log []string `json:"log,omitempty"`
	// VMID is the guest that the step created.
	VMID int `json:"vmid,omitzero"`
	// Identity is that guest's [Target.Identity], if it could be read.
	Identity string `json:"-"`
	// Link is the way into a console that the step opened.
	Link Link `json:"-"`
	*Output
	// Data is a JSON object whose members join the ones above.
	Data jsontext.Value `json:",embed"`
}

// Link names a console that one person may open, once.
type Link struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Output is what a command printed, as valid UTF-8, and how it ended.
type Output struct {
	// ExitCode is nil if a signal or the timeout ended the command.
	ExitCode *int   `json:"exit_code,omitzero"`
	Signal   string `json:"signal,omitzero"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Truncated is set if bytes were cut from the middle of either stream.
	Truncated bool  `json:"truncated"`
	CutBytes  int64 `json:"cut_bytes,omitzero"`
	// MayBeRunning is set if the process was not seen to end.
	MayBeRunning bool `json:"may_be_running,omitzero"`
}
