package tools

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// size is a number of bytes, written as people write it: 512M, 1.5G, 2 GiB.
// Every unit is a power of 1024, as in Proxmox, however it is spelt.
type size int64

const (
	mebibyte    size = 1 << 20
	gibibyte    size = 1 << 30
	largestSize size = 1 << 50
)

// sizeUnits are in rising order, each 1024 times the last.
const sizeUnits = "BKMGT"

// A bare number is refused: Proxmox reads one as bytes, MiB or GiB, by turns.
var sizeSyntax = regexp.MustCompile(`^ *(\d{1,16}(?:\.\d{1,12})?|\.\d{1,12}) *([Bb]|[KMGTkmgt](?:[Ii]?[Bb]?)) *$`)

var (
	errSizeSyntax = errors.New("must be a size with a unit, such as 512M, 1.5G or 2 GiB")
	errSizeRange  = errors.New("must be more than zero and at most 1024T")
)

// UnmarshalText rounds up to a whole byte.
func (s *size) UnmarshalText(text []byte) error {
	parts := sizeSyntax.FindStringSubmatch(string(text))
	if parts == nil {
		return errSizeSyntax
	}
	amount, _ := new(big.Rat).SetString(parts[1])
	power := strings.Index(sizeUnits, strings.ToUpper(parts[2][:1]))
	amount.Mul(amount, big.NewRat(1<<(10*power), 1))
	if amount.Sign() == 0 || amount.Cmp(big.NewRat(int64(largestSize), 1)) > 0 {
		return errSizeRange
	}
	*s = size(new(big.Int).Quo(amount.Num(), amount.Denom()).Int64())
	if !amount.IsInt() {
		*s++
	}
	return nil
}

func (s size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// String uses the largest unit that keeps the size exact.
func (s size) String() string {
	power := 0
	for ; s%1024 == 0 && power < len(sizeUnits)-1; power++ {
		s /= 1024
	}
	return strconv.FormatInt(int64(s), 10) + sizeUnits[power:power+1]
}

// mebibytes rounds up.
func (s size) mebibytes() int64 { return int64((s + mebibyte - 1) / mebibyte) }

// allocation asks Proxmox for a new volume, whose size it takes in GiB.
func (s size) allocation(storage string) string {
	return storage + ":" + strconv.FormatFloat(float64(s.mebibytes())/1024, 'f', -1, 64)
}

// newSize is a disk's size to be: absolute, or with a plus sign, the growth.
type newSize struct {
	amount   size
	relative bool
}

func (n *newSize) UnmarshalText(text []byte) error {
	amount, relative := strings.CutPrefix(strings.TrimLeft(string(text), " "), "+")
	n.relative = relative
	return n.amount.UnmarshalText([]byte(amount))
}

func (n newSize) MarshalText() ([]byte, error) {
	if n.relative {
		return []byte("+" + n.amount.String()), nil
	}
	return n.amount.MarshalText()
}
