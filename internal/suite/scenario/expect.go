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

	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// conditionsKey stands beside an object's own fields in an expectation, and has its conditions by type.
const conditionsKey = "conditions"

// verify returns the first of a step's expectations that is not met.
func (s *scenario) verify(ctx context.Context, step step, heard []request) error {
	for _, expected := range step.expect {
		if err := s.verifyObject(ctx, expected); err != nil {
			return at(expected.line, err)
		}
	}
	for _, m := range step.absent {
		object, live, err := s.find(ctx, m)
		if live != nil {
			err = fmt.Errorf("%s exists%s", object, s.journal.blame(object.String()))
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
	live.Object[conditionsKey] = conditionsOf(live)
	if object.is("Secret") {
		live.Object["stringData"] = stringDataOf(live)
	}
	if diff := suite.DiffFields(expected.fields, live.Object); diff != "" {
		return fmt.Errorf("%s differs%s\n%s", object, s.journal.blame(object.String()), diff)
	}
	return nil
}

// alternatives is a line with the objects of the same kind that the role did ask for.
func (s *scenario) alternatives(missing ref) string {
	var names []string
	for _, object := range s.journal.touched() {
		if object.groupKind() == missing.groupKind() && object.String() != missing.String() {
			names = append(names, object.String())
		}
	}
	if len(names) == 0 {
		return s.journal.blame(missing.String())
	}
	return "\nthe role asked for " + strings.Join(names, ", ")
}

func conditionsOf(object *unstructured.Unstructured) map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := field.([]any)
	byType := map[string]any{}
	for _, item := range list {
		fields, _ := item.(map[string]any)
		byType[fmt.Sprint(fields["type"])] = fields
	}
	return byType
}

func stringDataOf(secret *unstructured.Unstructured) map[string]any {
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	texts := map[string]any{}
	for key, encoded := range data {
		text, _ := base64.StdEncoding.DecodeString(encoded) // The server encoded it.
		texts[key] = string(text)
	}
	return texts
}

func (e expectedRequest) verify(heard []request) error {
	matched, diff := 0, ""
	var seen strings.Builder
	for _, r := range heard {
		seen.WriteString("\n  " + r.String())
		if !e.matches(r) {
			continue
		}
		if differs := e.diffBody(r); differs != "" {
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

func (e expectedRequest) diffBody(r request) string {
	if e.json == nil {
		return ""
	}
	var body any
	if kjson.Unmarshal(r.body, &body) != nil {
		body = string(r.body)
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
	actual = actual.without(s.volatile).masked()
	objects, err := manifest.ReadFile(path)
	if err == nil {
		err = s.compare(snapshotOf(objects), actual)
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
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !strings.Contains(string(old), strings.TrimSpace(goldenHeading)) {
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
