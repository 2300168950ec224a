package listener

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// lab is a server on pipes, whose clients may claim any address. /hold answers after an hour.
type lab struct {
	*Server
	arrivals chan net.Conn
}

const limit = 8

func startLab(t *testing.T) lab {
	t.Helper()
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err != nil {
			w.WriteHeader(http.StatusRequestTimeout)
		} else if r.URL.Path == "/hold" {
			select {
			case <-time.After(time.Hour):
			case <-r.Context().Done():
				w.WriteHeader(http.StatusGone)
			}
		}
	})
	l := lab{New(Options{MaxConnections: limit, Log: slog.New(slog.DiscardHandler), Handler: answer}), make(chan net.Conn)}
	l.Protocols = new(http.Protocols)
	l.Protocols.SetHTTP1(true)
	l.Protocols.SetUnencryptedHTTP2(true)
	go l.Serve(pipes(l.arrivals)) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { l.Close() })
	return l
}

type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

type from struct {
	net.Conn
	address netip.Addr
}

func (f from) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.AddrPortFrom(f.address, 1)) }

// client has sent some bytes, and yields its reply's status, or 0 if it is cut off.
type client struct {
	net.Conn
	status chan int
}

func (l lab) send(address, text string) client {
	near, far := net.Pipe()
	c := client{near, make(chan int, 1)}
	go func() {
		reply, err := http.ReadResponse(bufio.NewReader(near), nil)
		if err != nil {
			c.status <- 0
			return
		}
		c.status <- reply.StatusCode
		reply.Body.Close()
	}()
	l.arrivals <- from{far, netip.MustParseAddr(address)}
	go io.Copy(near, strings.NewReader(text)) //nolint:errcheck // the status tells
	synctest.Wait()
	return c
}

func (c client) want(t *testing.T, status int) {
	t.Helper()
	if got := <-c.status; got != status {
		t.Errorf("got the status %d, want %d", got, status)
	}
}

func request(path, token, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: 2\r\n\r\n%s", path, token, body)
}

func TestAFloodDoesNotLockOutAnApprover(t *testing.T) {
	const approver = "192.0.2.1"
	one := func(address string) func(int) string { return func(int) string { return address } }
	for name, flood := range map[string]struct {
		address func(int) string
		text    func(int) string
	}{
		"silent, through the same proxy":    {one(approver), one("")},
		"slow bodies, through the same one": {one(approver), func(i int) string { return request("/", fmt.Sprint(i), "{") }},
		"one token's held calls, likewise":  {one(approver), one(request("/hold", "agent", "{}"))},
		"held calls from elsewhere":         {one("192.0.2.2"), func(i int) string { return request("/hold", fmt.Sprint(i), "{}") }},
		"all over one IPv6 network":         {func(i int) string { return fmt.Sprintf("2001:db8::%x", i) }, func(i int) string { return request("/hold", fmt.Sprint(i), "{}") }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := startLab(t)
				watching := l.send(approver, request("/hold", "person", "{}"))
				for i := range 5 * limit {
					l.send(flood.address(i), flood.text(i))
				}
				if open, shed := l.Connections(); open > limit || shed == 0 {
					t.Errorf("%d are open, and %d were shed", open, shed)
				}
				l.send(approver, request("/", "person", "{}")).want(t, http.StatusOK)
				watching.want(t, http.StatusOK)
			})
		})
	}
}

func TestAFloodFromElsewhereSparesASlowHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLab(t)
		slow := l.send("192.0.2.1", "")
		for range 5 * limit {
			l.send("192.0.2.2", "")
		}
		fmt.Fprint(slow, request("/", "person", "{}"))
		slow.want(t, http.StatusOK)
	})
}

func TestRefusalsComeAtOnceAndRoomComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := startLab(t), time.Now()
		var held []client
		for i := range limit {
			held = append(held, l.send("192.0.2.1", request("/hold", fmt.Sprint(i/(limit/2)), "{}")))
			if i == limit/2 {
				l.send("192.0.2.1", request("/", "0", "{}")).want(t, http.StatusTooManyRequests)
			}
		}
		l.send("192.0.2.1", request("/", "late", "{}")).want(t, http.StatusServiceUnavailable)
		if waited := time.Since(began); waited > time.Second {
			t.Errorf("the refusals took %s", waited)
		}
		for _, c := range held {
			c.Close()
		}
		synctest.Wait()
		if open, _ := l.Connections(); open != 0 || len(l.room.sources)+len(l.byToken) != 0 {
			t.Errorf("%d are open, with %v and %v", open, l.room.sources, l.byToken)
		}
	})
}

func TestASlowBodyIsCutAndAHeldReplyIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := startLab(t), time.Now()
		held := l.send("192.0.2.1", request("/hold", "agent", "{}"))
		stream := l.send("192.0.2.1", "GET /hold HTTP/1.1\r\nHost: x\r\n\r\n")
		l.send("192.0.2.1", request("/", "agent", "{")).want(t, http.StatusRequestTimeout)
		if waited := time.Since(began); waited != bodyTimeout {
			t.Errorf("the body was cut after %s", waited)
		}
		held.want(t, http.StatusOK)
		stream.want(t, http.StatusOK)
	})
}

func TestHTTP2HoldsAReplyPastTheBodyTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h2 http.Protocols
		h2.SetUnencryptedHTTP2(true)
		l := startLab(t)
		transport := &http.Transport{Protocols: &h2, DialContext: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			l.arrivals <- from{far, netip.IPv6Loopback()}
			return near, nil
		}}
		defer transport.CloseIdleConnections()
		reply, err := (&http.Client{Transport: transport}).Post("http://x/hold", "", strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK || reply.ProtoMajor != 2 {
			t.Errorf("got %s over %s", reply.Status, reply.Proto)
		}
	})
}
