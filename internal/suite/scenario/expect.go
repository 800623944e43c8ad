package scenario

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reeve/reeve/internal/harness/outside"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// conditionsKey stands beside an object's own fields in an expectation, and has its conditions by type.
const conditionsKey = "conditions"

// verify returns the first of a step's expectations that is not met.
func (s *scenario) verify(ctx context.Context, step step, heard []outside.Request) error {
	for _, expected := range step.expect {
		if err := s.verifyObject(ctx, expected); err != nil {
			return at(expected.line, err)
		}
	}
	for _, m := range step.absent {
		object, live, err := s.find(ctx, m)
		if live != nil {
			err = fmt.Errorf("%s exists%s", object, s.history.runs().blame(object.String()))
		}
		if err != nil {
			return at(m.line, err)
		}
	}
	for _, expected := range step.requests {
		if err := expected.verify(heard); err != nil {
			return at(expected.line, err)
		}
	}
	if step.golden != "" {
		return s.verifyGolden(ctx, step.golden)
	}
	return nil
}

func (s *scenario) find(ctx context.Context, m mention) (ref, *unstructured.Unstructured, error) {
	object, err := s.resolve(m)
	if err != nil {
		return object, nil, err
	}
	live, err := s.get(ctx, object)
	return object, live, err
}

func (s *scenario) verifyObject(ctx context.Context, expected fieldsOf) error {
	object, live, err := s.find(ctx, expected.mention)
	switch {
	case err != nil:
		return err
	case live == nil:
		return fmt.Errorf("%s does not exist%s", object, s.alternatives(object))
	case len(expected.fields) == 0:
		return nil
	}
	actual := suite.Narrow(withShorthands(live.Object), expected.fields).(map[string]any)
	if suite.Diff(expected.fields, actual) == "" {
		return nil
	}
	// A value that the test expects is no secret from it. Any other may be.
	wanted, found := leaves(expected.fields), leaves(actual)
	hidden := s.history.secretsSoFar().hide(withShorthands(live.Object))
	hidden = suite.Narrow(mask(hidden, hidden), expected.fields).(map[string]any)
	diff := suite.Diff(expected.fields, rewrite(hidden, func(path string, field any) (any, bool) {
		if leaf, ok := found[path]; ok && wanted[path] == leaf {
			return leaf, true
		}
		return field, true
	}))
	blame := s.history.runs().blame(object.String(), differences(expected.fields, actual)...)
	return fmt.Errorf("%s differs%s\n%s", object, blame, diff)
}

// alternatives is a line with the objects of the same kind that the role did ask for.
func (s *scenario) alternatives(missing ref) string {
	var names []string
	for _, object := range s.touched() {
		if object.groupKind() == missing.groupKind() && object.String() != missing.String() {
			names = append(names, object.String())
		}
	}
	if len(names) == 0 {
		return s.history.runs().blame(missing.String())
	}
	return "\nthe role asked for " + strings.Join(names, ", ")
}

// withShorthands adds what an expectation may name besides an object's own fields, and returns the object.
func withShorthands(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	object := manifest.Object{Content: fields}
	conditions, _ := object.Get("status", "conditions").([]any)
	byType := map[string]any{}
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		byType[fmt.Sprint(condition["type"])] = condition
	}
	fields[conditionsKey] = byType
	if object.APIVersion() == "v1" && object.Kind() == "Secret" {
		data, _ := fields["data"].(map[string]any)
		texts := map[string]any{}
		for key := range data {
			text, _ := base64.StdEncoding.DecodeString(object.Text("data", key)) // The server encoded it.
			texts[key] = string(text)
		}
		fields["stringData"] = texts
	}
	return fields
}

func (e expectedRequest) verify(heard []outside.Request) error {
	matched, diff := 0, ""
	var seen strings.Builder
	for _, r := range heard {
		seen.WriteString("\n  " + r.String())
		if !e.Matches(r) {
			continue
		}
		differs := e.diffBody(r)
		if differs != "" {
			diff = fmt.Sprintf("the body of %s differs\n%s", r, differs)
		} else {
			matched++
		}
	}
	switch {
	case matched == e.times || e.times < 0 && matched > 0:
		return nil
	case matched == 0 && diff != "":
		return errors.New(diff)
	case len(heard) == 0:
		return errors.New("the role made no request in this step")
	}
	return fmt.Errorf("%d of this step's requests match, of these:%s", matched, &seen)
}

func (e expectedRequest) diffBody(r outside.Request) string {
	if e.json == nil {
		return ""
	}
	var body any
	if kjson.Unmarshal(r.Body, &body) != nil {
		body = string(r.Body)
	}
	return suite.DiffFields(e.json, body)
}

const goldenHeading = "# Written by `reeve test --update`.\n"

// verifyGolden compares what the role has made with a file, object by object, so that layout and comments are free.
func (s *scenario) verifyGolden(ctx context.Context, path string) error {
	actual, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	secrets := s.history.secretsSoFar()
	actual = actual.masked(secrets).without(s.volatile)
	objects, err := manifest.ReadFile(path)
	if err == nil {
		err = s.history.runs().compare(snapshotOf(objects).masked(secrets).without(s.volatile), actual, nil)
	}
	switch {
	case err == nil:
		return nil
	case s.update:
		s.updated = append(s.updated, path)
		return writeGolden(path, actual)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist: `reeve test --update` writes it", path)
	}
	return fmt.Errorf("the objects differ from %s, which `reeve test --update` rewrites\n%w", path, err)
}

func writeGolden(path string, objects snapshot) error {
	// A slip in the path must not cost a file that somebody wrote.
	old, err := os.ReadFile(path)
	if err == nil && len(old) > 0 && !strings.Contains(string(old), strings.TrimSpace(goldenHeading)) {
		return fmt.Errorf("%s was not written by --update, so it is left as it is: delete it to have it replaced", path)
	}
	var text strings.Builder
	text.WriteString(goldenHeading)
	var contents []map[string]any
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		contents = append(contents, objects[name])
	}
	if err := errors.Join(manifest.Write(&text, contents...), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o666)
}
