// Command gen reduces Proxmox's API schemas to the table of facts that package
// pveapi embeds.
//
// Usage: gen SCHEMA_DIR OUTPUT
package main

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"interlock/internal/pveapi"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: gen SCHEMA_DIR OUTPUT")
	}
	table, err := generate(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[2], table, 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate writes a paragraph for each endpoint: its method, path and marks,
// then a line of JSON for each parameter.
func generate(dir string) ([]byte, error) {
	newer, err := readSchema(filepath.Join(dir, "api-schema.json"))
	if err != nil {
		return nil, err
	}
	older, err := readSchema(filepath.Join(dir, "api-schema-8.4.json"))
	if err != nil {
		return nil, err
	}
	var table bytes.Buffer
	for _, key := range keysOf(newer, older) {
		if table.Len() > 0 {
			table.WriteByte('\n')
		}
		e := cmp.Or(newer[key], older[key])
		params := e.params()
		fmt.Fprint(&table, e.Method, " ", e.Path)
		switch {
		case older[key] == nil:
			table.WriteString(" new")
		case newer[key] == nil:
			table.WriteString(" old")
		default:
			params = merge(params, older[key].params())
		}
		if e.AllowToken == 0 || e.Permissions == nil {
			table.WriteString(" no-token")
		}
		if e.Returns.Type == "string" {
			table.WriteString(" text")
		}
		table.WriteByte('\n')
		slices.SortStableFunc(params, func(a, b pveapi.Param) int { return cmp.Compare(a.Name, b.Name) })
		for _, p := range params {
			if err := json.MarshalWrite(&table, p); err != nil {
				return nil, err
			}
			table.WriteByte('\n')
		}
	}
	return table.Bytes(), nil
}

// merge lists once what both versions agree on, and marks the rest.
func merge(newer, older []pveapi.Param) []pveapi.Param {
	for i, p := range newer {
		same := slices.IndexFunc(older, func(q pveapi.Param) bool { return reflect.DeepEqual(p, q) })
		if same < 0 {
			newer[i].Only = pveapi.Newest
			continue
		}
		older = slices.Delete(older, same, same+1)
	}
	for i := range older {
		older[i].Only = pveapi.Oldest
	}
	return append(newer, older...)
}

func keysOf(a, b map[string]*endpoint) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.Sorted(maps.Keys(all))
}
