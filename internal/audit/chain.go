package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
)

// Body is a record that is encoded and not yet chained. Encoding is the costly
// part, so it is done before the chain's one writer is involved.
type Body []byte

// Encode returns the record's body.
func (r *Record) Encode() (Body, error) {
	return json.Marshal(r, jsontext.AllowInvalidUTF8(true))
}

// Head is the end of a chain. The zero Head is that of an empty one.
type Head struct {
	Seq  uint64            `json:"seq"`
	Hash [sha256.Size]byte `json:"hash"`
}

const (
	hashMember = `,"hash":"`
	// hashSuffix is the length of a line's end: the hash member and the closing brace.
	hashSuffix = len(hashMember) + 2*sha256.Size + len(`"}`)
)

// Append moves the head past one more record, and returns its line:
//
//	{"seq":N,…,"hash":"H"}
//
// H is the SHA-256 of the previous hash and of the line up to `,"hash"`. It
// covers the very bytes, so checking it needs no canonical form of JSON.
func (h *Head) Append(body Body) []byte {
	line := make([]byte, 0, len(body)+len(`{"seq":18446744073709551615`)+hashSuffix)
	line = strconv.AppendUint(append(line, `{"seq":`...), h.Seq+1, 10)
	line = append(append(line, ','), body[1:len(body)-1]...)
	h.advance(line)
	return append(hex.AppendEncode(append(line, hashMember...), h.Hash[:]), `"}`...)
}

func (h *Head) advance(covered []byte) {
	sum := sha256.New()
	sum.Write(h.Hash[:])
	sum.Write(covered)
	sum.Sum(h.Hash[:0])
	h.Seq++
}
