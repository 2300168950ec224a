package inspect_test

import (
	"fmt"
	"testing"

	"interlock/internal/plan"
	"interlock/internal/sim/pvesim"
)

func BenchmarkQueryOfGuest(b *testing.B) {
	for _, guests := range []int{50, 5000} {
		b.Run(fmt.Sprint(guests), func(b *testing.B) {
			l := newLabWith(b, pvesim.Options{Guests: guests, NoLog: true})
			op := query(plan.Target{Kind: plan.KindGuest, VMID: 120})
			l.mustInspect(op)
			for b.Loop() {
				l.mustInspect(op)
			}
		})
	}
}

func BenchmarkDestructiveStep(b *testing.B) {
	for _, guests := range []int{50, 5000} {
		b.Run(fmt.Sprint(guests), func(b *testing.B) {
			l := newLabWith(b, pvesim.Options{Guests: guests, NoLog: true})
			op := api("POST /nodes/pve1/qemu/100/status/stop")
			for b.Loop() {
				l.mustInspect(op)
			}
		})
	}
}

func BenchmarkChangeOfHundredSteps(b *testing.B) {
	l := newLabWith(b, pvesim.Options{Guests: 5000, NoLog: true})
	for b.Loop() {
		var earlier []plan.Step
		for i := range 100 {
			op := api(fmt.Sprintf(`PUT /nodes/pve1/qemu/%d/config {"cores":3}`, 100+12*i))
			earlier = append(earlier, l.mustInspect(op, earlier...))
		}
	}
}
