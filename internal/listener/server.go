// Package listener is the daemon's HTTP server: its certificate, and its
// limits on what clients may hold open.
package listener

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// MaxConnections is how many connections the daemon keeps open.
const MaxConnections = 4096

const (
	headerTimeout = 10 * time.Second
	// bodyTimeout ends with the body, so it cuts no reply that is held for longer.
	bodyTimeout = time.Minute
	idleTimeout = 2 * time.Minute
)

// Options shape a server.
type Options struct {
	Handler http.Handler
	// Certificate is nil for plain HTTP.
	Certificate *Certificate
	// MaxConnections is the limit on connections. One token may have half as many requests open.
	MaxConnections int
	Log            *slog.Logger
}

// Server is an HTTP server in which no one client can take up all the room.
type Server struct {
	*http.Server
	options Options
	room    *room
	warning rate.Sometimes

	mu      sync.Mutex
	byToken map[string]int
}

type connKey struct{}

// New returns a server that is ready for [Server.Serve].
func New(o Options) *Server {
	s := &Server{options: o, room: newRoom(o.MaxConnections), byToken: map[string]int{}, warning: rate.Sometimes{Interval: time.Minute}}
	s.Server = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if secure, ok := c.(*tls.Conn); ok {
				c = secure.NetConn()
			}
			return context.WithValue(ctx, connKey{}, c)
		},
	}
	return s
}

// Serve answers on the listener until the server is shut down.
func (s *Server) Serve(l net.Listener) error {
	l = door{l, s}
	if s.options.Certificate == nil {
		return s.Server.Serve(l)
	}
	s.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return s.options.Certificate.Current(), nil
	}}
	return s.ServeTLS(l, "", "")
}

// Connections returns how many are open, and how many the limit has refused or closed.
func (s *Server) Connections() (open, shed int) { return s.room.count() }

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	// Behind a proxy all clients share one address, so a token has a limit of its own.
	if words := strings.Fields(r.Header.Get("Authorization")); len(words) == 2 {
		token := words[1]
		defer s.countRequests(token, -1)
		if limit := s.options.MaxConnections / 2; s.countRequests(token, +1) > limit {
			w.Header().Set("Retry-After", "1")
			http.Error(w, fmt.Sprintf("This token has %d requests open, which is its limit.", limit), http.StatusTooManyRequests)
			return
		}
	}
	// A client that is slow to send its request has not earned its place yet.
	use := &use{conn: r.Context().Value(connKey{}).(*conn)}
	defer use.end()
	if r.ContentLength == 0 {
		use.begin()
	} else {
		r = r.WithContext(r.Context()) // the server goes by the type of its own request's body
		r.Body = &body{ReadCloser: r.Body, left: r.ContentLength, whole: use.begin}
	}
	s.options.Handler.ServeHTTP(w, r)
}

func (s *Server) countRequests(token string, change int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.byToken[token] + change
	if s.byToken[token] = open; open == 0 {
		delete(s.byToken, token)
	}
	return open
}

// body calls whole once it has been read to its end.
type body struct {
	io.ReadCloser
	left  int64
	whole func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.left -= int64(n); b.left == 0 || err == io.EOF {
		b.whole()
	}
	return n, err
}

// door lets in the connections for which there is room.
type door struct {
	net.Listener
	server *Server
}

func (d door) Accept() (net.Conn, error) {
	s := d.server
	for {
		raw, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		newcomer, shed := s.room.enter(raw)
		if shed == nil {
			return newcomer, nil
		}
		s.warning.Do(func() {
			s.options.Log.Warn("too many connections", "limit", s.options.MaxConnections, "most_from", shed.source.network.String())
		})
		if shed != newcomer {
			shed.Close()
			return newcomer, nil
		}
		if s.options.Certificate == nil {
			_ = raw.SetWriteDeadline(time.Now().Add(time.Millisecond)) // a new socket has room for this much
			fmt.Fprintf(raw, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n\r\n"+
				"Interlock has %d connections open, which is its limit.\n", s.options.MaxConnections)
		}
		raw.Close()
	}
}
