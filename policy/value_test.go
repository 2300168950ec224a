package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

// fill sets every field, those added later too, to a random value.
func fill(r *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(strings.Repeat([]string{"a", "ü\"\n", "\xff\xfe", "\x00<"}[r.IntN(4)], r.IntN(9)))
	case reflect.Int, reflect.Int64:
		v.SetInt(r.Int64N(1 << r.IntN(62)))
	case reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]jsontext.Value{"n": []byte("9007199254740993"), "list": []byte(`[true,"x"]`)}))
	case reflect.Pointer:
		if r.IntN(2) == 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(r, v.Elem())
		}
	case reflect.Slice:
		for i := range r.IntN(3) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(r, v.Index(i))
		}
	default:
		for _, field := range v.Fields() {
			fill(r, field)
		}
	}
}

func TestValueEqualsTheJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var in Input
		fill(r, reflect.ValueOf(&in).Elem())
		want := must(ast.ValueFromReader(bytes.NewReader(must(json.Marshal(in, jsontext.AllowInvalidUTF8(true))))))
		if got := must(in.value()); got.Compare(want) != 0 {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
}

func TestParseInput(t *testing.T) {
	good := string(must(json.Marshal(commandStep("uptime"))))
	if in, err := ParseInput([]byte(good)); err != nil || in.Command.Text != "uptime" {
		t.Errorf("got %+v, %v", in, err)
	}
	for want, bad := range map[string]string{
		`"tag"`:     strings.Replace(good, `"tags"`, `"tag"`, 1),
		`"pool"`:    strings.Replace(good, `"pool":"",`, ``, 1),
		"guest.run": strings.Replace(good, `guest.exec`, `guest.run`, 1),
	} {
		if _, err := ParseInput([]byte(bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
