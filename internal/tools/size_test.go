package tools

import (
	"slices"
	"strings"
	"testing"
)

func TestSize(t *testing.T) {
	for written, want := range map[string]string{
		"1.5G": "1536M", "512M": "512M", "2 GiB": "2G", "2gb": "2G", " 2048 Mi ": "2G", ".5T": "512G", "1024T": "1024T",
		"100B": "100B", "0.1K": "103B", "010G": "10G",
		"": "", "8": "", "0G": "", "-1G": "", "+1G": "", "1e3M": "", "1,5G": "", "1.G": "", "1025T": "", "1P": "", "2 G B": "", "1G\n": "",
	} {
		var s size
		if err := s.UnmarshalText([]byte(written)); (err != nil) != (want == "") || err == nil && s.String() != want {
			t.Errorf("%q gave %v, %v; want %q", written, s, err, want)
		}
	}
	if got := (1536*mebibyte - 1).allocation("ceph"); got != "ceph:1.5" {
		t.Errorf("allocation = %q", got)
	}
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"1.5G", "+2 GiB", "9999999999999999T", ".000000000001b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		var first, second newSize
		if first.UnmarshalText([]byte(written)) != nil {
			return
		}
		if first.amount <= 0 || first.amount > largestSize || first.relative != strings.Contains(written, "+") {
			t.Fatalf("%q gave %+v", written, first)
		}
		canonical, _ := first.MarshalText()
		if err := second.UnmarshalText(canonical); err != nil || second != first {
			t.Fatalf("%q became %q, and then %+v, %v", written, canonical, second, err)
		}
	})
}

// From any cursor that parses, pages give each later item once, in order.
func FuzzCursor(f *testing.F) {
	items := []position{{-5, 0, "a b"}, {-5, 0, "é"}, {0, 100, ""}, {0, 101, ""}, {7, 0, "x"}}
	for _, item := range items {
		cursor, _ := item.MarshalText()
		f.Add(string(cursor), uint8(1))
	}
	f.Add("not a cursor", uint8(0))
	same := func(p position) position { return p }
	f.Fuzz(func(t *testing.T, cursor string, limit uint8) {
		asked := paging{Limit: int(limit)}
		if asked.Cursor.UnmarshalText([]byte(cursor)) != nil || asked.Cursor == (position{}) {
			return
		}
		want := slices.DeleteFunc(slices.Clone(items), func(p position) bool { return p.compare(asked.Cursor) <= 0 })
		var got []position
		for more := true; more; {
			l := page(asked, slices.Clone(items), same, same)
			next, _ := l.NextCursor.MarshalText()
			if err := asked.Cursor.UnmarshalText(next); err != nil || l.Total != len(items) {
				t.Fatalf("total %d, cursor %q: %v", l.Total, next, err)
			}
			got, more = append(got, l.Items...), l.NextCursor != position{}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
