package tools

import (
	"math"
	"strings"
	"time"
)

// percent gives a share to one decimal, which is all that anyone reads.
func percent[N int64 | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return math.Round(1000*float64(part)/float64(whole)) / 10
}

// mostFirst ranks a percentage so that the largest comes first.
func mostFirst(percentage float64) int64 { return -int64(math.Round(percentage * 10)) }

// moment converts Proxmox's seconds, where 0 stands for none.
func moment(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// clip bounds a note or a line of a log, which anyone may have written.
func clip(line string) string {
	const longest = 400
	if len(line) <= longest {
		return strings.TrimRight(line, "\n")
	}
	return strings.ToValidUTF8(line[:longest], "") + "…"
}

// allows reports whether a value passes a filter, which is empty for any.
func allows(filter, value string) bool { return filter == "" || filter == value }
