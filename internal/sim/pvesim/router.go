package pvesim

import "strings"

// router finds what was added under a method and a path template such as
// /nodes/{node}/status. A literal segment wins over a parameter.
type router[T any] struct {
	literals  map[string]*router[T]
	parameter *router[T]
	name      string
	methods   map[string]*T
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func (r *router[T]) add(method, template string, value *T) {
	for _, segment := range segments(template) {
		r = r.child(segment)
	}
	if r.methods == nil {
		r.methods = map[string]*T{}
	}
	r.methods[method] = value
}

func (r *router[T]) child(segment string) *router[T] {
	if strings.HasPrefix(segment, "{") {
		if r.parameter == nil {
			r.parameter = &router[T]{name: strings.Trim(segment, "{}")}
		}
		return r.parameter
	}
	if r.literals == nil {
		r.literals = map[string]*router[T]{}
	}
	if r.literals[segment] == nil {
		r.literals[segment] = &router[T]{}
	}
	return r.literals[segment]
}

// find returns the value, or nil, and the path's parameters.
func (r *router[T]) find(method, path string) (*T, map[string]string) {
	params := map[string]string{}
	parts := segments(path)
	for i, part := range parts {
		switch {
		case r.literals[part] != nil:
			r = r.literals[part]
		case r.parameter == nil:
			return nil, nil
		case r.parameter.name == "volume" || r.parameter.name == "cidr": // These may hold slashes.
			params[r.parameter.name] = strings.Join(parts[i:], "/")
			return r.parameter.methods[method], params
		default:
			r = r.parameter
			params[r.name] = part
		}
	}
	return r.methods[method], params
}
