package store

// Engine is a durable, ordered key-value database. It is all that a database
// must supply: requests, indexes, the outbox and the audit chain are written
// once, above it.
type Engine interface {
	// View runs read on a consistent snapshot.
	View(read func(Rows) error) error
	// Update runs write once, while no other Update runs on the database. It
	// returns nil only if all that was written is durable. After an error that is
	// not write's own, all of it may be, or none.
	Update(write func(Batch) error) error
	// OnSignal names the function to call with each topic that a committed
	// batch signalled. [AnyTopic] says that some may have been missed.
	OnSignal(func(topic string))
	Close() error
}

// MaxKey is the length of the longest key, which PostgreSQL's index must fit.
const MaxKey = 2000

// AnyTopic wakes every watcher.
const AnyTopic = ""

// Rows reads tables. A table that was never written is empty. Values are valid
// only until the transaction ends.
type Rows interface {
	// Get returns nil if there is no such row.
	Get(table, key string) ([]byte, error)
	// Scan yields rows in the byte order of their keys. Yield may itself read.
	Scan(table string, span Span, yield func(key string, value []byte) bool) error
}

// Batch reads and writes tables.
type Batch interface {
	Rows
	// Put sets a row, or deletes it if value is nil. The key has from 1 to [MaxKey] bytes.
	Put(table, key string, value []byte) error
	Signal(topic string) error
}

// Span selects keys, which are UTF-8 text.
type Span struct {
	Prefix string
	// After, if set, is the key past which to start, in the scan's direction. It has the prefix.
	After   string
	Reverse bool
}
