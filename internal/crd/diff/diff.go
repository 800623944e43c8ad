// Package diff classes the changes between two sets of CRDs, and names the
// stored objects that they would harm.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/finding"
)

// Class says what a change does to those who use the API.
type Class string

const (
	// Safe changes leave every request and stored object as good as it was.
	Safe Class = "safe"
	// Risky changes refuse nothing that worked, but may surprise a client or need a migration.
	Risky Class = "risky"
	// Breaking changes refuse a request that worked, change its meaning, or lose data.
	Breaking Class = "breaking"
)

var severities = map[Class]finding.Severity{Safe: finding.Info, Risky: finding.Warning, Breaking: finding.Error}

// Pair is one CRD before and after. Either is nil when only one side has it.
type Pair struct{ Old, New *definition.Definition }

// Match pairs CRDs by name. Where a side has variants of one name, those in
// files of the same name go together. A lone CRD on each side always makes a pair.
func Match(old, now []*definition.Definition) []Pair {
	if len(old) == 1 && len(now) == 1 {
		return []Pair{{old[0], now[0]}}
	}
	pairs := make([]Pair, len(old))
	taken := map[*definition.Definition]bool{}
	for _, key := range []func(*definition.Definition) string{
		func(d *definition.Definition) string { return d.Name + "/" + filepath.Base(d.Source.File) },
		func(d *definition.Definition) string { return d.Name },
	} {
		free := map[string][]*definition.Definition{}
		for _, d := range now {
			if !taken[d] {
				free[key(d)] = append(free[key(d)], d)
			}
		}
		for i, d := range old {
			pairs[i].Old = d
			candidates := free[key(d)]
			if pairs[i].New == nil && len(candidates) > 0 {
				pairs[i].New, free[key(d)] = candidates[0], candidates[1:]
				taken[candidates[0]] = true
			}
		}
	}
	for _, d := range now {
		if !taken[d] {
			pairs = append(pairs, Pair{New: d})
		}
	}
	return pairs
}

// Changes returns what differs between the two, by line of the new file.
func (p Pair) Changes() []definition.Finding {
	c := &comparison{Pair: p}
	switch {
	case p.Old == nil:
		c.addf(Safe, "crd-added", nil, "the CRD %s is new", p.New.Name)
	case p.New == nil:
		c.addf(Breaking, "crd-removed", nil, "the CRD %s was removed, and deleting a CRD deletes its resources",
			p.Old.Name)
	default:
		c.unknownKeys()
		c.names()
		c.versions()
		c.acrossVersions()
	}
	slices.SortStableFunc(c.changes, func(a, b definition.Finding) int { return cmp.Compare(a.Line, b.Line) })
	return c.changes
}

type comparison struct {
	Pair
	changes []definition.Finding
}

// addf records a change at a location in the new CRD, and returns it for more detail.
func (c *comparison) addf(class Class, code string, location []string, format string, args ...any) *definition.Finding {
	crd := cmp.Or(c.New, c.Old)
	f := definition.Finding{CRD: crd.Name, Class: string(class), Finding: finding.Finding{
		Severity: severities[class], Code: code, Message: fmt.Sprintf(format, args...), File: crd.Source.File,
		Line: crd.Source.LineAt(location...),
	}}
	if class != Safe {
		f.Mend = mends[code]
	}
	c.changes = append(c.changes, f)
	return &c.changes[len(c.changes)-1]
}

// unknownKeys reports a new misspelt keyword, which would otherwise pass for a safe removal.
func (c *comparison) unknownKeys() {
	for _, path := range c.New.Unknown {
		if !slices.Contains(c.Old.Unknown, path) {
			c.addf(Risky, "unknown-field", nil, "unknown field %q, which the server refuses or drops",
				path).Line = c.New.Source.LineOf(path)
		}
	}
}

const (
	mendByVersion = "make the change in a new version, or check with --objects or --cluster " +
		"that nothing relies on the old rule"
	mendByKeeping = "keep it, and mark it deprecated"
)

// mends has every code, with advice where a change of that kind can be unsafe.
var mends = map[string]string{
	"crd-added": "", "version-added": "", "version-deprecated": "", "columns-changed": "", "field-added": "",
	"description-changed": "", "required-removed": "", "bound-loosened": "", "rule-message-changed": "",

	"unknown-field":          "run `reeve crd lint`, which names the keyword that was meant",
	"crd-removed":            mendByKeeping,
	"name-changed":           "keep the old name, or publish a second CRD beside this one",
	"scope-changed":          "the server refuses this: publish a second CRD beside this one",
	"version-removed":        "deprecate it first, and serve it until its clients have moved",
	"stored-version-removed": "store every object in the new version, then drop this one from status.storedVersions",
	"storage-changed":        "rewrite every object afterwards, so that the old version can go one day",
	"conversion-changed":     "roll out the webhook first, and check that objects survive a round trip",
	"versions-differ":        "make the schemas agree, or convert between them with a webhook",
	"subresource-changed":    "update the controllers that write it first",
	"selectable-changed":     "keep the field selectable",
	"field-removed":          mendByKeeping,
	"type-changed":           "add a new field of the new type",
	"required-added":         "leave it optional, or give it a default",
	"default-changed":        "keep the old default, and let the controller or the user choose the new value",
	"enum-narrowed":          mendByVersion,
	"enum-widened":           "make sure that clients cope with a value they do not know",
	"bound-tightened":        mendByVersion,
	"pattern-changed":        mendByVersion,
	"format-changed":         mendByVersion,
	"nullable-changed":       "check the clients that send or read null",
	"junctor-changed":        mendByVersion,
	"rule-added":             mendByVersion,
	"rule-changed":           mendByVersion,
	"rule-removed":           "make sure that the controller copes with what the rule kept out",
	"list-type-changed":      "check for duplicates, and for clients that share the list by server-side apply",
	"map-type-changed":       "check the clients that share the object by server-side apply",
	"pruning-changed":        "declare the fields that are in use; --objects or --cluster names them",
	"embedded-changed":       mendByVersion,
	"object-invalid":         "correct the object before the CRD changes",
	"object-ratcheted":       "correct the object; until then, edits to that part of it are refused",
	"object-pruned":          "move the value to a field that stays before the CRD changes",
	"object-unserved":        "move the object to a version that is served",
}

// Codes returns the codes of all changes.
func Codes() []string { return slices.Sorted(maps.Keys(mends)) }
