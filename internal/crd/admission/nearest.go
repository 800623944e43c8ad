package admission

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reeve/reeve/internal/spell"
)

// nearest returns the known name that an unknown field's last step resembles, or "".
func (s *shape) nearest(field string) string {
	steps := strings.Split(strings.ReplaceAll(field, "[", ".["), ".")
	name, parents := steps[len(steps)-1], steps[:len(steps)-1]
	if len(parents) == 0 {
		return spell.Nearest(name, slices.AppendSeq([]string{"metadata"}, maps.Keys(s.structural.Properties)))
	}
	if parents[len(parents)-1] == "metadata" {
		nearest := spell.Nearest(name, slices.Collect(maps.Keys(metav1.ObjectMeta{}.SwaggerDoc())))
		if nearest != "" {
			return nearest
		}
	}
	schema := s.structural
	for _, step := range parents {
		// A step that fits nothing is the rest of a map's key that holds dots.
		if property, ok := schema.Properties[step]; ok {
			schema = &property
		} else if elementsOf(schema) != nil {
			schema = elementsOf(schema)
		}
	}
	return spell.Nearest(name, slices.Collect(maps.Keys(schema.Properties)))
}
