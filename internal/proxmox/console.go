package proxmox

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"

	"interlock/internal/fault"
	"interlock/internal/plan"
)

// MaxConsoleMessage is the most that one message to a console may hold. A
// longer one would be sent in fragments, which pveproxy refuses.
const MaxConsoleMessage = 32 << 10

// ConsoleURL returns the page on which Proxmox itself shows a guest's console.
// It holds no secret.
func (v *View) ConsoleURL(guest Ref) string {
	kind := "kvm"
	if guest.Type == plan.Container {
		kind = "lxc"
	}
	base := v.transport.urls[v.transport.preferred.Load()]
	query := url.Values{"console": {kind}, "novnc": {"1"}, "vmid": {strconv.Itoa(guest.VMID)}, "node": {guest.Node}}
	return (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/", RawQuery: query.Encode()}).String()
}

// OpenConsole asks for a ticket and spends it at once. It returns a socket that
// speaks VNC, and the password that its handshake will ask for.
func (c *Client) OpenConsole(ctx context.Context, guest Ref) (socket *websocket.Conn, password string, err error) {
	request := Request{Method: http.MethodPost, Path: guest.Path() + "/vncproxy", Params: plan.Params{"websocket": jsontext.Value("1")}}
	data, node, err := c.transport.sendOnce(ctx, request)
	if err != nil {
		return nil, "", err
	}
	proxy, err := Decode[struct {
		Port     int    `json:"port"`
		Ticket   string `json:"ticket"`
		Password string `json:"password"`
	}](data)
	if err != nil || proxy.Ticket == "" { // the error might quote the ticket
		return nil, "", fault.New(fault.BackendError, "Cluster %s gave no ticket for the console.", c.Name())
	}
	// The listener is on the node that was asked, wherever the guest is.
	socket, err = c.transport.dialSocket(ctx, node, message{
		method: http.MethodGet, path: guest.Path() + "/vncwebsocket",
		query:   url.Values{"port": {strconv.Itoa(proxy.Port)}, "vncticket": {proxy.Ticket}}.Encode(),
		secrets: Secrets{proxy.Ticket, url.QueryEscape(proxy.Ticket), proxy.Password},
	})
	return socket, cmp.Or(proxy.Password, proxy.Ticket), err
}

func (t *transport) dialSocket(ctx context.Context, base *url.URL, m message) (*websocket.Conn, error) {
	dialer := websocket.Dialer{
		NetDialContext: t.pool.DialContext, TLSClientConfig: t.pool.TLSClientConfig, HandshakeTimeout: t.Timeout,
		Subprotocols: []string{"binary"}, WriteBufferSize: MaxConsoleMessage,
	}
	address := url.URL{Scheme: "wss", Host: base.Host, Path: apiRoot + m.path, RawQuery: m.query}
	socket, response, err := dialer.DialContext(ctx, address.String(), t.header())
	if response == nil {
		return nil, t.unreachable(base, err)
	}
	defer response.Body.Close()
	if err == nil {
		return socket, nil
	}
	body, _ := io.ReadAll(response.Body) // the dialer has kept its start in memory
	_, reason, _ := strings.Cut(response.Status, " ")
	return nil, fault.New(fault.BackendError, "Cluster %s refused %s: %s", t.cluster, m, t.describe(m, parseAnswer(response.StatusCode, reason, body)))
}
