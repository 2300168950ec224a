package trail

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/config"
	"interlock/internal/fault"
	"interlock/internal/plan"
)

// MaxLimit is the most records that a query may ask for the newest of.
const MaxLimit = 10_000

// Query says what to read of the trail. The zero Query is a whole export.
type Query struct {
	Filter
	// After is the number of the last record to leave out.
	After uint64
	// Limit, unless it is zero, keeps only that many of the newest matches.
	Limit int
	// Follow goes on with new records as they are written.
	Follow bool
}

// ParseQuery reads a query from a URL's parameters. Times may be relative to now.
func ParseQuery(values url.Values, now time.Time) (Query, error) {
	var q Query
	parsers := map[string]func(text string) (problem string){
		"agent":   into(&q.Agent),
		"person":  into(&q.Person),
		"request": into(&q.Request),
		"guest":   into(&q.Guest),
		"kind":    oneOf(&q.Kind, audit.Kinds),
		"status":  oneOf(&q.Status, approval.Statuses),
		"action":  oneOf(&q.Action, slices.Sorted(maps.Keys(plan.Actions))),
		"since":   parsed(&q.Since, func(text string) (time.Time, error) { return ParseTime(text, now) }, wantTime),
		"until":   parsed(&q.Until, func(text string) (time.Time, error) { return ParseTime(text, now) }, wantTime),
		"after":   parsed(&q.After, func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 63) }, "It is a record's number."),
		"limit":   parsed(&q.Limit, strconv.Atoi, "It is a number."),
		"follow":  parsed(&q.Follow, strconv.ParseBool, "It is true or false."),
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parse, known := parsers[name]
		if !known {
			return Query{}, invalid("There is no filter %q. %s", name, fault.Choices(name, slices.Sorted(maps.Keys(parsers))))
		}
		if len(values[name]) != 1 || values.Get(name) == "" {
			return Query{}, invalid("The filter %s takes exactly one value.", name)
		}
		if problem := parse(values.Get(name)); problem != "" {
			return Query{}, invalid("%q is not a value for %s. %s", values.Get(name), name, problem)
		}
	}
	if q.Limit < 0 || q.Limit > MaxLimit {
		return Query{}, invalid("The limit is at most %d, or 0 for none.", MaxLimit)
	}
	return q, nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...).Fix("Correct the filter.")
}

const wantTime = `It is a time such as 2027-01-05T09:00:00Z, a date in UTC such as 2027-01-05, or an age such as 90m or 7d.`

// ParseTime reads a time, a date in UTC, or an age such as "7d".
func ParseTime(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	var age config.Duration
	if age.UnmarshalText([]byte(text)) != nil {
		return time.Time{}, invalid("%q is not a time. %s", text, wantTime)
	}
	return now.Add(-age.Duration), nil
}

func into(field *string) func(string) string {
	return func(text string) string { *field = text; return "" }
}

func oneOf[T ~string](field *T, valid []T) func(string) string {
	return func(text string) string {
		if *field = T(text); slices.Contains(valid, *field) {
			return ""
		}
		return fault.Choices(*field, valid)
	}
}

func parsed[T any](field *T, parse func(string) (T, error), want string) func(string) string {
	return func(text string) string {
		var err error
		if *field, err = parse(text); err != nil {
			return want
		}
		return ""
	}
}
