package pvesim

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	missing   = "property is missing and it is not optional"
	undefined = "property is not defined in schema and the schema does not allow additional properties"
)

// schema is Proxmox's own description of its API: a JSON list of endpoints.
type schema struct{ router[endpoint] }

type endpoint struct {
	Method     string `json:"method"`
	Path       string `json:"path"`
	Parameters struct {
		Additional loose                 `json:"additionalProperties"`
		Properties map[string]*parameter `json:"properties"`
	} `json:"parameters"`
}

type parameter struct {
	Type       string     `json:"type"`
	Optional   loose      `json:"optional"`
	Minimum    loose      `json:"minimum"`
	Maximum    loose      `json:"maximum"`
	MinLength  loose      `json:"minLength"`
	MaxLength  loose      `json:"maxLength"`
	Enum       []string   `json:"enum"`
	Pattern    string     `json:"pattern"`
	Requires   string     `json:"requires"`
	Items      *parameter `json:"items"`
	Format     format     `json:"format"`
	DefaultKey loose      `json:"default_key"`
	Alias      string     `json:"alias"`
	// TypeProperty marks a parameter that applies only to some kinds of object.
	TypeProperty string `json:"type-property"`
}

// loose is a number that the schema may also write as a string. It is empty if absent.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if value := jsontext.Value(data); value.Kind() != 'n' {
		*l = loose(scalar(value))
	}
	return nil
}

func (l loose) float() float64 {
	f, _ := strconv.ParseFloat(string(l), 64)
	return f
}

// format is a name, or the keys of a "key=value,…" string.
type format struct {
	name string
	keys map[string]*parameter
}

func (f *format) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '{' {
		return json.Unmarshal(data, &f.keys)
	}
	return json.Unmarshal(data, &f.name)
}

// schemas spares each test of a package the parsing of a megabyte.
var schemas sync.Map

func loadSchema(file string) (*schema, error) {
	load, _ := schemas.LoadOrStore(file, sync.OnceValues(func() (*schema, error) {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var endpoints []*endpoint
		if err := json.Unmarshal(data, &endpoints); err != nil {
			return nil, err
		}
		s := &schema{}
		for _, e := range endpoints {
			s.add(e.Method, e.Path, e)
		}
		return s, nil
	}))
	return load.(func() (*schema, error))()
}

func (s *schema) check(r Request) error {
	e, pathParams := s.find(r.Method, r.Path)
	if e == nil {
		return notImplemented(r)
	}
	args, err := mergeParams(r.Params, pathParams)
	if err != nil {
		return err
	}
	problems := map[string]string{}
	for name, p := range e.Parameters.Properties {
		if p.Optional != "1" && p.TypeProperty == "" && !strings.HasSuffix(name, "[n]") && !args.Has(name) {
			problems[name] = missing
		}
	}
	for name, values := range args {
		var problem string
		switch p := e.parameter(name); {
		case p == nil && e.Parameters.Additional == "0":
			problem = undefined
		case p == nil:
		case p.Requires != "" && !args.Has(p.Requires):
			problem = fmt.Sprintf("missing property - '%s' requires this property", p.Requires)
		default:
			problem = p.checkAll(values)
		}
		if problem != "" {
			problems[name] = problem
		}
	}
	if len(problems) > 0 {
		return badParameters(problems)
	}
	return nil
}

// parameter finds net0 under net[n].
func (e *endpoint) parameter(name string) *parameter {
	p := e.Parameters.Properties[name]
	if stem := strings.TrimRight(name, "0123456789"); p == nil && stem != name {
		return e.Parameters.Properties[stem+"[n]"]
	}
	return p
}

// checkAll and the checks below it return the problem, or "".
func (p *parameter) checkAll(values []string) string {
	if p.Type != "array" {
		if len(values) > 1 {
			return fmt.Sprintf("type check ('%s') failed - got ARRAY", p.Type)
		}
		return p.check(values[0])
	}
	for _, value := range values {
		if problem := cmp.Or(p.Items, &parameter{}).check(value); problem != "" {
			return problem
		}
	}
	return ""
}

var types = map[string]*regexp.Regexp{
	"boolean": regexp.MustCompile(`^[01]$`),
	"integer": regexp.MustCompile(`^[+-]?\d+$`),
	"number":  regexp.MustCompile(`^[+-]?(\d+\.\d+|\d+\.|\.\d+|\d+)([eE][+-]?\d+)?$`),
}

func (p *parameter) check(value string) string {
	length := float64(utf8.RuneCountInString(value))
	switch {
	case types[p.Type] != nil && !types[p.Type].MatchString(value):
		return fmt.Sprintf("type check ('%s') failed - got '%s'", p.Type, value)
	case p.Minimum != "" && loose(value).float() < p.Minimum.float():
		return "value must have a minimum value of " + string(p.Minimum)
	case p.Maximum != "" && loose(value).float() > p.Maximum.float():
		return "value must have a maximum value of " + string(p.Maximum)
	case p.MaxLength != "" && length > p.MaxLength.float():
		return "value may only be " + string(p.MaxLength) + " characters long"
	case length < p.MinLength.float():
		return "value must be at least " + string(p.MinLength) + " characters long"
	case len(p.Enum) > 0 && !slices.Contains(p.Enum, value):
		return fmt.Sprintf("value '%s' does not have a value in the enumeration '%s'", value, strings.Join(p.Enum, ", "))
	case !p.matchesPattern(value):
		return "value does not match the regex pattern"
	}
	if problem := p.Format.check(value); problem != "" {
		return "invalid format - " + problem
	}
	return ""
}

// matchesPattern passes any value if the pattern is one of Perl's that Go cannot read.
func (p *parameter) matchesPattern(value string) bool {
	if p.Pattern == "" {
		return true
	}
	pattern, err := regexp.Compile("^(?:" + strings.ReplaceAll(p.Pattern, "(?^", "(?") + ")$")
	return err != nil || pattern.MatchString(value)
}

// namedFormats are the ones that guests' endpoints use most. The schema gives only their names.
var namedFormats = map[string]*regexp.Regexp{
	"pve-vmid":       regexp.MustCompile(`^[1-9]\d{2,8}$`),
	"pve-node":       regexp.MustCompile(`(?i)^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`),
	"dns-name":       regexp.MustCompile(`(?i)^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$`),
	"pve-configid":   regexp.MustCompile(`(?i)^[a-z][\w-]+$`),
	"pve-storage-id": regexp.MustCompile(`(?i)^[a-z][\w.-]*[a-z0-9]$`),
	"pve-tag":        regexp.MustCompile(`^\w[\w+.-]*$`),
	"urlencoded":     regexp.MustCompile(`^[-%\w.!~*'()]*$`),
}

func (f format) check(value string) string {
	if f.keys != nil {
		return f.checkKeys(value)
	}
	items := []string{value}
	name, isList := strings.CutSuffix(f.name, "-list")
	if isList {
		items = list(value)
	}
	for _, item := range items {
		if pattern := namedFormats[name]; pattern != nil && !pattern.MatchString(item) {
			return "value does not look like a valid " + name
		}
	}
	return ""
}

var propertyBooleans = map[string]string{"on": "1", "yes": "1", "true": "1", "off": "0", "no": "0", "false": "0"}

func (f format) checkKeys(text string) string {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		key, value, ok := strings.Cut(part, "=")
		if !ok {
			if key, value = f.defaultKey(), part; key == "" {
				return "value without key, but schema does not define a default key"
			}
		}
		p := f.keys[key]
		if p != nil && p.Alias != "" {
			p = f.keys[p.Alias]
		}
		if p == nil {
			return key + ": " + undefined
		}
		if p.Type == "boolean" {
			value = cmp.Or(propertyBooleans[strings.ToLower(value)], value)
		}
		if problem := p.check(value); problem != "" {
			return key + ": " + problem
		}
	}
	return ""
}

func (f format) defaultKey() string {
	for key, p := range f.keys {
		if p.DefaultKey == "1" {
			return key
		}
	}
	return ""
}
