package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// crowd is the goroutines of about 200 waiting calls.
const crowd = 1000

// spareMemory collects garbage sooner while a crowd of calls is waiting. Go
// leaves as much room for garbage as they occupy, although they make none.
func spareMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const usual, thrifty = 100, 50
	for current, tick := usual, time.Tick(250*time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		wanted := usual
		if runtime.NumGoroutine() > crowd {
			wanted = thrifty
		}
		if wanted != current { // setting it stops the world
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}
