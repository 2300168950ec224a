package main

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"interlock/internal/pveapi"
)

type endpoint struct {
	Method      string    `json:"method"`
	Path        string    `json:"path"`
	AllowToken  number    `json:"allowtoken"`
	Permissions *struct{} `json:"permissions"` // absent means root only
	Parameters  struct {
		Properties map[string]property `json:"properties"`
	} `json:"parameters"`
	Returns struct {
		Type string `json:"type"`
	} `json:"returns"`
}

type property struct {
	Type      pveapi.Type `json:"type"`
	Optional  number      `json:"optional"`
	Enum      []string    `json:"enum"`
	Minimum   *number     `json:"minimum"`
	Maximum   *number     `json:"maximum"`
	MinLength number      `json:"minLength"`
	MaxLength number      `json:"maxLength"`
	Pattern   string      `json:"pattern"`
	Format    any         `json:"format"` // a name, or a property string's schema
	Items     *property   `json:"items"`
	OneOf     []property  `json:"oneOf"`
}

// number is a number that the schema may have written as a string.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	f, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	*n = number(f)
	return err
}

func readSchema(file string) (map[string]*endpoint, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var list []*endpoint
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	endpoints := map[string]*endpoint{}
	for _, e := range list {
		endpoints[e.Path+" "+e.Method] = e
	}
	return endpoints, nil
}

var placeholder = regexp.MustCompile(`\{(.+?)\}`)

func (e *endpoint) params() []pveapi.Param {
	params := map[string]pveapi.Param{}
	for name, p := range e.Parameters.Properties {
		params[name] = p.param(name)
	}
	// The schema leaves a few of the path's parameters undeclared.
	for _, match := range placeholder.FindAllStringSubmatch(e.Path, -1) {
		p := params[match[1]]
		p.Name, p.Type, p.InPath, p.Required = match[1], cmp.Or(p.Type, pveapi.String), true, true
		params[p.Name] = p
	}
	return slices.Collect(maps.Values(params))
}

func (p property) param(name string) pveapi.Param {
	param := pveapi.Param{Name: name, Array: p.Type == "array", Required: p.Optional == 0 && p.OneOf == nil}
	if param.Array {
		p = *cmp.Or(p.Items, &property{Type: pveapi.String})
	}
	param.Type, param.Enum = p.Type, p.Enum
	param.Min, param.Max = (*float64)(p.Minimum), (*float64)(p.Maximum)
	param.MinLength, param.MaxLength = int(p.MinLength), int(p.MaxLength)
	switch format := p.Format.(type) {
	case string:
		param.Format = format
	case map[string]any:
		param.Keys = slices.Sorted(maps.Keys(format))
	}
	// Patterns that only Perl can read are left for Proxmox to check.
	pattern := strings.ReplaceAll(p.Pattern, "(?^", "(?")
	if _, err := regexp.Compile(pattern); err == nil {
		param.Pattern = pattern
	}
	return param
}
