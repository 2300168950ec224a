package audit

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// Checkpoint is the daemon's signed word that its trail once ended in a head.
// Kept elsewhere, it shows up a trail that was later rolled back or rewritten.
type Checkpoint struct {
	Head      Head
	Time      time.Time
	Signature [ed25519.SignatureSize]byte
}

// NewCheckpoint signs a head.
func NewCheckpoint(key ed25519.PrivateKey, head Head, now time.Time) Checkpoint {
	c := Checkpoint{Head: head, Time: now.UTC().Truncate(time.Second)}
	copy(c.Signature[:], ed25519.Sign(key, c.statement()))
	return c
}

func (c Checkpoint) statement() []byte {
	return fmt.Appendf(nil, "interlock checkpoint %d %s %x", c.Head.Seq, c.Time.Format(time.RFC3339), c.Head.Hash)
}

func (c Checkpoint) signedBy(key ed25519.PublicKey) bool {
	return ed25519.Verify(key, c.statement(), c.Signature[:])
}

// String is one line that logs and chats leave as it is: the statement, then its signature.
func (c Checkpoint) String() string { return fmt.Sprintf("%s %x", c.statement(), c.Signature) }

// MarshalText implements [encoding.TextMarshaler].
func (c Checkpoint) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Checkpoint) UnmarshalText(text []byte) error {
	found, err := FindCheckpoints(string(text))
	if err != nil || len(found) != 1 {
		return errCheckpoint
	}
	*c = found[0]
	return nil
}

var (
	checkpointStart = regexp.MustCompile(`interlock\s+checkpoint\s+\d`)
	checkpointText  = regexp.MustCompile(`interlock\s+checkpoint\s+(\d+)\s+(\S+)\s+([0-9a-f]{64})\s+([0-9a-f]{128})`)
	errCheckpoint   = errors.New(`a checkpoint is incomplete: it reads "interlock checkpoint NUMBER TIME HASH SIGNATURE"`)
)

// FindCheckpoints returns the checkpoints in a text, such as a log or a pasted message.
func FindCheckpoints(text string) ([]Checkpoint, error) {
	var found []Checkpoint
	for _, parts := range checkpointText.FindAllStringSubmatch(text, -1) {
		var c Checkpoint
		var badSeq error
		c.Head.Seq, badSeq = strconv.ParseUint(parts[1], 10, 64)
		_, badSignature := hex.Decode(c.Signature[:], []byte(parts[4]))
		if errors.Join(badSeq, c.Time.UnmarshalText([]byte(parts[2])), c.Head.Hash.UnmarshalText([]byte(parts[3])), badSignature) != nil {
			return nil, errCheckpoint
		}
		found = append(found, c)
	}
	if len(found) != len(checkpointStart.FindAllStringIndex(text, -1)) {
		return nil, errCheckpoint
	}
	return found, nil
}
