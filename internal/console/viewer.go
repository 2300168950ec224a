package console

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
)

// pingEvery keeps a reverse proxy from taking a still screen for a dead connection.
const pingEvery = 20 * time.Second

// Viewer takes over the websocket request of a noVNC on a page from origin,
// and greets it as a server without a password. On an error, it has answered.
func Viewer(w http.ResponseWriter, r *http.Request, origin string) (io.ReadWriteCloser, error) {
	// A browser sends its cookies with another site's websocket too.
	upgrader := websocket.Upgrader{CheckOrigin: func(r *http.Request) bool { return r.Header.Get("Origin") == origin }}
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, err
	}
	viewer := &stream{socket: socket}
	if err := shakeHands(r.Context(), viewer, (*handshake).greet); err != nil {
		return nil, err
	}
	go keepAlive(r.Context(), socket)
	return viewer, nil
}

func keepAlive(ctx context.Context, socket *websocket.Conn) {
	for tick := time.Tick(pingEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			_ = socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(pingEvery)) // the reader learns of a dead socket
		}
	}
}
