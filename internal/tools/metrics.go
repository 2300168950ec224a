package tools

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"slices"
	"time"

	"interlock/internal/inspect"
	"interlock/internal/plan"
)

var metricTools = []*tool{
	look[getMetrics, history](Definition{
		Name: "get_metrics", Title: "Read a guest's or node's history",
		Description: "Read a guest's or node's CPU, memory, network and disk load over time. For the busiest guests now, " +
			"use list_guests with sort. Returns the average, the peak and up to 24 points.",
	}),
}

type getMetrics struct {
	VMID      int    `json:"vmid,omitzero" about:"Guest." min:"100" max:"999999999"`
	Node      string `json:"node,omitzero" about:"Or: node."`
	Timeframe string `json:"timeframe,omitzero" about:"Default hour." enum:"hour,day,week,month,year"`
	inCluster
}

func (a *getMetrics) prepare(c *Catalog) error {
	if (a.VMID == 0) == (a.Node == "") {
		return invalid(`Give either "vmid" or "node".`).Fix("Name one guest or node. To compare guests, call list_guests with sort.")
	}
	a.Timeframe = cmp.Or(a.Timeframe, "hour")
	return a.inCluster.prepare(c)
}

func (a *getMetrics) subject() plan.Target {
	if a.VMID == 0 {
		return a.nodeSubject(a.Node)
	}
	return plan.Target{Kind: plan.KindGuest, Cluster: a.Cluster, VMID: a.VMID}
}

// sample is a row of Proxmox's round-robin data. A guest's and a node's name
// their memory differently, and a row for a time with no data has no CPU.
type sample struct {
	Time      int64    `json:"time"`
	CPU       *float64 `json:"cpu"`
	Mem       float64  `json:"mem"`
	MaxMem    float64  `json:"maxmem"`
	MemUsed   float64  `json:"memused"`
	MemTotal  float64  `json:"memtotal"`
	NetIn     float64  `json:"netin"`
	NetOut    float64  `json:"netout"`
	DiskRead  float64  `json:"diskread"`
	DiskWrite float64  `json:"diskwrite"`
}

type load struct {
	Time          time.Time `json:"time,omitzero"`
	CPUPercent    float64   `json:"cpu_percent"`
	MemoryPercent float64   `json:"memory_percent"`
	NetIn         int64     `json:"net_in_bytes_per_second"`
	NetOut        int64     `json:"net_out_bytes_per_second"`
	DiskRead      int64     `json:"disk_read_bytes_per_second,omitzero"`
	DiskWrite     int64     `json:"disk_write_bytes_per_second,omitzero"`
}

type history struct {
	Timeframe string `json:"timeframe"`
	Average   load   `json:"average,omitzero"`
	Peak      load   `json:"peak,omitzero"`
	Points    []load `json:"points"`
}

const mostPoints = 24

func (a *getMetrics) answer(ctx context.Context) (history, error) {
	path, err := a.path(ctx)
	if err != nil {
		return history{}, err
	}
	samples, err := a.view.Get[[]sample](ctx, path+"/rrddata", url.Values{"timeframe": {a.Timeframe}, "cf": {"AVERAGE"}})
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.CPU == nil })
	h := history{Timeframe: a.Timeframe}
	if len(samples) == 0 {
		return h, err
	}
	h.Average, h.Peak = summarize(samples, mean), summarize(samples, slices.Max)
	for stretch := range slices.Chunk(samples, (len(samples)+mostPoints-1)/mostPoints) {
		point := summarize(stretch, mean)
		point.Time = moment(stretch[0].Time)
		h.Points = append(h.Points, point)
	}
	return h, err
}

func (a *getMetrics) path(ctx context.Context) (string, error) {
	if a.VMID == 0 {
		_, err := a.inventory(ctx, a.Node)
		return "/nodes/" + a.Node, err
	}
	guest, err := inspect.Locate(ctx, a.view, a.VMID, plan.Scope{})
	return guest.Path(), err
}

func summarize(samples []sample, reduce func([]float64) float64) load {
	values := make([]float64, len(samples))
	of := func(field func(sample) float64) float64 {
		for i, s := range samples {
			values[i] = field(s)
		}
		return reduce(values)
	}
	rate := func(field func(sample) float64) int64 { return int64(math.Round(of(field))) }
	return load{
		CPUPercent:    percent(of(func(s sample) float64 { return *s.CPU }), 1),
		MemoryPercent: percent(of(func(s sample) float64 { return percent(s.Mem+s.MemUsed, s.MaxMem+s.MemTotal) }), 100),
		NetIn:         rate(func(s sample) float64 { return s.NetIn }),
		NetOut:        rate(func(s sample) float64 { return s.NetOut }),
		DiskRead:      rate(func(s sample) float64 { return s.DiskRead }),
		DiskWrite:     rate(func(s sample) float64 { return s.DiskWrite }),
	}
}

func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
