package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reeve/reeve/internal/harness/track"
	"github.com/reeve/reeve/internal/manifest"
	"github.com/reeve/reeve/internal/suite"
)

// snapshot has objects by kind and name, less what the cluster chooses anew each time.
type snapshot map[string]map[string]any

func snapshotOf(objects []manifest.Object) snapshot {
	s := snapshot{}
	for _, object := range objects {
		s[describe(object.Kind(), object.Namespace(), object.Name())] = object.Content
	}
	return s
}

// snapshot returns the objects that the fixture's runs wrote or asked for, and some more, if they are there.
func (f *fixture) snapshot(ctx context.Context, more ...ref) (snapshot, error) {
	s := snapshot{}
	for _, object := range sorted(append(f.touched(), more...)) {
		live, err := f.get(ctx, object)
		if err != nil {
			return nil, err
		}
		if live != nil && live.GetDeletionTimestamp() == nil {
			delete(live.Object, "status")
			s[object.String()] = stable(live.Object)
		}
	}
	return s, nil
}

// serverSet reports whether the server, a controller or reeve fills in the field at a path.
func serverSet(path string) bool {
	rest, inMetadata := strings.CutPrefix(path, "metadata.")
	field, below, _ := strings.Cut(rest, ".")
	return inMetadata && (slices.Contains(manifest.ServerFields, field) ||
		field == "ownerReferences" && strings.HasSuffix(below, ".uid") ||
		field == "annotations" && track.IsBookkeeping(below))
}

var (
	// allocated matches, for some kinds, the paths of fields that the cluster picks.
	allocated = map[any]*regexp.Regexp{
		"Service":               regexp.MustCompile(`^spec\.(clusterIPs?|healthCheckNodePort|ports\.\d+\.nodePort)$`),
		"PersistentVolumeClaim": regexp.MustCompile(`^spec\.volumeName$`),
		"Pod":                   regexp.MustCompile(`^spec\.nodeName$`),
	}
	uid         = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	tokenVolume = regexp.MustCompile(`^kube-api-access-\w{5}$`)
)

// stable returns an object less what differs between two fixtures by no fault of the role.
func stable(object map[string]any) map[string]any {
	picked := allocated[object["kind"]]
	object = rewrite(object, func(path string, field any) (any, bool) {
		if serverSet(path) || picked != nil && picked.MatchString(path) && field != "None" {
			return nil, false
		}
		if text, ok := field.(string); ok && (strings.HasSuffix(path, "uid") || strings.HasSuffix(path, ".name")) {
			return tokenVolume.ReplaceAllString(uid.ReplaceAllString(text, "<uid>"), "kube-api-access"), true
		}
		return field, true
	})
	annotations, found, _ := unstructured.NestedMap(object, "metadata", "annotations")
	if found && len(annotations) == 0 {
		unstructured.RemoveNestedField(object, "metadata", "annotations")
	}
	return object
}

// rewrite returns a copy of an object in which change has replaced or dropped
// each field, from the top down. A path is keys and indexes, joined by dots.
func rewrite(object map[string]any, change func(path string, field any) (replacement any, keep bool)) map[string]any {
	var below func(prefix string, node any) any
	below = func(prefix string, node any) any {
		switch node := node.(type) {
		case map[string]any:
			copied := map[string]any{}
			for key, field := range node {
				if field, keep := change(prefix+key, field); keep {
					copied[key] = below(prefix+key+".", field)
				}
			}
			return copied
		case []any:
			copied := []any{}
			for i, item := range node {
				path := prefix + strconv.Itoa(i)
				if item, keep := change(path, item); keep {
					copied = append(copied, below(path+".", item))
				}
			}
			return copied
		}
		return node
	}
	return below("", object).(map[string]any)
}

const volatileMark = "<volatile>"

// dotted spells a path as [rewrite] does.
func dotted(text string) string {
	path, err := manifest.ParsePath(text)
	if err != nil {
		return text
	}
	return strings.Join(path.Names(), ".")
}

// matcher returns a test for some paths, in which * stands for any text.
func matcher(paths []string) func(path string) bool {
	var patterns []string
	for _, path := range paths {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(dotted(path)), `\*`, ".*"))
	}
	return regexp.MustCompile("^(" + strings.Join(patterns, "|") + ")$").MatchString
}

// without marks the values at some paths.
func (s snapshot) without(paths []string) snapshot {
	marked, volatile := snapshot{}, matcher(paths)
	for name, object := range s {
		marked[name] = mark(object, volatile)
	}
	return marked
}

func mark(object map[string]any, volatile func(path string) bool) map[string]any {
	return rewrite(object, func(path string, field any) (any, bool) {
		if volatile(path) {
			return volatileMark, true
		}
		return field, true
	})
}

// masked hides the data of Secrets, and the secrets in other objects.
func (s snapshot) masked(secrets runSecrets) snapshot {
	hidden := snapshot{}
	for name, object := range s {
		object = secrets.hide(object)
		hidden[name] = mask(object, object)
	}
	return hidden
}

func mask(object, other map[string]any) map[string]any {
	return manifest.MaskSecret(object, other, "<masked>", "<masked, and different>")
}

// diffObjects is a diff that shows no secret. Either object may be nil.
func diffObjects(expected, actual map[string]any) string {
	return strings.TrimSuffix(suite.Diff(mask(expected, expected), mask(actual, expected)), "\n")
}

// compare returns an error with a diff for each object that differs, and blames the runs' tasks.
func (all runs) compare(expected, actual snapshot, secrets runSecrets) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(expected)), maps.Keys(actual))
	slices.Sort(names)
	var faults []error
	for _, name := range slices.Compact(names) {
		want, got := expected[name], actual[name]
		switch {
		case got == nil:
			faults = append(faults, fmt.Errorf("%s is missing%s", name, all.blame(name)))
		case want == nil:
			faults = append(faults, fmt.Errorf("%s is not expected%s", name, all.blame(name)))
		case !reflect.DeepEqual(want, got):
			blame := all.blame(name, differences(want, got)...)
			diff := diffObjects(secrets.hide(want), secrets.hide(got))
			faults = append(faults, fmt.Errorf("%s differs%s\n%s", name, blame, diff))
		}
	}
	return errors.Join(faults...)
}

// whereAlike returns s less whatever differs between two snapshots of the same thing: random values, and
// objects with random names, of which only the number is kept.
func (s snapshot) whereAlike(a, b snapshot) snapshot {
	random := map[any]bool{}
	for name, object := range a {
		random[object["kind"]] = random[object["kind"]] || b[name] == nil
	}
	alike := snapshot{}
	for name, object := range s {
		if (a[name] == nil || b[name] == nil) && random[object["kind"]] {
			name = fmt.Sprint("the number of ", object["kind"], " objects with random names")
			count, _ := alike[name]["count"].(int)
			alike[name] = map[string]any{"count": count + 1}
			continue
		}
		inA, inB := leaves(a[name]), leaves(b[name])
		alike[name] = mark(object, func(path string) bool { return inA[path] != inB[path] })
	}
	return alike
}

// leaves returns an object's scalars by their paths.
func leaves(object map[string]any) map[string]any {
	found := map[string]any{}
	rewrite(object, func(path string, field any) (any, bool) {
		switch field.(type) {
		case map[string]any, []any:
		default:
			found[path] = field
		}
		return field, true
	})
	return found
}
