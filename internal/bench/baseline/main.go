// Baseline is the MCP server that Interlock is measured against: the go-sdk
// used plainly, with no authentication, policy or audit. Each call is one GET.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	listen  = flag.String("listen", "", "the address to serve on")
	proxmox = flag.String("proxmox", "", "the URL of a Proxmox node")
	token   = flag.String("token", "", "its API token, as ID=SECRET")
)

type node struct {
	Node   string  `json:"node"`
	Status string  `json:"status"`
	CPU    float64 `json:"cpu"`
	Mem    int64   `json:"mem"`
	MaxMem int64   `json:"maxmem"`
	Uptime int64   `json:"uptime"`
}

type guest struct {
	VMID   int     `json:"vmid"`
	Name   string  `json:"name"`
	Type   string  `json:"type"`
	Node   string  `json:"node"`
	Status string  `json:"status"`
	Tags   string  `json:"tags,omitempty"`
	Pool   string  `json:"pool,omitempty"`
	CPU    float64 `json:"cpu"`
	Mem    int64   `json:"mem"`
}

type list[T any] struct {
	Data []T `json:"data"`
}

func get[T any](path string) mcp.ToolHandlerFor[struct{}, list[T]] {
	return func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (_ *mcp.CallToolResult, items list[T], err error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, *proxmox+"/api2/json"+path, nil)
		if err != nil {
			return nil, items, err
		}
		request.Header.Set("Authorization", "PVEAPIToken="+*token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, items, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, items, fmt.Errorf("%s: %s", path, response.Status)
		}
		err = json.NewDecoder(response.Body).Decode(&items)
		return nil, items, err
	}
}

func main() {
	flag.Parse()
	server := mcp.NewServer(&mcp.Implementation{Name: "baseline", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list_nodes"}, get[node]("/nodes"))
	mcp.AddTool(server, &mcp.Tool{Name: "list_guests"}, get[guest]("/cluster/resources?type=vm"))
	serve := func(*http.Request) *mcp.Server { return server }
	sessions := mcp.NewStreamableHTTPHandler(serve, nil)
	stateless := mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{Stateless: true})
	log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= "2026-07-28" {
			stateless.ServeHTTP(w, r)
		} else {
			sessions.ServeHTTP(w, r)
		}
	})))
}
