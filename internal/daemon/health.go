package daemon

import (
	"fmt"
	"net/http"

	"interlock/internal/store"
)

func (*Daemon) healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready says whether calls can be recorded, without which none is served.
func (d *Daemon) ready(w http.ResponseWriter, _ *http.Request) {
	if err := d.store.Update(func(*store.Tx) error { return nil }); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
