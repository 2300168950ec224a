package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
)

// inputJSON is how an input is marshalled: the same input gives the same bytes.
var inputJSON = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// value is the input as OPA holds it, and equals its JSON form. What every step
// has is built directly, which spares a read the trip through JSON.
func (in Input) value() (ast.Value, error) {
	agent, target := in.Agent, in.Target
	object := ast.NewObject(
		member("agent", ast.ObjectTerm(
			member("name", text(agent.Name)),
			member("groups", texts(agent.Groups)),
			member("owner", text(agent.Owner)),
			member("recent_changes", ast.InternedTerm(agent.RecentChanges)),
		)),
		member("tool", text(in.Tool)),
		member("reason", text(in.Reason)),
		member("now", text(in.Now)),
		member("change", ast.ObjectTerm(
			member("steps", ast.InternedTerm(in.Change.Steps)),
			member("guests", ast.InternedTerm(in.Change.Guests)),
		)),
		member("action", text(in.Action)),
		member("risk", text(in.Risk)),
		member("target", ast.ObjectTerm(
			member("kind", text(target.Kind)),
			member("cluster", text(target.Cluster)),
			member("node", text(target.Node)),
			member("vmid", ast.InternedTerm(target.VMID)),
			member("type", text(target.Type)),
			member("name", text(target.Name)),
			member("host", text(target.Host)),
			member("tags", texts(target.Tags)),
			member("pool", text(target.Pool)),
			member("status", text(target.Status)),
			member("protection", ast.InternedTerm(target.Protection)),
			member("ha", ast.InternedTerm(target.HA)),
			member("guest_tags", texts(target.GuestTags)),
			member("created_by", text(target.CreatedBy)),
			member("created_at", text(target.CreatedAt)),
			member("last_backup", text(target.LastBackup)),
		)),
	)
	if err := insert(object, "api", in.API); err != nil {
		return nil, err
	}
	if err := insert(object, "command", in.Command); err != nil {
		return nil, err
	}
	return object, insert(object, "file", in.File)
}

// insert adds a part that only some steps have, by way of its JSON.
func insert[T any](object ast.Object, name string, part *T) error {
	if part == nil {
		return nil
	}
	encoded, err := json.Marshal(part, inputJSON)
	if err != nil {
		return err
	}
	value, err := ast.ValueFromReader(bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	object.Insert(ast.InternedTerm(name), ast.NewTerm(value))
	return nil
}

func member(name string, value *ast.Term) [2]*ast.Term {
	return ast.Item(ast.InternedTerm(name), value)
}

// text replaces bytes that are not UTF-8 as the record will, so that a replay
// sees what the first decision saw.
func text(s string) *ast.Term {
	if !utf8.ValidString(s) {
		s = string([]rune(s))
	}
	return ast.InternedTerm(s)
}

func texts(list []string) *ast.Term {
	terms := make([]*ast.Term, len(list))
	for i, s := range list {
		terms[i] = text(s)
	}
	return ast.ArrayTerm(terms...)
}
