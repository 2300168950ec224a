package listener

import (
	"container/list"
	"net"
	"net/netip"
	"sync"
)

// room holds the open connections. When it is full, the source that has the
// most gives one up, so a flood displaces only itself.
type room struct {
	limit int

	mu         sync.Mutex
	open, shed int
	sources    map[netip.Prefix]*source
}

func newRoom(limit int) *room { return &room{limit: limit, sources: map[netip.Prefix]*source{}} }

// source is an IPv4 address, or the IPv6 network in which a host may pick any.
type source struct {
	network netip.Prefix
	// A connection is busy while a request that it has sent in full is being
	// answered, and otherwise idle. Both lists have the latest at the back.
	idle, busy list.List
}

func (s *source) size() int { return s.idle.Len() + s.busy.Len() }

func networkOf(remote net.Addr) netip.Prefix {
	tcp, _ := remote.(*net.TCPAddr)
	address := tcp.AddrPort().Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // the length is in range
	return network
}

type conn struct {
	net.Conn
	room   *room
	source *source
	// place is nil once the connection has left.
	place    *list.Element
	requests int
}

// enter takes a connection in. If the room was full, it also returns the one
// that has left and must be closed, which may be the newcomer.
func (r *room) enter(raw net.Conn) (newcomer, shed *conn) {
	network := networkOf(raw.RemoteAddr())
	r.mu.Lock()
	defer r.mu.Unlock()
	own := r.sources[network]
	if own == nil {
		own = &source{network: network}
		r.sources[network] = own
	}
	newcomer = &conn{Conn: raw, room: r, source: own}
	newcomer.place = own.idle.PushBack(newcomer)
	if r.open++; r.open <= r.limit {
		return newcomer, nil
	}

	largest := own
	for _, s := range r.sources {
		if s.size() > largest.size() {
			largest = s
		}
	}
	place := largest.idle.Front()
	if place == nil {
		place = largest.busy.Back()
	}
	shed = place.Value.(*conn)
	shed.leave()
	r.shed++
	return newcomer, shed
}

func (r *room) count() (open, shed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open, r.shed
}

func (c *conn) Close() error {
	c.room.mu.Lock()
	c.leave()
	c.room.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// The room's lock is held for list, leave and count.

func (c *conn) list() *list.List {
	if c.requests > 0 {
		return &c.source.busy
	}
	return &c.source.idle
}

func (c *conn) leave() {
	if c.place == nil {
		return
	}
	c.list().Remove(c.place)
	c.place = nil
	if c.room.open--; c.source.size() == 0 {
		delete(c.room.sources, c.source.network)
	}
}

func (c *conn) count(change int) {
	if c.place != nil {
		c.list().Remove(c.place)
		c.requests += change
		c.place = c.list().PushBack(c)
	}
}

// use is one request's hold on its connection.
type use struct {
	conn         *conn
	begun, ended bool
}

func (u *use) begin() {
	u.conn.room.mu.Lock()
	defer u.conn.room.mu.Unlock()
	if !u.begun && !u.ended {
		u.begun = true
		u.conn.count(+1)
	}
}

func (u *use) end() {
	u.conn.room.mu.Lock()
	defer u.conn.room.mu.Unlock()
	if u.ended = true; u.begun {
		u.conn.count(-1)
	}
}
