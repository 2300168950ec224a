package clip_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"interlock/internal/clip"
)

func TestStream(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, clip.Keep, 2 * clip.Keep, 2*clip.Keep + 1, 3*clip.Keep + 7, 20 * clip.Keep} {
		for _, longestWrite := range []int{3, 5000, 4 * clip.Keep} {
			whole := make([]byte, size)
			for i := range whole {
				whole[i] = 'a' + byte(random.IntN(26))
			}
			var stream clip.Stream
			for rest := whole; len(rest) > 0; {
				n, _ := stream.Write(rest[:min(len(rest), 1+random.IntN(longestWrite))])
				rest = rest[n:]
			}
			want, wantCut := string(whole), max(0, size-2*clip.Keep)
			if wantCut > 0 {
				want = fmt.Sprintf("%s\n[%d bytes cut]\n%s", whole[:clip.Keep], wantCut, whole[size-clip.Keep:])
			}
			if got, cut := stream.Text(); got != want || cut != int64(wantCut) {
				t.Errorf("%d bytes in writes of up to %d: kept %d and cut %d", size, longestWrite, len(got), cut)
			}
		}
	}
}

func TestCutSplitsNoCharacter(t *testing.T) {
	for shift := range 4 {
		for _, count := range []int{clip.Keep / 3, clip.Keep} {
			var stream clip.Stream
			padding := strings.Repeat("x", shift)
			fmt.Fprint(&stream, padding, strings.Repeat("🙂", count), padding)
			if text, _ := stream.Text(); strings.ContainsRune(text, '\uFFFD') {
				t.Errorf("shift %d, count %d: a character was broken", shift, count)
			}
		}
	}
}

func TestMemoryIsConstant(t *testing.T) {
	var stream clip.Stream
	chunk := make([]byte, 5000)
	flood := func() {
		for range 1000 {
			_, _ = stream.Write(chunk)
		}
	}
	if allocations := testing.AllocsPerRun(3, flood); allocations != 0 {
		t.Errorf("a full stream allocates %v times", allocations)
	}
}
