// Package bolt keeps a store in one bbolt file.
package bolt

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"interlock/internal/store"
)

// Engine is a [store.Engine].
type Engine struct {
	db     *bbolt.DB
	signal func(topic string)
}

// ErrInUse says that another process has the file open.
var ErrInUse = errors.New("in use by another Interlock")

// Open opens the file, and creates it if need be.
func Open(path string) (*Engine, error) { return open(path, false) }

// OpenReadOnly opens a file that exists, and leaves it as it is.
func OpenReadOnly(path string) (*Engine, error) { return open(path, true) }

func open(path string, readOnly bool) (*Engine, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType, ReadOnly: readOnly})
	if errors.Is(err, bberrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is %w", path, ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, err)
	}
	return &Engine{db: db}, nil
}

// View implements [store.Engine].
func (e *Engine) View(read func(store.Rows) error) error {
	return e.db.View(func(tx *bbolt.Tx) error { return read(batch{tx, e}) })
}

// Update implements [store.Engine].
func (e *Engine) Update(write func(store.Batch) error) error {
	return e.db.Update(func(tx *bbolt.Tx) error { return write(batch{tx, e}) })
}

// Copy writes a consistent snapshot to a file. Updates go on meanwhile, unless
// one must enlarge bbolt's memory map, so the file should be on a fast disk.
func (e *Engine) Copy(path string) error {
	return e.db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(path, 0o600) })
}

// OnSignal implements [store.Engine].
func (e *Engine) OnSignal(signal func(topic string)) { e.signal = signal }

// Close implements [store.Engine].
func (e *Engine) Close() error { return e.db.Close() }

// batch keeps each table in a bucket.
type batch struct {
	tx     *bbolt.Tx
	engine *Engine
}

func (b batch) Get(table, key string) ([]byte, error) {
	if bucket := b.tx.Bucket([]byte(table)); bucket != nil {
		return bucket.Get([]byte(key)), nil
	}
	return nil, nil
}

func (b batch) Scan(table string, span store.Span, yield func(string, []byte) bool) error {
	bucket := b.tx.Bucket([]byte(table))
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	next := cursor.Next
	if span.Reverse {
		next = cursor.Prev
	}
	prefix := []byte(span.Prefix)
	for key, value := first(cursor, span); key != nil && bytes.HasPrefix(key, prefix); key, value = next() {
		if !yield(string(key), value) {
			break
		}
	}
	return nil
}

// first moves the cursor to where a span begins.
func first(cursor *bbolt.Cursor, span store.Span) (key, value []byte) {
	switch {
	case !span.Reverse && span.After == "":
		return cursor.Seek([]byte(span.Prefix))
	case !span.Reverse:
		return cursor.Seek([]byte(span.After + "\x00"))
	case span.After == "":
		span.After = span.Prefix + "\xff" // above any UTF-8
	}
	if key, _ = cursor.Seek([]byte(span.After)); key == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

func (b batch) Put(table, key string, value []byte) (err error) {
	bucket := b.tx.Bucket([]byte(table))
	if bucket == nil {
		if bucket, err = b.tx.CreateBucket([]byte(table)); err != nil {
			return err
		}
	}
	if table == store.TrailTable {
		bucket.FillPercent = 1
	}
	if value == nil {
		return bucket.Delete([]byte(key))
	}
	return bucket.Put([]byte(key), value)
}

func (b batch) Signal(topic string) error {
	b.tx.OnCommit(func() { b.engine.signal(topic) })
	return nil
}
