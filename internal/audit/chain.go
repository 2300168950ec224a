package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strconv"
)

// Body is a record that is encoded and not yet chained. Encoding is the costly
// part, so it is done before the chain's one writer is involved.
type Body []byte

// Encode returns the record's body.
func (r *Record) Encode() (Body, error) {
	return json.Marshal(r, jsontext.AllowInvalidUTF8(true))
}

// Hash stands for a record and all before it. As text it is hex.
type Hash [sha256.Size]byte

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != 2*len(h) {
		return errors.New("a hash has 64 hex digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// Head is the end of a chain. The zero Head is that of an empty one.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash Hash   `json:"hash"`
}

const (
	seqMember  = `{"seq":`
	hashMember = `,"hash":"`
	lineEnd    = `"}`
	// hashSuffix is the length of a record's end: the hash member and the closing brace.
	hashSuffix = len(hashMember) + 2*sha256.Size + len(lineEnd)
)

// Append moves the head past one more record, and returns its line:
//
//	{"seq":N,…,"hash":"H"}
//
// H is the SHA-256 of the previous hash and of the line up to `,"hash"`. It
// covers the very bytes, so checking it needs no canonical form of JSON.
func (h *Head) Append(body Body) []byte {
	line := make([]byte, 0, len(body)+len(seqMember+"18446744073709551615")+hashSuffix)
	line = strconv.AppendUint(append(line, seqMember...), h.Seq+1, 10)
	line = append(append(line, ','), body[1:len(body)-1]...)
	*h = h.next(line)
	return h.finish(line)
}

// follow returns the head after a record's line, and whether the line ends in that head's hash.
func (h Head) follow(line []byte) (Head, bool) {
	covered := max(0, len(line)-hashSuffix)
	next := h.next(line[:covered])
	var suffix [hashSuffix]byte
	return next, bytes.Equal(line[covered:], next.finish(suffix[:0]))
}

func (h Head) next(covered []byte) Head {
	sum := sha256.New()
	sum.Write(h.Hash[:])
	sum.Write(covered)
	sum.Sum(h.Hash[:0])
	h.Seq++
	return h
}

func (h Head) finish(line []byte) []byte {
	return append(hex.AppendEncode(append(line, hashMember...), h.Hash[:]), lineEnd...)
}
