package policy

import (
	"fmt"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

// checkFields finds the misspelt fields that the compiler's types do not reach:
// those of a function's argument, of the variable of an every, and in object.get.
func (c *checker) checkFields(s scope, expr *ast.Expr) {
	ast.WalkRefs(expr, func(ref ast.Ref) bool {
		c.checkField(expr, s.referents(ref))
		return false
	})
	if expr.Operator().Equal(ast.ObjectGet.Ref()) {
		for _, key := range s.meanings(expr.Operand(1)) {
			path := elements(key.Value)
			if path == nil {
				path = []*ast.Term{key.Term}
			}
			c.checkField(expr, from(key.origin, s.referents(ast.Ref{expr.Operand(0)}.Concat(path))))
		}
	}
}

var inputFields = sync.OnceValue(inputSchema)

func (c *checker) checkField(expr *ast.Expr, meanings []meaning) {
	for _, meant := range meanings {
		ref, ok := meant.Value.(ast.Ref)
		if !ok || !ref.HasPrefix(ast.InputRootRef) {
			continue
		}
		field := inputFields()
		for i := 1; i < len(ref) && field != nil; i++ {
			name, named := ref[i].Value.(ast.String)
			if !named || field.Properties == nil {
				field = field.Items
				continue
			}
			valid := field.PropertyOrder
			sure := len(meanings) == 1 && meant.origin < inChoice
			if field = field.Properties[string(name)]; field == nil && (sure || resembles(string(name), valid)) {
				c.report(expr.Location, Problem{Message: fmt.Sprintf("%s does not exist", withoutVariables(ref[:i+1])), Nearest: nearest(string(name), valid)})
			}
		}
	}
}

// withoutVariables hides the names that the compiler has made up.
func withoutVariables(ref ast.Ref) ast.Ref {
	ref = ref.Copy()
	for i := 1; i < len(ref); i++ {
		if !ast.IsConstant(ref[i].Value) {
			ref[i] = ast.VarTerm("_")
		}
	}
	return ref
}
