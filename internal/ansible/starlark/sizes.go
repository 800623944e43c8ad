package starlark

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/budget"
)

// Starlark counts steps but not memory, and `"-" * n` takes a gigabyte in one step if a resource chooses n.
// So a file is compiled with calls to the checks below around whatever makes a value.

// maxAllocated bounds what one call makes in all, in bytes, whether or not it keeps it.
const maxAllocated = 128 << 20

// These are about what Starlark takes, in bytes, for an item of a list, an entry of a dict, and an empty dict.
const itemSize, entrySize, tableSize = 16, 64, 512

var (
	errAllocated = &value.LimitError{What: "the memory that one call of a plugin takes in bytes", Limit: maxAllocated}
	errIntSize   = &value.LimitError{What: "the size of the integer in bits", Limit: value.MaxIntBits}
)

func (c *call) allocate(bytes int) error {
	c.allocated += bytes
	if c.allocated > maxAllocated {
		return errAllocated
	}
	// The run's memory is shared with other runs, so it is asked seldom.
	const takeEvery = 1 << 20
	due := c.allocated - c.taken
	if due < takeEvery || c.from == nil {
		return nil
	}
	c.taken = c.allocated
	return budget.Take(c.from.Context(), due)
}

// sizeOf returns about how many bytes a value takes, less the values in it.
func sizeOf(v starlark.Value) int {
	switch v := v.(type) {
	case starlark.String:
		return len(v)
	case starlark.Bytes:
		return len(v)
	case *starlark.Dict, *starlark.Set:
		return tableSize + starlark.Len(v)*entrySize
	case starlark.Sequence:
		// A range counts as the list that it may be added to.
		return v.Len() * itemSize
	}
	return 0
}

// The checks have names that no file can write.
const (
	madeCheck   = "$made"
	timesCheck  = "$times"
	factorCheck = "$factor"
	methodCheck = "$method"
)

var sizeChecks = starlark.StringDict{
	// $made(v) counts v and returns it.
	madeCheck: builtin(madeCheck, func(c *call, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return args[0], c.allocate(sizeOf(args[0]))
	}),
	// $times(a, b) is a * b, and $factor(a, b) is the b of a *= b.
	timesCheck: builtin(timesCheck, func(c *call, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		if err := c.allocateProduct(args[0], args[1]); err != nil {
			return nil, err
		}
		return starlark.Binary(syntax.STAR, args[0], args[1])
	}),
	factorCheck: builtin(factorCheck, func(c *call, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return args[1], c.allocateProduct(args[0], args[1])
	}),
	methodCheck: builtin(methodCheck, checkMethod),
	"range":     builtin("range", boundedRange),
}

func (c *call) allocateProduct(a, b starlark.Value) error {
	if _, ok := b.(starlark.Int); !ok {
		a, b = b, a
	}
	factor, ok := b.(starlark.Int)
	if !ok {
		return nil
	}
	count, small := factor.Int64()
	if n, ok := a.(starlark.Int); ok {
		_, bothSmall := n.Int64()
		if (!small || !bothSmall) && n.BigInt().BitLen()+factor.BigInt().BitLen() > value.MaxIntBits {
			return errIntSize
		}
		return nil
	}
	return c.allocate(value.Times(sizeOf(a), int(count)))
}

// growth tells, of the methods that can make far more than they are given, how many bytes a call will take.
var growth = map[string]func(receiver starlark.Value, args starlark.Tuple) int{
	"extend": func(_ starlark.Value, args starlark.Tuple) int { return max(starlark.Len(args[0]), 0) * itemSize },
	"join": func(separator starlark.Value, args starlark.Tuple) (size int) {
		if items, ok := args[0].(starlark.Iterable); ok {
			for item := range starlark.Elements(items) {
				size += sizeOf(separator) + sizeOf(item)
			}
		}
		return size
	},
	"replace": func(receiver starlark.Value, args starlark.Tuple) int {
		text, _ := starlark.AsString(receiver)
		old, _ := starlark.AsString(args[0])
		if len(args) < 2 {
			return 0
		}
		return len(text) + value.Times(strings.Count(text, old), sizeOf(args[1])-len(old))
	},
}

// checkMethod is $method(m): the method m, counted before it runs.
func checkMethod(_ *call, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	bound, ok := args[0].(*starlark.Builtin)
	if !ok || bound.Receiver() == nil {
		return args[0], nil
	}
	return builtin(bound.Name(), func(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if len(args) > 0 {
			if err := c.allocate(growth[bound.Name()](bound.Receiver(), args)); err != nil {
				return nil, err
			}
		}
		return bound.CallInternal(&c.thread, args, named)
	}), nil
}

// boundedRange is range, with the limit that it has in a template.
func boundedRange(c *call, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	numbers, err := starlark.Call(&c.thread, starlark.Universe["range"], args, named)
	if err != nil {
		return nil, err
	}
	return numbers, value.CheckItems(starlark.Len(numbers))
}

// addSizeChecks rewrites a parsed file.
func addSizeChecks(file *syntax.File) {
	var nodes []syntax.Node
	syntax.Walk(file, func(n syntax.Node) bool {
		nodes = append(nodes, n)
		return true
	})
	// Inner nodes go first, so that a check is never wrapped in another.
	for _, n := range slices.Backward(nodes) {
		for _, slot := range operands(n) {
			*slot = checked(*slot)
		}
		if assignment, ok := n.(*syntax.AssignStmt); ok {
			checkAssignment(assignment)
		}
	}
}

func checkAssignment(n *syntax.AssignStmt) {
	switch n.Op {
	case syntax.PLUS_EQ, syntax.PIPE_EQ:
		n.RHS = callTo(madeCheck, n.OpPos, n.RHS)
	case syntax.STAR_EQ:
		// The target is read twice, which only a call in it could notice.
		calls := false
		syntax.Walk(n.LHS, func(part syntax.Node) bool {
			_, isCall := part.(*syntax.CallExpr)
			calls = calls || isCall
			return true
		})
		if !calls {
			n.RHS = callTo(factorCheck, n.OpPos, n.LHS, n.RHS)
		}
	}
}

// passingOn are the functions and methods that return a value which was there before.
var passingOn = []string{"get", "pop", "setdefault", "min", "max", "getattr"}

// checked returns an expression inside the check that it needs, if any.
func checked(e syntax.Expr) syntax.Expr {
	switch e := e.(type) {
	case *syntax.BinaryExpr:
		switch e.Op {
		case syntax.STAR:
			return callTo(timesCheck, e.OpPos, e.X, e.Y)
		case syntax.PLUS, syntax.PERCENT, syntax.PIPE:
			return callTo(madeCheck, e.OpPos, e)
		}
	case *syntax.SliceExpr, *syntax.DictExpr, *syntax.Comprehension:
		return callTo(madeCheck, syntax.Start(e), e)
	case *syntax.DotExpr:
		if growth[e.Name.Name] != nil {
			return callTo(methodCheck, e.Dot, e)
		}
	case *syntax.CallExpr:
		// What the file's own functions make is counted inside them.
		dot, isMethod := e.Fn.(*syntax.DotExpr)
		name, isNamed := e.Fn.(*syntax.Ident)
		if isMethod && !slices.Contains(passingOn, dot.Name.Name) ||
			isNamed && starlark.Universe.Has(name.Name) && !slices.Contains(passingOn, name.Name) {
			return callTo(madeCheck, e.Lparen, e)
		}
	}
	return e
}

func callTo(check string, at syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: check}, Lparen: at, Args: args, Rparen: at}
}

// operands returns the places in a node that hold an expression whose value is read.
func operands(n syntax.Node) []*syntax.Expr {
	each := func(list []syntax.Expr) (slots []*syntax.Expr) {
		for i := range list {
			slots = append(slots, &list[i])
		}
		return slots
	}
	switch n := n.(type) {
	case *syntax.ExprStmt:
		return []*syntax.Expr{&n.X}
	case *syntax.AssignStmt:
		return []*syntax.Expr{&n.RHS}
	case *syntax.ReturnStmt:
		return []*syntax.Expr{&n.Result}
	case *syntax.IfStmt:
		return []*syntax.Expr{&n.Cond}
	case *syntax.WhileStmt:
		return []*syntax.Expr{&n.Cond}
	case *syntax.ForStmt:
		return []*syntax.Expr{&n.X}
	case *syntax.ForClause:
		return []*syntax.Expr{&n.X}
	case *syntax.IfClause:
		return []*syntax.Expr{&n.Cond}
	case *syntax.Comprehension:
		return []*syntax.Expr{&n.Body}
	case *syntax.LambdaExpr:
		return []*syntax.Expr{&n.Body}
	case *syntax.ParenExpr:
		return []*syntax.Expr{&n.X}
	case *syntax.UnaryExpr:
		return []*syntax.Expr{&n.X}
	case *syntax.DotExpr:
		return []*syntax.Expr{&n.X}
	case *syntax.BinaryExpr:
		return []*syntax.Expr{&n.X, &n.Y}
	case *syntax.IndexExpr:
		return []*syntax.Expr{&n.X, &n.Y}
	case *syntax.DictEntry:
		return []*syntax.Expr{&n.Key, &n.Value}
	case *syntax.CondExpr:
		return []*syntax.Expr{&n.Cond, &n.True, &n.False}
	case *syntax.SliceExpr:
		return []*syntax.Expr{&n.X, &n.Lo, &n.Hi, &n.Step}
	case *syntax.ListExpr:
		return each(n.List)
	case *syntax.TupleExpr:
		return each(n.List)
	case *syntax.CallExpr:
		return append(each(n.Args), &n.Fn)
	}
	return nil
}
