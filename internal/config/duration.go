package config

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"
)

const day = 24 * time.Hour

// Duration is a length of time, written like "45s", "1h30m" or "90d".
type Duration struct{ time.Duration }

var (
	daysAndRest = regexp.MustCompile(`^(?:(\d+)d)?(\d.*)?$`)
	errDuration = errors.New(`must be a length of time with its unit, such as "45s", "1h30m" or "90d"`)
)

// UnmarshalText implements [encoding.TextUnmarshaler]. It refuses a negative length.
func (d *Duration) UnmarshalText(text []byte) error {
	parts := daysAndRest.FindStringSubmatch(string(text))
	if len(text) == 0 || parts == nil {
		return errDuration
	}
	rest, err := time.ParseDuration(cmp.Or(parts[2], "0"))
	if err != nil {
		return errDuration
	}
	days, err := strconv.ParseInt(cmp.Or(parts[1], "0"), 10, 64)
	if err != nil || days > int64((math.MaxInt64-rest)/day) {
		return errors.New("must be shorter than 292 years")
	}
	d.Duration = time.Duration(days)*day + rest
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
