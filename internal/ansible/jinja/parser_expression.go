package jinja

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() node) node {
	at, first := p.site(), item()
	if !p.at(",") {
		return first
	}
	n := &sequenceNode{at, []node{first}, true}
	for p.accept(",") && p.peek().kind != tokenPrintEnd && p.peek().kind != tokenBlockEnd && !p.at(")", "in") {
		n.items = append(n.items, item())
	}
	return n
}

// commaSeparated reads items up to and including the closing bracket.
func (p *parser) commaSeparated(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.at(closing) && !p.accept(",") {
			p.unexpected("',' or '" + closing + "'")
		}
	}
}

func (p *parser) expression() node {
	p.descend()
	defer p.ascend()
	n := p.or()
	for p.accept("if") {
		conditional := &conditionalNode{site: n.place(), then: n, test: p.or()}
		if p.accept("else") {
			conditional.otherwise = p.expression()
		}
		n = conditional
	}
	return n
}

// binary reads operands joined by left-associative operators.
func (p *parser) binary(operand func() node, ops ...string) node {
	n := operand()
	for p.at(ops...) {
		n = &binaryNode{p.site(), p.next().text, n, operand()}
	}
	return n
}

func (p *parser) or() node      { return p.binary(p.and, "or") }
func (p *parser) and() node     { return p.binary(p.not, "and") }
func (p *parser) sum() node     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() node { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() node   { return p.binary(p.filtered, "**") }

func (p *parser) not() node {
	if !p.at("not") {
		return p.comparison()
	}
	p.descend()
	defer p.ascend()
	return &unaryNode{p.site(), p.next().text, p.not()}
}

func (p *parser) comparison() node {
	first := p.sum()
	var n *compareNode
	for {
		at, op := p.site(), "not in"
		if p.at("==", "!=", "<", "<=", ">", ">=", "in") {
			op = p.next().text
		} else if !p.accept("not", "in") {
			break
		}
		if n == nil {
			n = &compareNode{site: at, operands: []node{first}}
		}
		n.ops, n.operands = append(n.ops, op), append(n.operands, p.sum())
	}
	if n == nil {
		return first
	}
	return n
}

func (p *parser) concat() node {
	first := p.product()
	if !p.at("~") {
		return first
	}
	n := &concatNode{first.place(), []node{first}}
	for p.accept("~") {
		n.parts = append(n.parts, p.product())
	}
	return n
}

// filtered reads an operand and the filters and tests after it, which bind tighter than any operator.
func (p *parser) filtered() node {
	n := p.unary()
	for {
		switch {
		case p.accept("|"):
			n = p.filter(n)
		case p.accept("is"):
			n = p.test(n)
		case p.at("("):
			n = &callNode{n.place(), n, p.arguments()}
		default:
			return n
		}
	}
}

func (p *parser) unary() node {
	if !p.at("-", "+") {
		return p.postfix(p.primary())
	}
	p.descend()
	defer p.ascend()
	return &unaryNode{p.site(), p.next().text, p.unary()}
}

func (p *parser) primary() node {
	at := p.site()
	switch {
	case p.peek().kind == tokenName:
		return nameOrConstant(at, p.next().text)
	case p.peek().kind == tokenNumber:
		return p.number()
	case p.peek().kind == tokenString:
		var parts []string
		for p.peek().kind == tokenString {
			parts = append(parts, p.next().text)
		}
		return &constantNode{at, strings.Join(parts, "")}
	case p.accept("(", ")"):
		return &sequenceNode{site: at, tuple: true}
	case p.accept("("):
		n := p.tuple(p.expression)
		p.expect(")")
		return n
	case p.accept("["):
		n := &sequenceNode{site: at}
		p.commaSeparated("]", func() { n.items = append(n.items, p.expression()) })
		return n
	case p.accept("{"):
		return p.dict(at)
	}
	p.unexpected("an expression")
	return nil
}

func nameOrConstant(at site, name string) node {
	switch name {
	case "true", "True":
		return &constantNode{at, true}
	case "false", "False":
		return &constantNode{at, false}
	case "none", "None":
		return &constantNode{at, nil}
	}
	return &nameNode{at, name}
}

func (p *parser) number() node {
	at := p.site()
	number, ok := value.Literal(p.next().text, false)
	if !ok {
		at.raisef("the number is too long")
	}
	return &constantNode{at, number}
}

func (p *parser) dict(at site) node {
	n := &dictNode{site: at}
	p.commaSeparated("}", func() {
		if p.at("{") && len(n.pairs) == 0 {
			p.site().raisef("{{ }} cannot be used inside an expression: write the variable's name alone")
		}
		key := p.expression()
		p.expect(":")
		n.pairs = append(n.pairs, key, p.expression())
	})
	return n
}

func (p *parser) postfix(n node) node {
	for {
		switch {
		case p.accept("."):
			if p.peek().kind == tokenNumber {
				n = &indexNode{n.place(), n, p.number()}
			} else {
				n = &attributeNode{n.place(), n, p.name()}
			}
		case p.accept("["):
			n = p.subscript(n)
			p.expect("]")
		case p.at("("):
			n = &callNode{n.place(), n, p.arguments()}
		default:
			return n
		}
	}
}

func (p *parser) subscript(object node) node {
	n := &sliceNode{site: object.place(), object: object}
	if !p.at(":") {
		n.bounds[0] = p.tuple(p.expression)
		if !p.at(":") {
			return &indexNode{n.site, object, n.bounds[0]}
		}
	}
	for i := 1; i < len(n.bounds) && p.accept(":"); i++ {
		if !p.at(":", "]") {
			n.bounds[i] = p.expression()
		}
	}
	return n
}

func (p *parser) arguments() (args argumentsNode) {
	p.expect("(")
	p.commaSeparated(")", func() {
		at := p.site()
		switch {
		case args.doubleStar != nil:
			at.raisef("no argument can follow **")
		case p.accept("**"):
			args.doubleStar = p.expression()
		case args.star == nil && p.accept("*"):
			args.star = p.expression()
		case p.peek().kind == tokenName && p.ahead(1, "="):
			p.keyword(&args)
		case args.star != nil || len(args.keywords) > 0:
			at.raisef("a positional argument cannot follow a keyword argument")
		default:
			args.positional = append(args.positional, p.expression())
		}
	})
	return args
}

func (p *parser) keyword(args *argumentsNode) {
	at, name := p.site(), p.name()
	if slices.ContainsFunc(args.keywords, func(k keywordNode) bool { return k.name == name }) {
		at.raisef("the keyword argument '%s' is repeated", name)
	}
	if len(args.keywords) == MaxSyntaxDepth {
		at.raise(&value.LimitError{What: "the number of keyword arguments", Limit: MaxSyntaxDepth})
	}
	p.expect("=")
	args.keywords = append(args.keywords, keywordNode{name, p.expression()})
}

func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) filters(n node) node {
	for p.accept("|") {
		n = p.filter(n)
	}
	return n
}

func (p *parser) filter(input node) *applyNode {
	n := &applyNode{site: p.site(), kind: KindFilter, input: input, name: p.dottedName()}
	if p.at("(") {
		n.args = p.arguments()
	}
	return n
}

func (p *parser) test(input node) node {
	negated := p.accept("not")
	n := &applyNode{site: p.site(), kind: KindTest, input: input, name: p.dottedName()}
	switch kind := p.peek().kind; {
	case p.at("("):
		n.args = p.arguments()
	case p.at("is"):
		p.site().raisef("tests cannot be chained with 'is'")
	case p.at("else", "or", "and"):
	case p.at("[", "{") || kind == tokenName || kind == tokenString || kind == tokenNumber:
		n.args.positional = []node{p.postfix(p.primary())}
	}
	if negated {
		return &unaryNode{n.site, "not", n}
	}
	return n
}
