package pvesim_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"interlock/internal/sim/pvesim"
)

const agent = "/nodes/pve1/qemu/100/agent/"

func TestExecResultIsLatin1AndReadOnce(t *testing.T) {
	c := connect(t, pvesim.Options{})
	finish := make(chan struct{})
	c.SetExec(func(ctx context.Context, command pvesim.Command) pvesim.Output {
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return pvesim.CannedExec(ctx, command)
	})
	poll := fmt.Sprint("GET ", agent, "exec-status?pid=", c.object("POST " + agent + `exec {"command":["echo","é"]}`)["pid"])
	equal(t, "while running", fmt.Sprint(c.object(poll)), "map[exited:0]")
	close(finish)
	var status map[string]any
	eventually(t, "the exit", func() bool {
		status = c.object(poll)
		return status["exited"] == 1.0
	})
	equal(t, "out-data", status["out-data"], "Ã©\n")
	equal(t, "exitcode", status["exitcode"], 0.0)
	equal(t, "forgotten", strings.HasPrefix(c.outcome(poll), "500 Agent error"), true)
}

func TestFiles(t *testing.T) {
	c := connect(t, pvesim.Options{})
	c.want("POST "+agent+`file-write {"file":"/tmp/a","content":"w6kK","encode":0}`, "200 OK")
	equal(t, "stored", c.guest(100).Files["/tmp/a"], "é\n")
	equal(t, "read", fmt.Sprint(c.object("GET "+agent+"file-read?file=/tmp/a&count=2")), "map[bytes-read:2 content:Ã© truncated:1]")
}

func TestConsoleRelaysOnceOnTheNodeThatWasAsked(t *testing.T) {
	screen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	go func() {
		if conn, err := screen.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}
	}()
	c := connect(t, pvesim.Options{})
	c.SetVNC(screen.Addr().String())
	proxy := c.object("POST /nodes/pve2/qemu/104/vncproxy websocket=1")
	query := url.Values{"port": {proxy["port"].(string)}, "vncticket": {proxy["ticket"].(string)}}
	dial := func(base string) (*websocket.Conn, error) {
		dialer := websocket.Dialer{TLSClientConfig: c.tls, Subprotocols: []string{"binary"}}
		conn, response, err := dialer.Dial("wss"+strings.TrimPrefix(base, "https")+"/api2/json/nodes/pve2/qemu/104/vncwebsocket?"+query.Encode(), c.header)
		if response != nil {
			response.Body.Close()
		}
		return conn, err
	}
	if _, err := dial(c.Cluster().URLs[1]); err == nil {
		t.Error("the console opened on a node that did not receive vncproxy")
	}
	conn, err := dial(c.url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	equal(t, "write", conn.WriteMessage(websocket.BinaryMessage, []byte("x")), nil)
	_, echoed, _ := conn.ReadMessage()
	equal(t, "echo", string(echoed), "x")
	if _, err := dial(c.url); err == nil {
		t.Error("the console opened twice")
	}
}
