package pveapi

import (
	_ "embed"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:generate go run ./gen ../../../shared/data/proxmox table.txt

//go:embed table.txt
var tableText string

// Endpoints returns the whole table, in the order of the paths.
func Endpoints() []*Endpoint { return table() }

// table reads only each endpoint's first line. The parameters, which are most
// of the text, wait until somebody calls that endpoint.
var table = sync.OnceValue(func() []*Endpoint {
	classed := rulesByEndpoint()
	var endpoints []*Endpoint
	for paragraph := range strings.SplitSeq(tableText, "\n\n") {
		head, body, _ := strings.Cut(paragraph, "\n")
		words := strings.Fields(head)
		e := &Endpoint{
			Method:      words[0],
			Path:        words[1],
			NoToken:     slices.Contains(words, "no-token"),
			returnsText: slices.Contains(words, "text"),
			segments:    strings.Split(words[1][1:], "/"),
			rule:        &unclassed,
		}
		switch {
		case slices.Contains(words, "new"):
			e.Only = Newest
		case slices.Contains(words, "old"):
			e.Only = Oldest
		}
		if r, ok := classed[e.shape()]; ok {
			e.rule = r
		}
		e.Action, e.Risk = e.rule.action, e.rule.risk
		e.params = sync.OnceValue(func() []Param { return e.parseParams(body) })
		endpoints = append(endpoints, e)
	}
	return endpoints
})

func (e *Endpoint) parseParams(lines string) []Param {
	var params []Param
	for line := range strings.Lines(lines) {
		var p Param
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			panic("pveapi: table.txt is broken: " + err.Error())
		}
		p.Secret = e.isSecret(p.Name)
		if p.Pattern != "" {
			// Proxmox anchors its patterns like this, without a group around them.
			p.pattern = regexp.MustCompile("^" + p.Pattern + "$")
		}
		params = append(params, p)
	}
	return params
}

// shape is the endpoint as the rules write it, with a star for each placeholder.
func (e *Endpoint) shape() string {
	segments := slices.Clone(e.segments)
	for i, segment := range segments {
		if _, ok := placeholder(segment); ok {
			segments[i] = "*"
		}
	}
	return e.Method + " /" + strings.Join(segments, "/")
}

// under reports whether the endpoint's path is the prefix, or below it.
func (e *Endpoint) under(prefix string) bool {
	rest, ok := strings.CutPrefix(e.Path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}

func placeholder(segment string) (name string, ok bool) {
	name, ok = strings.CutPrefix(segment, "{")
	return strings.TrimSuffix(name, "}"), ok
}

// lastIndex is where each family ends. The schemas say so only in prose.
var lastIndex = map[string]int{
	"acmedomain[n]": 5, "dev[n]": 255, "hostpci[n]": 15, "ide[n]": 3, "ipconfig[n]": 31, "link[n]": 7,
	"mp[n]": 255, "net[n]": 31, "numa[n]": 7, "parallel[n]": 2, "sata[n]": 5, "scsi[n]": 30,
	"serial[n]": 3, "unused[n]": 255, "usb[n]": 14, "virtio[n]": 15, "virtiofs[n]": 9,
}

// family returns net[n] for net0, and any other name as it is.
func family(name string) string {
	stem := strings.TrimRight(name, "0123456789")
	digits := name[len(stem):]
	last, ok := lastIndex[stem+"[n]"]
	if index, _ := strconv.Atoi(digits); ok && index <= last && strconv.Itoa(index) == digits {
		return stem + "[n]"
	}
	return name
}

// available reports whether a version has something that is marked as only.
func available(only, major int) bool {
	return only == 0 || major == AnyVersion || only == min(max(major, Oldest), Newest)
}
