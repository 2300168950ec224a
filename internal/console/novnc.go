package console

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

// NoVNC serves the library of the noVNC in dir: the scripts under core and
// vendor. Its own pages are left out, since they connect wherever their URL says.
func NoVNC(dir string) (http.Handler, error) {
	files := os.DirFS(dir)
	if _, err := fs.Stat(files, "core/rfb.js"); err != nil {
		return nil, fmt.Errorf("%s has no core/rfb.js: name the folder of Debian's novnc, or of npm's @novnc/novnc 1.7 or later", dir)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(path.Clean("/"+r.URL.Path), "/")
		if folder, _, _ := strings.Cut(name, "/"); path.Ext(name) != ".js" || folder != "core" && folder != "vendor" {
			http.NotFound(w, r)
			return
		}
		http.ServeFileFS(w, r, files, name)
	}), nil
}
