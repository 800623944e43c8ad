package jinja

import (
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/spell"
)

// parser reads statements here, and expressions in parser_expression.go.
type parser struct {
	source *Source
	tokens []token
	depth  int
}

var statementNames = []string{
	"autoescape", "block", "call", "extends", "filter", "for", "from", "if", "import", "include", "macro", "print",
	"raw", "set", "with",
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) site() site { return site{p.source, p.peek().offset} }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// ahead reports whether the nth token from here is a given word or operator.
func (p *parser) ahead(n int, text string) bool {
	return n < len(p.tokens) && p.tokens[n].text == text &&
		(p.tokens[n].kind == tokenName || p.tokens[n].kind == tokenOperator)
}

func (p *parser) at(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return p.ahead(0, text) })
}

// accept passes the words or operators if they all come next.
func (p *parser) accept(texts ...string) bool {
	for i, text := range texts {
		if !p.ahead(i, text) {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

func (p *parser) unexpected(want string) { p.site().raisef("expected %s, got %s", want, p.peek()) }

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected("'" + text + "'")
	}
}

func (p *parser) expectKind(kind tokenKind) {
	if p.peek().kind != kind {
		p.unexpected(token{kind: kind}.String())
	}
	p.next()
}

func (p *parser) name() string {
	if p.peek().kind != tokenName {
		p.unexpected("a name")
	}
	return p.next().text
}

var errSyntaxDepth = &value.LimitError{What: "the nesting of statements and expressions", Limit: MaxSyntaxDepth}

func (p *parser) descend() {
	p.depth++
	if p.depth > MaxSyntaxDepth {
		p.site().raise(errSyntaxDepth)
	}
}

func (p *parser) ascend() { p.depth-- }

// statements reads up to and including the name of one of the tags, or to the end if none are given.
func (p *parser) statements(opened site, until ...string) (body []node, tag string) {
	p.descend()
	defer p.ascend()
	for {
		at := p.site()
		t := p.next()
		switch t.kind {
		case tokenEOF:
			if len(until) > 0 {
				opened.raisef("the template ends before this statement's '%s'", until[len(until)-1])
			}
			return body, ""
		case tokenData:
			body = append(body, &textNode{at, t.text})
		case tokenPrintStart:
			body = append(body, &printNode{p.site(), p.tuple(p.expression)})
			p.expectKind(tokenPrintEnd)
		default:
			if p.at(until...) {
				return body, p.next().text
			}
			body = append(body, p.statement(until))
			p.expectKind(tokenBlockEnd)
		}
	}
}

// body reads the end of a tag and the statements after it.
func (p *parser) body(opened site, until ...string) (body []node, tag string) {
	p.accept(":")
	p.expectKind(tokenBlockEnd)
	return p.statements(opened, until...)
}

func (p *parser) statement(until []string) node {
	at := p.site()
	name := p.name()
	switch name {
	case "if":
		return p.ifStatement(at)
	case "for":
		return p.forStatement(at)
	case "set":
		return p.setStatement(at)
	case "with":
		return p.withStatement(at)
	case "macro":
		target := &nameNode{p.site(), p.name()}
		return &setNode{at, target, p.macroBody(p.parameters(at, target.name), "endmacro")}
	case "call":
		return p.callStatement(at)
	case "filter":
		captured := &captureNode{site: at}
		first := p.filter(captured)
		captured.asText = first.name == "indent"
		filtered := p.filters(first)
		captured.body, _ = p.body(at, "endfilter")
		return &printNode{at, filtered}
	case "print":
		return p.printStatement(at)
	case "autoescape":
		return p.autoescapeStatement(at)
	case "block":
		return p.blockStatement(at)
	case "extends":
		return &extendsNode{at, p.expression()}
	case "include":
		return &includeNode{at, p.expression(), p.accept("ignore", "missing"), p.context(true)}
	case "import", "from":
		return p.importStatement(at, name)
	default:
		return p.extension(at, name, until)
	}
}

// printStatement gives its expressions as the one branch of an `if` that has no test.
func (p *parser) printStatement(at site) node {
	prints := []node{&printNode{at, p.expression()}}
	for p.accept(",") {
		prints = append(prints, &printNode{at, p.expression()})
	}
	return &ifNode{site: at, bodies: [][]node{prints}}
}

func (p *parser) extension(at site, name string, until []string) node {
	const off = "unknown tag '%s': add jinja2.ext.%s to jinja2_extensions in ansible.cfg"
	syntax := p.source.Syntax
	switch {
	case name == "do" && syntax.Do:
		return &doNode{at, p.tuple(p.expression)}
	case name == "break" && syntax.LoopControls:
		return &jumpNode{at, flowBreak}
	case name == "continue" && syntax.LoopControls:
		return &jumpNode{at, flowContinue}
	case name == "do":
		at.raisef(off, name, "do")
	case name == "break" || name == "continue":
		at.raisef(off, name, "loopcontrols")
	case len(until) > 0 && strings.HasPrefix(name, "end"):
		at.raisef("unexpected tag '%s', expected '%s'", name, until[len(until)-1])
	}
	at.raisef("unknown tag '%s'%s", name, spell.Hint(name, slices.Concat(statementNames, until)))
	return nil
}

func (p *parser) ifStatement(at site) node {
	n := &ifNode{site: at}
	for tag := "elif"; tag != "endif"; {
		var body []node
		if tag == "elif" {
			n.tests = append(n.tests, p.tuple(p.or))
			body, tag = p.body(at, "elif", "else", "endif")
		} else {
			body, tag = p.body(at, "endif")
		}
		n.bodies = append(n.bodies, body)
	}
	return n
}

func (p *parser) forStatement(at site) node {
	n := &forNode{site: at, target: p.target()}
	p.expect("in")
	n.items = p.tuple(p.or)
	if p.accept("if") {
		n.filter = p.expression()
	}
	n.recursive = p.accept("recursive")
	var tag string
	n.body, tag = p.body(at, "else", "endfor")
	if tag == "else" {
		n.otherwise, _ = p.body(at, "endfor")
	}
	return n
}

func (p *parser) target() node {
	target := p.tuple(func() node {
		if p.peek().kind == tokenName && p.ahead(1, ".") {
			namespace := p.primary()
			p.next()
			return &attributeNode{namespace.place(), namespace, p.name()}
		}
		return p.primary()
	})
	checkTarget(target)
	return target
}

func checkTarget(target node) {
	switch target := target.(type) {
	case *nameNode, *attributeNode:
		return
	case *sequenceNode:
		if target.tuple {
			for _, item := range target.items {
				checkTarget(item)
			}
			return
		}
	}
	target.place().raisef("only a name or a namespace's attribute can be assigned to")
}

func (p *parser) setStatement(at site) node {
	n := &setNode{site: at, target: p.target()}
	if p.accept("=") {
		n.value = p.tuple(p.expression)
		return n
	}
	captured := &captureNode{site: at}
	n.value = p.filters(captured)
	captured.body, _ = p.body(at, "endset")
	return n
}

func (p *parser) withStatement(at site) node {
	n := &withNode{site: at}
	for p.peek().kind != tokenBlockEnd {
		if len(n.targets) > 0 {
			p.expect(",")
		}
		n.targets = append(n.targets, p.target())
		p.expect("=")
		n.values = append(n.values, p.expression())
	}
	n.body, _ = p.body(at, "endwith")
	return n
}

func (p *parser) parameters(at site, name string) *macroNode {
	n := &macroNode{site: at, name: name}
	p.expect("(")
	p.commaSeparated(")", func() {
		at, param := p.site(), p.name()
		var fallback node
		if p.accept("=") {
			fallback = p.expression()
		} else if len(n.defaults) > 0 && n.defaults[len(n.defaults)-1] != nil {
			at.raisef("non-default argument follows default argument")
		}
		if slices.Contains(n.params, param) {
			at.raisef("the parameter '%s' is repeated", param)
		}
		if len(n.params) == MaxSyntaxDepth {
			at.raise(&value.LimitError{What: "the number of parameters", Limit: MaxSyntaxDepth})
		}
		n.params, n.defaults = append(n.params, param), append(n.defaults, fallback)
	})
	return n
}

func (p *parser) macroBody(n *macroNode, end string) node {
	n.body, _ = p.body(n.site, end)
	return n
}

func (p *parser) callStatement(at site) node {
	caller := &macroNode{site: at, name: "caller"}
	if p.at("(") {
		caller = p.parameters(at, caller.name)
	}
	call, ok := p.expression().(*callNode)
	if !ok {
		at.raisef("'call' must be followed by a call")
	}
	call.args.keywords = append(call.args.keywords, keywordNode{caller.name, p.macroBody(caller, "endcall")})
	return &printNode{at, call}
}

// autoescapeStatement only opens a scope: under Ansible too, nothing is escaped.
func (p *parser) autoescapeStatement(at site) node {
	p.expression()
	body, _ := p.body(at, "endautoescape")
	return &withNode{site: at, body: body}
}

func (p *parser) blockStatement(at site) node {
	n := &blockNode{site: at, name: p.name(), scoped: p.accept("scoped"), required: p.accept("required")}
	n.body, _ = p.body(at, "endblock")
	p.accept(n.name)
	return n
}

// context reads an optional `with context` or `without context`.
func (p *parser) context(usual bool) bool {
	return p.accept("with", "context") || !p.accept("without", "context") && usual
}

func (p *parser) importStatement(at site, tag string) node {
	n := &importNode{site: at, template: p.expression()}
	if tag == "import" {
		p.expect("as")
		n.aliases, n.withContext = []string{p.name()}, p.context(false)
		return n
	}
	p.expect("import")
	for more := true; more; more = p.accept(",") && !p.ahead(1, "context") {
		at, name := p.site(), p.name()
		if strings.HasPrefix(name, "_") {
			at.raisef("names starting with an underscore cannot be imported")
		}
		alias := name
		if p.accept("as") {
			alias = p.name()
		}
		n.names, n.aliases = append(n.names, name), append(n.aliases, alias)
	}
	n.withContext = p.context(false)
	return n
}
