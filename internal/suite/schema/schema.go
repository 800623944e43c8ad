// Package schema is reeve's own format of test: an object, perhaps an old one,
// and what the API server should make of it.
package schema

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/crd/admission"
	"github.com/reeve/reeve/internal/crd/catalog"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/project"
	"github.com/reeve/reeve/internal/suite"
)

const kind = "SchemaSuite"

// Format returns the format. Its suites share each CRD that they have in common.
func Format() suite.Format {
	l := &loader{}
	return suite.Format{Mark: kind, Load: l.load}
}

type loader struct {
	// catalogs maps the paths of CRDs to the function that reads them once.
	catalogs sync.Map
}

// testCase is a case as written, with the suite's base merged in.
type testCase struct {
	request admission.Request
	expect  string

	rule, field, message, warning string
	stored                        map[string]any
}

func (l *loader) load(document manifest.Object) (*suite.Suite, error) {
	if document.Kind() != kind {
		return nil, nil
	}
	f := manifest.ReadFields(document, "kind", "name", "crd", "base", "cases")
	loaded := &suite.Suite{Name: f.String("name"), File: document.File}
	crds, err := l.crds(document.File, f.Strings("crd"))
	if err != nil {
		f.Faultf("crd", "%v", err)
	}
	base, names := f.Map("base"), map[string]bool{}
	for _, item := range f.List("cases", "name", "object", "old", "subresource", "validate",
		"expect", "rule", "field", "message", "warning", "stored", "skip") {
		name, c := item.String("name"), readCase(item, base)
		if names[name] && name != "" {
			item.Faultf("name", "another case is named %q", name)
		}
		names[name] = true
		loaded.Cases = append(loaded.Cases, suite.Case{
			Name: name, Line: item.Line, Skip: item.String("skip"),
			Run: func(ctx context.Context) suite.Outcome { return c.run(ctx, crds) },
		})
	}
	if len(loaded.Cases) == 0 {
		f.Faultf("cases", "the suite has no cases")
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return loaded, nil
}

func readCase(f manifest.Fields, base map[string]any) testCase {
	f.Require("name", "object", "expect")
	c := testCase{
		expect: f.OneOf("expect", suite.Accepted, suite.Rejected),
		rule:   f.OneOf("rule", append(admission.Rules(), suite.NoRule)...),
		field:  f.String("field"), message: f.String("message"), warning: f.String("warning"), stored: f.Map("stored"),
		request: admission.Request{
			Object:  merge(base, f.Map("object")),
			Status:  f.OneOf("subresource", "status") != "",
			Explain: true,
			Fields: map[string]string{
				"strict": metav1.FieldValidationStrict, "ignore": metav1.FieldValidationIgnore,
			}[f.OneOf("validate", "strict", "warn", "ignore")],
		},
	}
	if old := f.Map("old"); old != nil {
		c.request.Old = merge(base, old)
	}
	switch {
	case c.request.Status && c.request.Old == nil:
		f.Faultf("subresource", "a write to the status needs an old object")
	case c.expect == suite.Rejected && c.stored != nil:
		f.Faultf("stored", "a rejected object is not stored")
	case c.expect == suite.Accepted && (c.field != "" || c.message != ""):
		f.Faultf("expect", "field and message describe a rejection; for an accepted object use warning")
	}
	return c
}

// merge returns a fresh mapping with over laid on base. A null removes what base
// has there, and is otherwise kept, so that a case can send one.
func merge(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range []map[string]any{base, over} {
		for key, value := range layer {
			below, shadows := merged[key]
			if mapping, ok := value.(map[string]any); ok {
				under, _ := below.(map[string]any)
				merged[key] = merge(under, mapping)
			} else if value == nil && shadows {
				delete(merged, key)
			} else {
				merged[key] = value
			}
		}
	}
	return merged
}

// crds reads the paths that a suite names, or else the CRDs of the operator that it belongs to.
func (l *loader) crds(suiteFile string, paths []string) (catalog.Catalog, error) {
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(filepath.Dir(suiteFile), path)
		}
	}
	key, read := fmt.Sprintf("%q", paths), func() (catalog.Catalog, error) { return catalog.Read(paths, nil) }
	if len(paths) == 0 {
		key = filepath.Dir(suiteFile)
		read = func() (catalog.Catalog, error) { return projectCRDs(key) }
	}
	once, _ := l.catalogs.LoadOrStore(key, sync.OnceValues(read))
	return once.(func() (catalog.Catalog, error))()
}

func projectCRDs(dir string) (catalog.Catalog, error) {
	root, err := projectRoot(dir)
	if err != nil {
		return nil, err
	}
	opened, err := project.Open(project.Location{Dir: root})
	if err != nil {
		return nil, err
	}
	crds := catalog.Catalog{}
	for _, object := range opened.CRDs {
		entry, err := catalog.Load(object)
		if err != nil {
			return nil, object.Errorf("", "%w", err)
		}
		crds[entry.GroupKind()] = entry
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("%s has no CRD below config/ or deploy/: name one with the key crd", root)
	}
	return crds, nil
}

// projectRoot returns the nearest folder at or above dir that is an operator's directory.
func projectRoot(dir string) (string, error) {
	for at := dir; ; at = filepath.Join(at, "..") {
		for _, sign := range []string{"watches.yaml", "watches.yml", "config", "deploy"} {
			if _, err := os.Stat(filepath.Join(at, sign)); err == nil {
				return at, nil
			}
		}
		if absolute, err := filepath.Abs(at); err != nil || absolute == filepath.Dir(absolute) {
			return "", cmp.Or(err, fmt.Errorf("%s is in no operator's directory: name the CRD with the key crd", dir))
		}
	}
}
