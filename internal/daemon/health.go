package daemon

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"interlock/internal/store"
)

func (*Daemon) healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready says whether calls can be recorded, without which none is served.
func (d *Daemon) ready(w http.ResponseWriter, _ *http.Request) {
	if d.Gate.Draining() {
		http.Error(w, "Interlock is shutting down.", http.StatusServiceUnavailable)
		return
	}
	if err := d.readiness.check(d.store); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// readiness shares one trial commit among all who ask within a second, since anyone may ask.
type readiness struct {
	mu    sync.Mutex
	tried time.Time
	err   error
}

func (r *readiness) check(s *store.Store) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.tried) > time.Second {
		r.err = s.Update(func(*store.Tx) error { return nil })
		r.tried = time.Now()
	}
	return r.err
}
