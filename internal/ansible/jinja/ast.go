package jinja

import "github.com/reeve/reeve/internal/ansible/value"

// node is an expression or a statement. Each embeds the site that its errors name.
type node interface{ place() site }

func (s site) place() site { return s }

// Expressions.
type (
	constantNode struct {
		site
		value value.Value
	}
	nameNode struct {
		site
		name string
	}
	sequenceNode struct {
		site
		items []node
		tuple bool
	}
	dictNode struct {
		site
		// pairs are keys and values in turn.
		pairs []node
	}
	attributeNode struct {
		site
		object node
		name   string
	}
	indexNode struct {
		site
		object, index node
	}
	sliceNode struct {
		site
		object node
		// bounds are start, stop and step; each may be nil.
		bounds [3]node
	}
	unaryNode struct {
		site
		op      string
		operand node
	}
	// binaryNode is arithmetic, `and` or `or`.
	binaryNode struct {
		site
		op          string
		left, right node
	}
	concatNode struct {
		site
		parts []node
	}
	compareNode struct {
		site
		operands []node
		ops      []string
	}
	conditionalNode struct {
		site
		test, then, otherwise node
	}
	callNode struct {
		site
		callee node
		args   argumentsNode
	}
	// applyNode is a filter or a test.
	applyNode struct {
		site
		kind  Kind
		name  string
		input node
		args  argumentsNode
	}
	// captureNode is the output of a set block or filter block.
	captureNode struct {
		site
		body []node
		// asText keeps a body that looks like data from becoming data, which indent
		// would refuse. Roles written for Ansible 2.9 indent JSON that way.
		asText bool
	}
	// macroNode makes a macro, or the caller of a call block.
	macroNode struct {
		site
		name     string
		params   []string
		defaults []node
		body     []node
	}
)

type argumentsNode struct {
	positional       []node
	keywords         []keywordNode
	star, doubleStar node
}

type keywordNode struct {
	name  string
	value node
}

// Statements. A target is a name, a tuple of targets, or a namespace's attribute.
type (
	textNode struct {
		site
		text string
	}
	printNode struct {
		site
		value node
	}
	doNode struct {
		site
		value node
	}
	ifNode struct {
		site
		// bodies has one more than tests if there is an else.
		tests  []node
		bodies [][]node
	}
	forNode struct {
		site
		target, items, filter node
		recursive             bool
		body, otherwise       []node
	}
	jumpNode struct {
		site
		flow flow
	}
	setNode struct {
		site
		target, value node
	}
	withNode struct {
		site
		targets, values, body []node
	}
	blockNode struct {
		site
		name             string
		scoped, required bool
		body             []node
	}
	extendsNode struct {
		site
		template node
	}
	includeNode struct {
		site
		template                   node
		ignoreMissing, withContext bool
	}
	importNode struct {
		site
		template    node
		withContext bool
		// names are what to take, each under its alias. With none, the module gets the one alias.
		names, aliases []string
	}
)
