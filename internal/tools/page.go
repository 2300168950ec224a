package tools

import (
	"cmp"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const (
	defaultLimit = 50
	// pageBytes bounds a page whose limit was not given. A reply carries its
	// result twice, once escaped, and is to stay under 20 KB.
	pageBytes = 8800
)

// paging is embedded in the arguments of the tools that list.
type paging struct {
	Limit  int      `json:"limit,omitzero" about:"Default 50." min:"1" max:"1000"`
	Cursor position `json:"cursor,omitzero" about:"A next_cursor."`
}

// position is an item's place in a list's order, compared field by field. A
// cursor is the position of the last item given, not an offset, so that no item
// is skipped when earlier ones are deleted between two calls.
type position struct {
	rank int64
	vmid int
	name string
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.rank, q.rank), cmp.Compare(p.vmid, q.vmid), strings.Compare(p.name, q.name))
}

func (p position) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, fmt.Appendf(nil, "%d %d %s", p.rank, p.vmid, p.name)), nil
}

var errCursor = errors.New("must be a next_cursor from an earlier reply, unchanged")

func (p *position) UnmarshalText(text []byte) error {
	plain, err := base64.RawURLEncoding.AppendDecode(nil, text)
	fields := strings.SplitN(string(plain), " ", 3)
	if err != nil || len(fields) != 3 {
		return errCursor
	}
	rank, errRank := strconv.ParseInt(fields[0], 10, 64)
	vmid, errVMID := strconv.Atoi(fields[1])
	if errRank != nil || errVMID != nil {
		return errCursor
	}
	*p = position{rank, vmid, fields[2]}
	return nil
}

// list is one page of a list.
type list[Row any] struct {
	Items      []Row    `json:"items"`
	Total      int      `json:"total"`
	NextCursor position `json:"next_cursor,omitzero"`
	// Missing says which parts of the list could not be read, and why.
	Missing []string `json:"missing,omitempty"`

	// positionOf is set if the page may be cut to fit [pageBytes].
	positionOf func(index int) position
}

// page sorts items in place, and makes rows of those that are asked for.
func page[Item, Row any](asked paging, items []Item, place func(Item) position, row func(Item) Row) list[Row] {
	slices.SortFunc(items, func(a, b Item) int { return place(a).compare(place(b)) })
	l := list[Row]{Total: len(items)}
	if asked.Cursor != (position{}) {
		items = items[sort.Search(len(items), func(i int) bool { return place(items[i]).compare(asked.Cursor) > 0 }):]
	}
	l.Items = make([]Row, min(len(items), cmp.Or(asked.Limit, defaultLimit)))
	for i := range l.Items {
		l.Items[i] = row(items[i])
	}
	if len(l.Items) < len(items) {
		l.NextCursor = place(items[len(l.Items)-1])
	}
	if asked.Limit == 0 {
		l.positionOf = func(index int) position { return place(items[index]) }
	}
	return l
}

// shorten leaves items to the next page if this one, now of that many bytes, is
// too long. It reports whether it did.
func (l *list[Row]) shorten(bytes int) bool {
	if bytes <= pageBytes || l.positionOf == nil || len(l.Items) <= 1 {
		return false
	}
	keep := max(1, len(l.Items)*pageBytes/bytes)
	l.Items, l.NextCursor = l.Items[:keep], l.positionOf(keep-1)
	return true
}

// Names, notes and logs come from guests and people, in any encoding.
var resultForm = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// encode marshals a query's result.
func encode(result any) (jsontext.Value, error) {
	paged, isPage := result.(interface{ shorten(bytes int) bool })
	for {
		encoded, err := json.Marshal(result, resultForm)
		if err != nil {
			return nil, fmt.Errorf("encoding a result: %w", err)
		}
		if !isPage || !paged.shorten(len(encoded)) {
			return encoded, nil
		}
	}
}
