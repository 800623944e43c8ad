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

	"github.com/reeve/reeve/internal/kube"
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

// snapshot returns the objects that the trial's runs wrote or asked for, and some more, if they are there.
func (t *trial) snapshot(ctx context.Context, more ...ref) (snapshot, error) {
	s := snapshot{}
	for _, object := range sorted(append(t.journal.touched(), more...)) {
		live, err := t.get(ctx, object)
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

var (
	// serverSet matches the paths of fields that the server, a controller or reeve fills in.
	serverSet = regexp.MustCompile(`^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|ownerReferences\.\d+\.uid|annotations\.(` + strings.Join([]string{
		regexp.QuoteMeta(kube.LastAppliedAnnotation), regexp.QuoteMeta(kube.InventoryAnnotation), regexp.QuoteMeta(kube.ImmutableAnnotation),
		regexp.QuoteMeta(kube.ClaimPrefix) + ".*", `deployment\.kubernetes\.io/revision`, `(pv|volume|volume\.beta)\.kubernetes\.io/.*`,
	}, "|") + `))$`)
	// allocated matches, for some kinds, the paths of fields that the cluster picks.
	allocated = map[any]*regexp.Regexp{
		"Service":               regexp.MustCompile(`^spec\.(clusterIPs?|healthCheckNodePort|ports\.\d+\.nodePort)$`),
		"PersistentVolumeClaim": regexp.MustCompile(`^spec\.volumeName$`),
		"Pod":                   regexp.MustCompile(`^spec\.nodeName$`),
	}
	uid         = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	tokenVolume = regexp.MustCompile(`^kube-api-access-\w{5}$`)
)

// stable returns an object less what differs between two trials by no fault of the role.
func stable(object map[string]any) map[string]any {
	picked := allocated[object["kind"]]
	object = rewrite(object, func(path string, field any) (any, bool) {
		if serverSet.MatchString(path) || picked != nil && picked.MatchString(path) && field != "None" {
			return nil, false
		}
		if text, ok := field.(string); ok && (strings.HasSuffix(path, "uid") || strings.HasSuffix(path, ".name")) {
			return tokenVolume.ReplaceAllString(uid.ReplaceAllString(text, "<uid>"), "kube-api-access"), true
		}
		return field, true
	})
	if annotations, found, _ := unstructured.NestedMap(object, "metadata", "annotations"); found && len(annotations) == 0 {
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

// without marks the values at some paths, in which * stands for any text.
func (s snapshot) without(paths []string) snapshot {
	if len(paths) == 0 {
		return s
	}
	var patterns []string
	for _, path := range paths {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(path), `\*`, ".*"))
	}
	volatile := regexp.MustCompile("^(" + strings.Join(patterns, "|") + ")$")
	marked := snapshot{}
	for name, object := range s {
		marked[name] = mark(object, volatile.MatchString)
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

// masked hides the data of Secrets.
func (s snapshot) masked() snapshot {
	hidden := snapshot{}
	for name, object := range s {
		hidden[name] = mask(object, object)
	}
	return hidden
}

// mask hides a Secret's data, and says where it differs from another version's.
func mask(object, other map[string]any) map[string]any {
	if object["kind"] != "Secret" {
		return object
	}
	otherData, _ := other["data"].(map[string]any)
	return rewrite(object, func(path string, field any) (any, bool) {
		key, isData := strings.CutPrefix(path, "data.")
		switch {
		case !isData:
			return field, true
		case otherData[key] != field:
			return "<masked, and different>", true
		}
		return "<masked>", true
	})
}

// diffObjects is a diff that shows no secret. Either object may be nil.
func diffObjects(expected, actual map[string]any) string {
	return suite.Diff(mask(expected, expected), mask(actual, expected))
}

// compare returns an error with a diff for each object that differs.
func (t *trial) compare(expected, actual snapshot) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(expected)), maps.Keys(actual))
	slices.Sort(names)
	var faults []error
	for _, name := range slices.Compact(names) {
		switch blame := t.journal.blame(name); {
		case actual[name] == nil:
			faults = append(faults, fmt.Errorf("%s is missing%s", name, blame))
		case expected[name] == nil:
			faults = append(faults, fmt.Errorf("%s is not expected%s", name, blame))
		case !reflect.DeepEqual(expected[name], actual[name]):
			faults = append(faults, fmt.Errorf("%s differs%s\n%s", name, blame, strings.TrimSuffix(diffObjects(expected[name], actual[name]), "\n")))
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
