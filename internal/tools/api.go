//nolint:unparam // the constraints in tool.go fix the methods' signatures
package tools

import (
	"context"
	"maps"

	"interlock/internal/plan"
	"interlock/internal/pveapi"
)

var apiTools = []*tool{
	look[searchAPI, list[endpointRow]](Definition{
		Name: "search_api", Title: "Search the Proxmox API",
		Description: "Find a Proxmox API endpoint for what no other tool does (firewall, HA, users, networks, downloads), " +
			"then use call_api. Returns method, path, parameters and risk, best first.",
	}),
	act[callAPI](Definition{
		Name: "call_api", Title: "Call the Proxmox API", Destructive: true,
		Description: "Call an endpoint from search_api, when no other tool fits. The same rules judge it as judge the named tools. " +
			"Returns Proxmox's data, or the task's upid once it has ended.",
	}),
}

type searchAPI struct {
	Query string `json:"query" about:"Words, like: add a firewall rule." max:"500"`
}

func (*searchAPI) prepare(*Catalog) error { return nil }

func (*searchAPI) subject() plan.Target { return plan.Target{Kind: plan.KindCluster} }

type endpointRow struct {
	*pveapi.Endpoint
	Parameters []pveapi.Param `json:"parameters"`
}

const (
	mostMatches = 5
	// Past these, detail would crowd the other matches out of the reply. A wrong
	// value gets an error from call_api that gives the rest.
	mostDetailedParams = 20
	mostEnumValues     = 16
)

func (a *searchAPI) answer(context.Context) (list[endpointRow], error) {
	var rows []endpointRow
	for _, endpoint := range pveapi.Search(a.Query, mostMatches) {
		row, params := endpointRow{Endpoint: endpoint}, endpoint.Params()
		for _, p := range params {
			if len(params) > mostDetailedParams && !p.Required || len(p.Enum) > mostEnumValues {
				p = pveapi.Param{Name: p.Name, Type: p.Type, Array: p.Array, Required: p.Required, Only: p.Only}
			}
			row.Parameters = append(row.Parameters, p)
		}
		rows = append(rows, row)
	}
	return list[endpointRow]{Items: rows, Total: len(rows)}, nil
}

type callAPI struct {
	Method string      `json:"method" about:"HTTP method." enum:"GET,POST,PUT,DELETE"`
	Path   string      `json:"path" about:"Filled in, like /nodes/pve1/dns." max:"2000"`
	Params plan.Params `json:"params,omitempty" about:"Those not in the path."`
	inCluster
}

func (a *callAPI) build(context.Context, plan.Scope) (plan.Operation, error) {
	return a.request(a.Method, a.Path, maps.Clone(a.Params)), nil
}
