package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/json/v2"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// Gap stands in for a run of records that retention removed. It names the
// hashes on both sides, so it fits at one place in one chain and nowhere else.
type Gap struct {
	// Previous is the head before the run, and Last the head after it.
	Previous, Last Head
}

// Line returns the gap, signed.
func (g Gap) Line(key ed25519.PrivateKey, now time.Time) []byte {
	return sign(key, fmt.Appendf(heading(g.Last.Seq, now, GapLine), `,"from":%d,"previous":"%x","hash":"%x"`, g.Previous.Seq+1, g.Previous.Hash, g.Last.Hash))
}

// ReadGap decodes a gap's line, without checking its signature.
func ReadGap(line []byte) (Gap, error) {
	var g struct {
		Last     Head   `json:",embed"`
		From     uint64 `json:"from"`
		Previous Hash   `json:"previous"`
	}
	err := json.Unmarshal(line, &g)
	return Gap{Previous: Head{Seq: g.From - 1, Hash: g.Previous}, Last: g.Last}, err
}

// Trailer returns the signed line that ends an export.
func Trailer(key ed25519.PrivateKey, head Head, now time.Time) []byte {
	return sign(key, fmt.Appendf(heading(head.Seq, now, TrailerLine), `,"hash":"%x"`, head.Hash))
}

func heading(seq uint64, now time.Time, kind Kind) []byte {
	return fmt.Appendf(nil, `%s%d,"time":%q,"kind":%q`, seqMember, seq, now.UTC().Format(time.RFC3339), kind)
}

const (
	signatureMember = `,"signature":"`
	signatureSuffix = len(signatureMember) + 2*ed25519.SignatureSize + len(lineEnd)
)

// sign ends a line with the signature of its very bytes.
func sign(key ed25519.PrivateKey, line []byte) []byte {
	return appendSignature(line, ed25519.Sign(key, line))
}

func appendSignature(line, signature []byte) []byte {
	return append(hex.AppendEncode(append(line, signatureMember...), signature), lineEnd...)
}

func signedBy(key ed25519.PublicKey, line []byte) bool {
	if len(line) < signatureSuffix {
		return false
	}
	covered, suffix := line[:len(line)-signatureSuffix], line[len(line)-signatureSuffix:]
	signature, err := hex.AppendDecode(nil, suffix[len(signatureMember):len(suffix)-len(lineEnd)])
	return err == nil && bytes.Equal(suffix, appendSignature(nil, signature)) && ed25519.Verify(key, covered, signature)
}

const pemType = "PUBLIC KEY"

// EncodeKey returns the public half of a signing key, in PEM.
func EncodeKey(key ed25519.PrivateKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key.Public()) // it fails only for other types of key
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: der})
}

// DecodeKey reads what [EncodeKey] wrote.
func DecodeKey(text []byte) (ed25519.PublicKey, error) {
	if block, _ := pem.Decode(text); block != nil && block.Type == pemType {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("this is not an Ed25519 public key in PEM, as `interlock audit key` prints it")
}
