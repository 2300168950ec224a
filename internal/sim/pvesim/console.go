package pvesim

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/websocket"
)

const (
	consoleWait = 10 * time.Second
	maxFrame    = 128 << 10
)

// VNCPassword is the one-time password of every console, for a VNC server that asks for one.
const VNCPassword = "pvesim00"

// console is a listener that waits for one connection, on the node that received vncproxy.
type console struct {
	guest     *Guest
	via, port string
	expires   time.Time
}

// SetVNC gives the TCP address of the VNC server that stands behind every
// console. Without one, a console shows a chessboard.
func (s *Server) SetVNC(address string) { s.change(func() { s.vncAddress = address }) }

func (s *Server) vncProxy(c *call) (any, error) {
	g := c.guest
	ticket := fmt.Sprintf("%s:PVEVNC:%08X::%s+/%s==", VNCPassword, time.Now().Unix(), rand.Text(), rand.Text())
	port := strconv.Itoa(5900 + len(s.consoles)%100)
	t := s.newTask(g.Node, "vncproxy", g.id(), TokenID, time.Now())
	if g.Running {
		s.consoles[ticket] = console{guest: g, via: c.Via, port: port, expires: time.Now().Add(consoleWait)}
		t.close(t.started, nil)
	} else {
		t.close(t.started, failf("%s not running", g.label()))
	}
	return object{"port": port, "ticket": ticket, "password": VNCPassword, "user": TokenID, "upid": t.upid, "cert": string(s.CAPEM())}, nil
}

func (s *Server) vncWebsocket(c *call) (any, error) {
	ticket := c.text("vncticket")
	waiting, ok := s.consoles[ticket]
	switch {
	case !ok || waiting.guest != c.guest || waiting.port != c.text("port"):
		return nil, &statusError{status: http.StatusUnauthorized, reason: "permission denied - invalid PVEVNC ticket"}
	case waiting.via != c.Via || time.Now().After(waiting.expires):
		return nil, failf("connect to 'localhost:%s' failed: Connection refused", waiting.port)
	}
	delete(s.consoles, ticket)
	address, label := s.vncAddress, c.guest.label()
	return stream(func(w http.ResponseWriter, r *http.Request) {
		upgrader := websocket.Upgrader{Subprotocols: websocket.Subprotocols(r), CheckOrigin: func(*http.Request) bool { return true }}
		client, err := upgrader.Upgrade(w, r, nil)
		if err != nil {
			return // Upgrade has answered.
		}
		defer client.Close()
		defer context.AfterFunc(s.ctx, func() { client.Close() })()
		if address == "" {
			near, far := net.Pipe()
			go showScreen(far, label)
			relay(client, near)
			return
		}
		if screen, err := net.DialTimeout("tcp", address, consoleWait); err == nil {
			relay(client, screen)
		}
	}), nil
}

// relay copies both ways until either side closes.
func relay(client *websocket.Conn, screen net.Conn) {
	defer screen.Close()
	client.SetReadLimit(maxFrame)
	go func() {
		defer client.Close()
		_, _ = io.Copy(messageWriter{client}, screen)
	}()
	for {
		_, message, err := client.ReadMessage()
		if err != nil {
			return
		}
		if _, err := screen.Write(message); err != nil {
			return
		}
	}
}

type messageWriter struct{ conn *websocket.Conn }

func (w messageWriter) Write(p []byte) (int, error) {
	return len(p), w.conn.WriteMessage(websocket.BinaryMessage, p)
}
