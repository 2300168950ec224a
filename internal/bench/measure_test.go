package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"interlock/internal/e2e/rig"
)

var (
	rounds = flag.Int("rounds", 5, "how often each side of a ratio is measured")
	window = flag.Duration("window", time.Second, "for how long")
)

func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() == "" {
		os.Exit(m.Run()) // there are no tests, so the program need not be built
	}
	code := rig.Main(m)
	fmt.Print("\n| Work | Figure | Spread | Target | Measured |\n|---|---|---|---|---|\n", table.String())
	os.Exit(code)
}

var table strings.Builder

// row adds a line to the table, with the median of the figures and their range.
func row(work string, figures []float64, unit, target, measured string) {
	spread := ""
	if len(figures) > 1 {
		spread = fmt.Sprintf("%.2f–%.2f", slices.Min(figures), slices.Max(figures))
	}
	fmt.Fprintf(&table, "| %s | %.2f%s | %s | %s | %s |\n", work, median(figures), unit, spread, target, measured)
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// work is one client's part of a load: each call does one thing.
type work func() error

// side is one side of a ratio. It is measured as a rate if it has several
// clients, and as a median latency if it has one.
type side []work

// measure runs the load for one window. Any failure ends the benchmark.
func (s side) measure(b *testing.B) float64 {
	b.Helper()
	latencies := make([][]time.Duration, len(s))
	start := time.Now()
	var clients sync.WaitGroup
	for i, do := range s {
		clients.Go(func() {
			for time.Since(start) < *window {
				began := time.Now()
				if err := do(); err != nil {
					b.Error(err)
					return
				}
				latencies[i] = append(latencies[i], time.Since(began))
			}
		})
	}
	if clients.Wait(); b.Failed() {
		b.FailNow()
	}
	if len(s) == 1 {
		return milliseconds(median(latencies[0]))
	}
	return float64(len(slices.Concat(latencies...))) / time.Since(start).Seconds()
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// compare measures two sides in turn, after a round to warm up, so that whatever else the machine does falls on both.
func compare(b *testing.B, work, target string, ours, theirs side) {
	b.Helper()
	format := "%.0f against %.0f a second"
	if len(ours) == 1 {
		format = "%.2f against %.2f ms"
	}
	var a, z, ratios []float64
	for round := range *rounds + 1 {
		if x, y := ours.measure(b), theirs.measure(b); round > 0 {
			a, z, ratios = append(a, x), append(z, y), append(ratios, x/y)
		}
	}
	row(work, ratios, "×", target, fmt.Sprintf(format, median(a), median(z)))
}

// callers is a side of n MCP clients, spread over the servers, that all make one call.
func callers(b *testing.B, n int, era, tool, arguments, want string, urls ...string) (s side) {
	b.Helper()
	for i := range n {
		c := dial(b, urls[i%len(urls)], era)
		s = append(s, func() error { return c.call(tool, arguments, want) })
	}
	return s
}

func dial(b *testing.B, url, era string) *client {
	b.Helper()
	c, err := connect(url, era)
	check(b, err)
	b.Cleanup(c.http.CloseIdleConnections)
	return c
}

// memory returns a line of the process's status, such as VmRSS, in megabytes.
func memory(b *testing.B, pid int, name string) float64 {
	b.Helper()
	_, rest, _ := strings.Cut(proc(b, pid, "status"), name+":")
	kilobytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	check(b, err)
	return kilobytes * 1024 / 1e6
}

// mapped says how much of a process's resident memory is only the system's cache of its program and its store.
func mapped(b *testing.B, pid int) string {
	b.Helper()
	return fmt.Sprintf("%.0f MB of it mapped files", memory(b, pid, "RssFile"))
}

// busy returns the processor time that a process has used.
func busy(b *testing.B, pid int) (total time.Duration) {
	b.Helper()
	for _, field := range strings.Fields(proc(b, pid, "stat"))[13:15] { // user and system, in hundredths of a second
		ticks, err := strconv.Atoi(field)
		check(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

func proc(b *testing.B, pid int, file string) string {
	b.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	check(b, err)
	return string(text)
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
