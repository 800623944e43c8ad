package repository

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/manifest"
)

// Template is an object with fields that are not yet what a cluster would get: they hold ${VARIABLES}, or SOPS has
// encrypted them.
type Template struct {
	content map[string]any
	Blanks  []*Blank
}

// Blank is one such field.
type Blank struct {
	Path []string
	// Unknown names the variables that have no value, and Encrypted marks ciphertext. With either, the true value is
	// not known, and the choices are stand-ins of one type after another.
	Unknown   []string
	Encrypted bool
	// Fault is why Flux could not fill the field in.
	Fault error

	written string
	// choices are the values to try, in order. The first is the text as written, unless Flux is known to replace it.
	choices []any
	chosen  int
}

// absent is the last choice for a field whose value is not known.
type absent struct{}

// AsWritten reports whether the field still holds its own text.
func (b *Blank) AsWritten() bool {
	text, isText := b.Value().(string)
	return isText && text == b.written
}

// Known reports whether the field holds what a cluster would get.
func (b *Blank) Known() bool { return !b.Encrypted && len(b.Unknown) == 0 }

// IsStandIn reports whether the field holds a made-up value.
func (b *Blank) IsStandIn() bool { return !b.Known() && !b.AsWritten() && b.Fault == nil }

// IsQuotedIn reports whether a message has the field's text, where that is as written or a stand-in word.
func (b *Blank) IsQuotedIn(message string) bool {
	text, _ := b.Value().(string)
	return (b.AsWritten() || strings.Contains(text, standInWord)) && strings.Contains(message, text)
}

// Value returns the present choice.
func (b *Blank) Value() any { return b.choices[b.chosen] }

// Next moves on to another choice, and reports whether there was one.
func (b *Blank) Next() bool {
	if b.chosen == len(b.choices)-1 {
		return false
	}
	b.chosen++
	return true
}

var errNotYAML = errors.New("the value is not valid YAML once its variables are substituted")

var ciphertext = regexp.MustCompile(`^ENC\[\w+,data:.*,type:(\w+)\]$`)

// Substituted reports whether Flux is known to fill in the object's variables.
func (o Object) Substituted() bool {
	const key = fluxGroup + "/substitute"
	return o.parent() != nil && o.parent().Get("spec", "postBuild") != nil &&
		o.Text("metadata", "labels", key) != "disabled" && o.Text("metadata", "annotations", key) != "disabled"
}

// Encrypted reports whether SOPS wrote the object.
func (o Object) Encrypted() bool {
	return o.Get("sops", "mac") != nil || o.Get("sops", "version") != nil
}

// Template returns nil for an object that has nothing to fill in.
func (o Object) Template() *Template {
	if !o.templated && !o.Encrypted() {
		return nil
	}
	f := filler{variables: o.repository.variables, certain: o.Substituted(), encrypted: o.Encrypted()}
	if f.certain {
		f.variables = o.parent().variables
	}
	content := maps.Clone(o.Content)
	if f.encrypted {
		delete(content, "sops")
	}
	content = f.walk(content, nil).(map[string]any)
	return &Template{content: content, Blanks: f.blanks}
}

// Settled returns the object's content with the first choice for each blank.
func (o Object) Settled() map[string]any {
	template := o.Template()
	if template != nil {
		return template.Content()
	}
	return o.Content
}

// Settle makes [Object.Settled] the object's content.
func (o *Object) Settle() {
	template := o.Template()
	if template != nil {
		o.Content, o.HasStandIn = template.Content(), slices.ContainsFunc(template.Blanks, (*Blank).IsStandIn)
	}
}

// Content returns a copy of the object with each blank's present choice.
func (t *Template) Content() map[string]any {
	content := runtime.DeepCopyJSON(t.content)
	for _, blank := range t.Blanks {
		put(content, blank.Path, blank.Value())
	}
	return content
}

// Variants returns copies of [Template.Content] in which the stand-ins that are numbers or booleans have other values.
func (t *Template) Variants() (variants []map[string]any) {
	for _, number := range []int64{1, 1 << 30, 1 << 50} {
		content, varied := t.Content(), false
		for _, blank := range t.Blanks {
			_, isNumber := blank.Value().(int64)
			switch {
			case blank.IsStandIn() && isNumber:
				put(content, blank.Path, number)
			case blank.IsStandIn() && blank.Value() == true:
				put(content, blank.Path, false)
			default:
				continue
			}
			varied = true
		}
		if varied {
			variants = append(variants, content)
		}
	}
	return variants
}

// Restore puts the text as written in place of the stand-ins that an object holds.
func (t *Template) Restore(content map[string]any) {
	for _, blank := range t.Blanks {
		if !blank.Known() && (manifest.Object{Content: content}).Get(blank.Path...) != nil {
			put(content, blank.Path, blank.written)
		}
	}
}

func put(content map[string]any, path []string, value any) {
	last := path[len(path)-1]
	switch parent := (manifest.Object{Content: content}).Get(path[:len(path)-1]...).(type) {
	case map[string]any:
		parent[last] = value
		if _, gone := value.(absent); gone {
			delete(parent, last)
		}
	case []any:
		index, _ := strconv.Atoi(last)
		parent[index] = value
	}
}

type filler struct {
	variables          variables
	certain, encrypted bool
	blanks             []*Blank
}

// walk finds the blanks in a value, and returns a copy with its keys filled in.
func (f *filler) walk(value any, path []string) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			filled := key
			if text, _, err := f.expand(key, asWord); err == nil && strings.Contains(key, "${") {
				filled = text
			}
			before := len(f.blanks)
			fields[filled] = f.walk(value[key], append(path, filled))
			if _, isText := value[key].(string); isText && len(f.blanks) > before && !f.blanks[before].Known() {
				f.blanks[before].choices = append(f.blanks[before].choices, absent{})
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = f.walk(item, append(path, strconv.Itoa(i)))
		}
		return items
	case string:
		blank := f.blank(value, path)
		if blank != nil {
			f.blanks = append(f.blanks, blank)
		}
	}
	return value
}

const standInWord = "unknown0"

// The stand-ins are the same for one variable, and differ from another's. A word is a valid name, and valid base64.
func asWord(name string) string   { return fmt.Sprintf("%s%04x", standInWord, checksum(name)%0x10000) }
func asNumber(name string) string { return strconv.Itoa(1 + checksum(name)%100) }
func asBoolean(string) string     { return "true" }
func checksum(name string) int    { return int(crc32.ChecksumIEEE([]byte(name)) >> 1) }

func (f *filler) blank(text string, path []string) *Blank {
	if f.encrypted {
		match := ciphertext.FindStringSubmatch(text)
		if match != nil {
			standIn, typed := map[string]any{"int": int64(1), "float": 1.5, "bool": true}[match[1]]
			if !typed {
				standIn = asWord(strings.Join(path, "."))
			}
			return &Blank{Path: slices.Clone(path), Encrypted: true, written: text, choices: []any{standIn}}
		}
	}
	if !strings.Contains(text, "${") {
		return nil
	}
	blank := &Blank{Path: slices.Clone(path), written: text}
	if !f.certain {
		blank.choices = []any{text}
	}
	for _, standIn := range []func(string) string{asWord, asNumber, asBoolean} {
		value, unknown, err := f.fill(text, standIn)
		switch {
		case err != nil && !f.certain:
			return nil
		case err != nil:
			blank.Fault, value = err, text
		}
		blank.Unknown, blank.choices = unknown, append(blank.choices, value)
		if len(unknown) == 0 {
			break
		}
	}
	return blank
}

// fill substitutes in a value's YAML, as Flux does, so that `replicas: ${N}` becomes a number.
func (f *filler) fill(text string, standIn func(string) string) (value any, unknown []string, err error) {
	before, err := manifest.Marshal(map[string]string{"value": text})
	if err != nil {
		return nil, nil, err
	}
	after, unknown, err := f.expand(string(before), standIn)
	if err != nil {
		return nil, nil, fmt.Errorf("the variables cannot be substituted: %w", err)
	}
	tree, err := manifest.Document{Line: 1, Text: []byte(after)}.Tree()
	if err != nil {
		return nil, nil, errNotYAML
	}
	return tree.At("value").Value, unknown, nil
}

// expand gives a stand-in to each variable that has neither a value nor a default.
func (f *filler) expand(text string, standIn func(string) string) (expanded string, unknown []string, err error) {
	if !strings.Contains(text, "${") {
		return text, nil, nil
	}
	template, err := envsubst.Parse(text)
	if err != nil {
		return "", nil, err
	}
	const mostUnknown = 256 // Each costs one more pass over the text.
	for len(unknown) < mostUnknown {
		var last string
		expanded, err = template.Execute(func(name string) (string, bool) {
			v, set := f.variables[name]
			last = name
			if v.hidden && !slices.Contains(unknown, name) {
				unknown = append(unknown, name)
			}
			if slices.Contains(unknown, name) {
				return standIn(name), true
			}
			return v.value, set
		})
		if err == nil {
			break
		}
		unknown = append(unknown, last)
	}
	return expanded, unknown, err
}
