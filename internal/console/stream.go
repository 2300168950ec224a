package console

import (
	"errors"
	"io"
	"slices"

	"github.com/gorilla/websocket"

	"interlock/internal/proxmox"
)

// stream is a websocket as the run of bytes that VNC expects. It takes one
// reader and one writer at a time, and holds no whole message in memory.
type stream struct {
	socket  *websocket.Conn
	message io.Reader
}

func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if s.message == nil {
			if _, s.message, err = s.socket.NextReader(); err != nil {
				return 0, err
			}
		}
		if n, err = s.message.Read(p); errors.Is(err, io.EOF) {
			s.message, err = nil, nil
		}
	}
	return n, err
}

func (s *stream) Write(p []byte) (n int, err error) {
	for message := range slices.Chunk(p, proxmox.MaxConsoleMessage) {
		if err := s.socket.WriteMessage(websocket.BinaryMessage, message); err != nil {
			return n, err
		}
		n += len(message)
	}
	return n, nil
}

func (s *stream) Close() error { return s.socket.Close() }
