package testenv

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// Link is the way to a test's database, on which things can go wrong.
type Link struct {
	// URL reaches the database through the link.
	URL  string
	trap atomic.Pointer[trap]
}

// trap waits for a client to send some text.
type trap struct {
	text   []byte
	stall  bool
	sprung chan struct{}
}

// NewLink returns a link to a database of [Postgres.NewDatabase]. It ends with the test.
func NewLink(tb testing.TB, database string) *Link {
	tb.Helper()
	dir, address := socketFolder(tb), must(url.Parse(database))
	server := filepath.Join(address.Query().Get("host"), socketName)
	listener := must(net.Listen("unix", filepath.Join(dir, socketName)))
	tb.Cleanup(func() { listener.Close() })
	l := &Link{URL: databaseURL(dir, address.Path[1:])}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.carry(client, server)
		}
	}()
	return l
}

// LoseAnswer lets the server act on the next statements that hold the text,
// and cuts their connection before it can answer. The channel closes then.
func (l *Link) LoseAnswer(text string) <-chan struct{} { return l.set(text, false) }

// Stall delivers the next statements that hold the text only up to that text,
// as when their sender is paused there. The channel closes then.
func (l *Link) Stall(text string) <-chan struct{} { return l.set(text, true) }

func (l *Link) set(text string, stall bool) <-chan struct{} {
	t := &trap{text: []byte(text), stall: stall, sprung: make(chan struct{})}
	l.trap.Store(t)
	return t.sprung
}

func (l *Link) carry(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("unix", address)
	if err != nil {
		return
	}
	defer server.Close()
	var deaf atomic.Bool
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		buffer := make([]byte, 64<<10)
		for n, err := server.Read(buffer); err == nil; n, err = server.Read(buffer) {
			if !deaf.Load() {
				_, _ = client.Write(buffer[:n]) // a client that has left is noticed below
			}
		}
	}()
	buffer := make([]byte, 1<<20)
	for n, err := client.Read(buffer); err == nil; n, err = client.Read(buffer) {
		sent, t := buffer[:n], l.trap.Load()
		if t == nil || !bytes.Contains(sent, t.text) || !l.trap.CompareAndSwap(t, nil) {
			_, _ = server.Write(sent) // a server that has left is noticed above
			continue
		}
		deaf.Store(true)
		if t.stall {
			before, _, _ := bytes.Cut(sent, t.text)
			_, _ = server.Write(before)
			close(t.sprung)
			_, _ = io.Copy(io.Discard, client)
			return
		}
		// The server hangs up once it has done all that it was sent.
		_, _ = server.Write(sent)
		_ = server.(*net.UnixConn).CloseWrite()
		<-answered
		close(t.sprung)
		return
	}
}
