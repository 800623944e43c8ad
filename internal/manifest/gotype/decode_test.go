package gotype

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// TestDecodesAsJSONDoes draws objects of every built-in kind, most of them sound and some with a fault anywhere.
func TestDecodesAsJSONDoes(t *testing.T) {
	kinds := append(slices.Collect(maps.Values(scheme.Scheme.AllKnownTypes())),
		slices.Repeat([]reflect.Type{reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()}, 20)...)
	slices.SortFunc(kinds, func(a, b reflect.Type) int { return strings.Compare(a.PkgPath()+a.Name(), b.PkgPath()+b.Name()) })
	g, sound := generator{rand.New(rand.NewPCG(1, 1))}, map[bool]int{}
	for _, goType := range slices.Repeat(kinds, 8) {
		content := g.fields(goType, 0)
		got, want := reflect.New(goType).Interface(), reflect.New(goType).Interface()
		gotUnknown, gotErr := Decode(content, got)
		wantUnknown, wantErr := throughJSON(content, want)
		if !reflect.DeepEqual(got, want) || !slices.Equal(gotUnknown, wantUnknown) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("%v of %v:\ngot  %v %v %v\nwant %v %v %v", goType, content, got, gotUnknown, gotErr, want, wantUnknown, wantErr)
		}
		sound[fill(reflect.New(goType).Elem(), content)]++
	}
	if min(sound[true], sound[false]) < len(kinds) {
		t.Errorf("both ways must be taken often: %v", sound)
	}
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...any) any { return choices[g.IntN(len(choices))] }

func (g generator) value(goType reflect.Type, depth int) any {
	if g.IntN(20) == 0 || depth > 12 {
		return g.pick(nil, nil, nil, "text", "\xff", int64(1), int64(1<<40), 2.0, 1.5, true, []any{}, []any(nil), []any{int64(1)},
			map[string]any{}, map[string]any(nil), map[string]any{"Name": "x"}, map[string]any{"\xff": nil})
	}
	switch goType.Name() {
	case "Quantity", "IntOrString":
		return g.pick("1Gi", int64(2))
	case "Time", "MicroTime":
		return g.pick("2026-01-01T00:00:00.000000Z", nil)
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return g.value(goType.Elem(), depth)
	case reflect.Struct:
		return g.fields(goType, depth)
	case reflect.Map:
		return map[string]any{"a": g.value(goType.Elem(), depth+1), "<b>": g.value(goType.Elem(), depth+1)}
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return "dGV4dA=="
		}
		return []any{g.value(goType.Elem(), depth+1), g.value(goType.Elem(), depth+1)}[:g.IntN(3)]
	case reflect.String:
		return g.pick("", "text", "ü\u2028<")
	case reflect.Bool:
		return g.pick(true, false)
	}
	return g.pick(int64(0), int64(-7), int64(1<<31-1))
}

func (g generator) fields(goType reflect.Type, depth int) map[string]any {
	content, fields := map[string]any{}, Of(goType).Fields
	for range min(len(fields), 3) {
		field := fields[g.IntN(len(fields))]
		content[field.Name] = g.value(field.Type, depth+1)
	}
	return content
}
