package api

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"interlock/internal/backup"
	"interlock/internal/gate"
)

// A download must keep up this pace, since it holds back the next backup.
const (
	backupChunk    = 256 << 10
	backupChunkDue = time.Minute
)

// ServeBackups adds the route that answers with a copy of the store.
func (s *Server) ServeBackups(source *backup.Source) {
	s.Handle("POST /api/backup", func(w http.ResponseWriter, _ *http.Request, by gate.Actor) error {
		return source.Take(by, func(file *os.File, size int64) {
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Length", strconv.FormatInt(size, 10)) // by which a client knows a whole copy
			reply := http.NewResponseController(w)
			for reply.SetWriteDeadline(time.Now().Add(backupChunkDue)) == nil {
				if _, err := io.CopyN(w, file, backupChunk); err != nil {
					return
				}
			}
		})
	})
}
