package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"interlock/internal/store"
)

const (
	// channel carries the signals of every daemon, this one's too.
	channel = "interlock"
	// quietLimit is how long the listener hears nothing before it asks whether the server is still there.
	quietLimit     = 3 * time.Second
	reconnectEvery = 200 * time.Millisecond
)

func subscribe(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listen passes signals on until ctx ends. It reports no errors, since views
// and updates meet the same ones.
func (e *Engine) listen(ctx context.Context, conn *pgx.Conn, config *pgx.ConnConfig) {
	for {
		e.relay(ctx, conn)
		// What ended this connection has most likely ended the others.
		e.readers.Reset()
		e.writer.Reset()
		for conn = nil; conn == nil; conn, _ = subscribe(ctx, config) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(reconnectEvery):
			}
		}
		(*e.signal.Load())(store.AnyTopic)
	}
}

// relay returns once the connection is lost or ctx ends, and closes it.
func (e *Engine) relay(ctx context.Context, conn *pgx.Conn) {
	defer conn.Close(ctx)
	hear := func(ctx context.Context) error {
		notification, err := conn.WaitForNotification(ctx)
		if notification != nil {
			(*e.signal.Load())(notification.Payload)
		}
		return err
	}
	for {
		err := within(ctx, quietLimit, hear)
		if errors.Is(err, context.DeadlineExceeded) {
			err = within(ctx, patience, conn.Ping)
		}
		if err != nil {
			return
		}
	}
}

func within(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return do(ctx)
}
