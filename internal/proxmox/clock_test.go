package proxmox

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"interlock/internal/fault"
)

func TestCacheSharesALoadUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cache[int64]
		var loads atomic.Int64
		get := func(ctx context.Context) int64 {
			n, _ := c.get(ctx, 2*time.Second, func(ctx context.Context) (int64, error) {
				time.Sleep(time.Second)
				return loads.Add(1), ctx.Err()
			})
			return n
		}
		impatient, cancel := context.WithCancel(t.Context())
		cancel()
		get(impatient)
		var callers sync.WaitGroup
		for range 32 {
			callers.Go(func() { get(t.Context()) })
		}
		callers.Wait()
		time.Sleep(time.Second)
		if n := get(t.Context()); n != 1 {
			t.Errorf("within its lifetime, got load %d", n)
		}
		time.Sleep(time.Second)
		if n := get(t.Context()); n != 2 {
			t.Errorf("after its lifetime, got load %d", n)
		}
	})
}

func TestPollOutlastsOnlyWhatMayPass(t *testing.T) {
	for _, test := range []struct {
		code   fault.Code
		lasts  time.Duration
		passes bool
	}{
		{fault.Unreachable, 10 * time.Minute, true},
		{fault.Unreachable, time.Hour, false},
		{fault.NotFound, time.Second, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := Poll(t.Context(), func() (bool, error) {
				if time.Since(start) < test.lasts {
					return false, fault.New(test.code, "trouble")
				}
				return true, nil
			})
			if (err == nil) != test.passes {
				t.Errorf("%s for %v: got %v", test.code, test.lasts, err)
			}
		})
	}
}

func TestACrowdSharesAFreshLoad(t *testing.T) {
	var c cache[int64]
	var loads atomic.Int64
	begun, release := make(chan struct{}), make(chan struct{})
	fetch := func(context.Context) (int64, error) {
		n := loads.Add(1)
		if n == 1 {
			close(begun)
			<-release
		}
		return n, nil
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = c.get(impatient, time.Hour, fetch)
	<-begun
	for range 100 {
		c.drop()
		_, _ = c.get(impatient, time.Hour, fetch)
	}
	close(release)
	if n, err := c.get(t.Context(), time.Hour, fetch); n != 2 || loads.Load() != 2 {
		t.Errorf("got load %d of %d, %v", n, loads.Load(), err)
	}
}
