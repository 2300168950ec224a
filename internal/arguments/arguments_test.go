package arguments_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"interlock/internal/arguments"
	"interlock/internal/fault"
)

type shout string

func (s *shout) UnmarshalText(text []byte) error {
	if strings.ToUpper(string(text)) != string(text) {
		return errors.New("must be in capitals")
	}
	*s = shout(text)
	return nil
}

type guest struct {
	VMID int `json:"vmid" about:"The guest." min:"100" max:"999"`
}

type step struct {
	Tool      string         `json:"tool" about:"A tool."`
	Arguments jsontext.Value `json:"arguments,omitzero" about:"Its arguments."`
}

type sample struct {
	guest
	Mode  string                    `json:"mode,omitzero" about:"How." enum:"snapshot,stop"`
	Note  string                    `json:"note,omitzero" about:"Why." max:"8"`
	Loud  shout                     `json:"loud,omitzero" about:"Capitals."`
	Limit int                       `json:"limit,omitzero" about:"How many." min:"1"`
	Start *bool                     `json:"start,omitzero" about:"Start it."`
	Argv  []string                  `json:"argv,omitempty" about:"Words." min:"1" max:"2"`
	Set   map[string]jsontext.Value `json:"set,omitempty" about:"Settings." max:"2"`
	Steps []step                    `json:"steps,omitempty" about:"Steps."`
}

var parser = arguments.For[sample]()

const whole = `{"vmid":100,"mode":"stop","note":"é","loud":"HI","limit":3,"start":false,"argv":["ls",""],
	"set":{"n":9007199254740993},"steps":[{"tool":"a","arguments":{"b":[1]}}]}`

func TestDecode(t *testing.T) {
	for raw, want := range map[string]sample{
		`{"vmid":100,"mode":"","note":null,"start":null}`: {VMID: 100},
		whole: {
			VMID: 100, Mode: "stop", Note: "é", Loud: "HI", Limit: 3, Start: new(false), Argv: []string{"ls", ""},
			Set:   map[string]jsontext.Value{"n": jsontext.Value("9007199254740993")},
			Steps: []step{{"a", jsontext.Value(`{"b":[1]}`)}},
		},
	} {
		got, err := parser.Decode(jsontext.Value(raw))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(sample{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", raw, err, diff)
		}
	}
}

func TestAbsentArgumentsAreEmpty(t *testing.T) {
	for _, raw := range []string{"", "null", "{}"} {
		if _, err := arguments.For[struct{}]().Decode(jsontext.Value(raw)); err != nil {
			t.Errorf("%q: %v", raw, err)
		}
	}
}

func TestRequiredStringMayAllowEmpty(t *testing.T) {
	file := arguments.For[struct {
		Content string `json:"content" min:"0"`
	}]()
	if _, err := file.Decode(jsontext.Value(`{"content":""}`)); err != nil {
		t.Error(err)
	}
	if _, err := file.Decode(nil); err == nil {
		t.Error("absent content was taken for empty content")
	}
}

func TestRefusals(t *testing.T) {
	for raw, want := range map[string]string{
		`[1]`:                                     `The arguments must be an object, not an array.`,
		`{}`:                                      `Argument "vmid" is required.`,
		`{"vmid":null}`:                           `Argument "vmid" is required.`,
		`{"VMID":100}`:                            `Argument "VMID" is unknown. Did you mean "vmid"?`,
		`{"vmid":100,"vmid":101}`:                 `Argument "vmid" is given twice.`,
		`{"vmid":"hunter2"}`:                      `Argument "vmid" must be an integer, not a string.`,
		`{"vmid":1e2}`:                            `Argument "vmid" must be an integer in range`,
		`{"vmid":99999999999999999999}`:           `Argument "vmid" must be an integer in range`,
		`{"vmid":0}`:                              `Argument "vmid" must be 100-999.`,
		`{"vmid":1000}`:                           `Argument "vmid" must be 100-999.`,
		`{"limit":0}`:                             `Argument "limit" must be at least 1.`,
		`{"mode":"hunter2"}`:                      `Argument "mode" has an unknown value. The choices are ["snapshot" "stop"].`,
		`{"note":"hunter2hunter2"}`:               `Argument "note" must be up to 8 bytes.`,
		`{"loud":"hunter2"}`:                      `Argument "loud" must be in capitals.`,
		`{"start":"true"}`:                        `Argument "start" must be true or false, not a string.`,
		`{"argv":[]}`:                             `Argument "argv" must be 1-2 items.`,
		`{"argv":["a","b","c",{{`:                 `Argument "argv" must be 1-2 items.`,
		`{"argv":["a",null]}`:                     `Argument "argv[1]" must be a string, not null.`,
		`{"set":{"a":1,"a":"hunter2"}}`:           `Argument "set.a" is given twice.`,
		`{"set":{"a":1,"b":2,"c":3}}`:             `Argument "set" must be up to 2 keys.`,
		`{"steps":[{"tool":"a"},{}]}`:             `Argument "steps[1].tool" is required.`,
		`{"steps":[{"tool":""}]}`:                 `Argument "steps[0].tool" must not be empty.`,
		`{"steps":[{"tools":"a"}]}`:               `Argument "steps[0].tools" is unknown. Did you mean "tool"?`,
		`{"steps":[{"arguments":"hunter2"}]}`:     `Argument "steps[0].arguments" must be an object, not a string.`,
		`{"steps":[{"arguments":{"a":1,"a":2}}]}`: `Argument "steps[0].arguments.a" is given twice.`,
		"{\"note\":\"hunter2\xff\"}":              `Argument "note" must be valid JSON in UTF-8`,
		`{"vmid":100} hunter2`:                    `The arguments must be valid JSON`,
		`{"vmid":100`:                             `must be valid JSON`,
	} {
		_, err := parser.Decode(jsontext.Value(raw))
		if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got: %v\nwant: %s", raw, err, want)
		}
	}
}

func TestSchema(t *testing.T) {
	got, err := json.Marshal(parser.Schema)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"vmid":{"type":"integer","description":"The guest (100-999).","minimum":100,"maximum":999}`,
		`"mode":{"type":"string","description":"How.","enum":["snapshot","stop"]}`,
		`"start":{"type":"boolean","description":"Start it."}`,
		`"argv":{"type":"array","items":{"type":"string"},"description":"Words (1-2 items).","minItems":1,"maxItems":2}`,
		`"set":{"type":"object","properties":{},"description":"Settings (up to 2 keys)."}`,
		`"required":["vmid"],"additionalProperties":false`,
	} {
		if !strings.Contains(string(got), want) {
			t.Errorf("no %s\nin %s", want, got)
		}
	}
}

func TestOutlineIsOpen(t *testing.T) {
	type Output struct {
		Load float64 `json:"load"`
	}
	got, err := json.Marshal(arguments.Outline[struct {
		*Output
		At     time.Time      `json:"at"`
		Hidden string         `json:"-"`
		Rest   jsontext.Value `json:",embed"`
	}]())
	if want := `{"type":"object","properties":{"load":{"type":"number"},"at":{"type":"string"}}}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

// Whatever Decode takes, json's own strict decoder reads as the same value.
func FuzzDecode(f *testing.F) {
	f.Add(whole)
	f.Add(`{"vmid":100,"steps":[{"tool":"a"},{}]}`)
	f.Fuzz(func(t *testing.T, raw string) {
		got, err := parser.Decode(jsontext.Value(raw))
		if err != nil {
			if !fault.Is(err, fault.InvalidArgument) {
				t.Fatalf("untyped error: %v", err)
			}
			return
		}
		var want sample
		if err := json.Unmarshal([]byte(raw), &want, json.RejectUnknownMembers(true)); err != nil {
			t.Fatalf("took what json refuses: %v", err)
		}
		a, _ := json.Marshal(got, json.Deterministic(true))
		b, _ := json.Marshal(want, json.Deterministic(true))
		if string(a) != string(b) {
			t.Fatalf("got %s, want %s", a, b)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	raw := jsontext.Value(`{"vmid":100,"mode":"stop","limit":50}`)
	for b.Loop() {
		if _, err := parser.Decode(raw); err != nil {
			b.Fatal(err)
		}
	}
}
