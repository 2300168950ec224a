// Package bridge relays MCP between a client's stdio and the daemon's HTTP
// endpoint. It holds no credential but the agent's token, and decides nothing.
package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"interlock/internal/mcpserver"
)

// Options say how to reach the daemon.
type Options struct {
	// Endpoint is the daemon's /mcp.
	Endpoint string
	Token    string
	Client   *http.Client
	Log      *slog.Logger
}

const (
	// patience is how long a call waits for a daemon that is restarting. With
	// the default wait of 45 s after it, the call is answered within a minute.
	patience = 12 * time.Second
	pause    = 100 * time.Millisecond
	// briefly bounds what needs no answer, and the calls that are open when the input ends.
	briefly = time.Second
)

type bridge struct {
	Options
	session   session
	questions questions

	writing sync.Mutex
	out     io.Writer

	running sync.WaitGroup
	// calls holds a *call for the id of each that is open.
	calls sync.Map
}

// Run relays until the input or ctx ends. It writes only whole messages to out.
func Run(ctx context.Context, in io.Reader, out io.Writer, o Options) error {
	b := &bridge{Options: o, out: out, questions: questions{open: map[string]question{}}}
	ctx, stop := context.WithCancel(ctx)
	defer b.endSession()
	defer b.running.Wait()
	defer stop()

	lines, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readLines(ctx, in, lines) }() // a read cannot be interrupted
	for {
		select {
		case line := <-lines:
			b.take(ctx, line)
		case err := <-ended:
			defer time.AfterFunc(briefly, stop).Stop()
			b.running.Wait()
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// readLines passes on each line, or of one that is too long just enough to tell.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReader(in)
	var line []byte
	for {
		part, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
		if len(line) <= mcpserver.MaxMessage {
			line = append(line, part...)
		}
		if more {
			continue
		}
		select {
		case lines <- line:
			line = nil
		case <-ctx.Done():
			return nil
		}
	}
}

// take handles one line from the client. Calls run side by side; all else keeps its order.
func (b *bridge) take(ctx context.Context, line []byte) {
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	m, refusal := decode(line)
	switch {
	case len(line) > mcpserver.MaxMessage:
		b.write(failure(idOf(line), jsonrpc.CodeInvalidRequest, fmt.Sprintf("The message is larger than %d bytes.", mcpserver.MaxMessage)))
	case refusal != nil:
		b.write(failure(null, refusal.Code, refusal.Message))
	case m.Method == "":
		if q, open := b.questions.close(m.ID); open {
			m.ID = q.id
			b.tell(ctx, q.session, m)
		}
	case m.ID == nil:
		if c, open := b.calls.Load(string(m.cancels())); open {
			c.(*call).cancel() // to close its stream is all that the daemon needs
		}
		b.tell(ctx, b.session.current(), m)
	case m.Method == initialize:
		b.relay(ctx, newCall(m))
	default:
		c := newCall(m)
		ctx, c.cancel = context.WithCancel(ctx)
		b.calls.Store(string(m.ID), c)
		b.running.Go(func() {
			defer c.cancel()
			defer b.calls.CompareAndDelete(string(m.ID), c)
			b.relay(ctx, c)
		})
	}
}

// write gives the client one message, on one line.
func (b *bridge) write(m message) {
	line := append(encode(m), '\n')
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = b.out.Write(line) // a client that has gone has closed the input too
}

var null = jsontext.Value("null")
