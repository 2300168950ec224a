package postgres

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"interlock/internal/store"
)

const (
	getRow       = "SELECT value FROM interlock_rows WHERE name = $1 AND key = $2"
	scanRange    = "SELECT key, value FROM interlock_rows WHERE name = $1 AND key >= $2 AND key < $3 "
	scanForward  = scanRange + "ORDER BY key LIMIT $4"
	scanBackward = scanRange + "ORDER BY key DESC LIMIT $4"
	deleteRow    = "DELETE FROM interlock_rows WHERE name = $1 AND key = $2"
	putRows      = `INSERT INTO interlock_rows SELECT * FROM unnest($1::text[], $2::bytea[], $3::bytea[])
		ON CONFLICT (name, key) DO UPDATE SET value = excluded.value`
	notify = "SELECT pg_notify('" + channel + "', topic) FROM unnest($1::text[]) AS topic"
)

const (
	// Most scans want a row or a few, so pages start small and grow.
	firstPage, largestPage = 16, 1024
	// maxUnsent bounds the bytes of writes that are held back.
	maxUnsent = 4 << 20
)

// transaction holds statements and writes back until it needs an answer, and
// then sends them all in one round trip.
type transaction struct {
	conn        *pgxpool.Conn
	queue       pgx.Batch
	unsent      map[cell][]byte
	unsentBytes int
	topics      map[string]bool
	// err is the first failure. The server takes no more statements after one.
	err error
}

type cell struct{ table, key string }

func acquire(pool *pgxpool.Pool) (*transaction, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &transaction{conn: conn, unsent: map[cell][]byte{}, topics: map[string]bool{}}, nil
}

func (t *transaction) release() {
	const idle = 'I'
	if t.conn.Conn().PgConn().TxStatus() != idle {
		_ = t.rollBack() // the pool closes a connection that is still in a transaction
	}
	t.conn.Release()
}

func (t *transaction) rollBack() error {
	ctx, cancel := context.WithTimeout(context.Background(), pingLimit)
	defer cancel()
	_, err := t.conn.Exec(ctx, "ROLLBACK")
	return err
}

// exchange sends the queue, and reads the answers.
func (t *transaction) exchange() error {
	if t.err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		t.err = t.conn.SendBatch(ctx, &t.queue).Close()
	}
	t.queue = pgx.Batch{}
	return t.err
}

func (t *transaction) Get(table, key string) (value []byte, err error) {
	if value, written := t.unsent[cell{table, key}]; written {
		return value, nil
	}
	t.queue.Queue(getRow, table, []byte(key)).Query(func(rows pgx.Rows) error {
		if rows.Next() {
			return rows.Scan(&value)
		}
		return nil
	})
	err = t.exchange()
	return value, err
}

func (t *transaction) Scan(table string, span store.Span, yield func(string, []byte) bool) error {
	for size := firstPage; ; size = min(4*size, largestPage) {
		page, err := t.page(table, span, size)
		if err != nil {
			return err
		}
		for _, row := range page {
			if span.After = string(row.Key); !yield(span.After, row.Value) {
				return nil
			}
		}
		if len(page) < size {
			return nil
		}
	}
}

type row struct{ Key, Value []byte }

func (t *transaction) page(table string, span store.Span, size int) (page []row, err error) {
	query, from, below := scanForward, span.Prefix, span.Prefix+"\xff" // above any UTF-8
	switch {
	case span.Reverse && span.After != "":
		query, below = scanBackward, span.After
	case span.Reverse:
		query = scanBackward
	case span.After != "":
		from = span.After + "\x00"
	}
	t.queueWrites()
	t.queue.Queue(query, table, []byte(from), []byte(below), size).Query(func(rows pgx.Rows) (err error) {
		page, err = pgx.CollectRows(rows, pgx.RowToStructByPos[row])
		return err
	})
	err = t.exchange()
	return page, err
}

func (t *transaction) Put(table, key string, value []byte) error {
	t.unsent[cell{table, key}] = value
	if t.unsentBytes += len(table) + len(key) + len(value); t.unsentBytes < maxUnsent {
		return t.err
	}
	t.queueWrites()
	return t.exchange()
}

func (t *transaction) queueWrites() {
	var tables []string
	var keys, values [][]byte
	for at, value := range t.unsent {
		if value == nil {
			t.queue.Queue(deleteRow, at.table, []byte(at.key))
		} else {
			tables, keys, values = append(tables, at.table), append(keys, []byte(at.key)), append(values, value)
		}
	}
	if len(keys) > 0 {
		t.queue.Queue(putRows, tables, keys, values)
	}
	clear(t.unsent)
	t.unsentBytes = 0
}

func (t *transaction) Signal(topic string) error {
	t.topics[topic] = true
	return nil
}

// commit is never tried again: after an error, the server may have committed all the same.
func (t *transaction) commit() error {
	t.queueWrites()
	if len(t.topics) > 0 {
		t.queue.Queue(notify, slices.Collect(maps.Keys(t.topics)))
	}
	t.queue.Queue("COMMIT")
	return t.exchange()
}
