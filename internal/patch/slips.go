package patch

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// checkReplacement protects a mapping or a list whose shape is not known. YAML reads "colour:red" as text, and that
// would take the place of everything that was there.
func (m *merger) checkReplacement(current, patch any) error {
	was, now := formOf(current), formOf(patch)
	if was != mapping && was != list || was == now || isEmpty(current) {
		return nil
	}
	written, _ := patch.(string)
	const instead = "If that is meant, first delete the field with null"
	switch {
	case was == mapping && strings.Contains(written, ":"):
		return m.errorf("text would replace the whole mapping: put an ordinary space after the colon. %s", instead)
	case was == list && strings.HasPrefix(written, "-"):
		return m.errorf("text would replace the whole list: put an ordinary space after the dash. %s", instead)
	}
	m.warnf("%s replaces %s, and all that was in it", now, was)
	return nil
}

// checkKey refuses a new key that is what a slip of the keyboard makes of a key and its value.
func (m *merger) checkKey(current map[string]any, key string, patch any) error {
	_, present := current[key]
	switch {
	case present && patch == nil && !isEmpty(current[key]) && m.source.At(m.path...).Blank():
		m.warnf("nothing follows the key, which deletes the field: indent what belongs below it, or write null")
	case present:
	case strings.HasPrefix(key, "\u00a0") || strings.Contains(key, ":\u00a0"):
		return m.errorf("the key has a no-break space (U+00A0): replace it by a space")
	case patch == nil && strings.Contains(key, ":") && m.source.At(m.path...).Blank():
		return m.errorf("the key has no value: put a space after the colon")
	}
	return nil
}

// alternatives are the groups of fields in Kubernetes' types of which the server takes only one. Their schemas do not
// say so. A mapping is taken for such a type if it may have the group's first two, also where a CRD embeds the type.
var alternatives = sync.OnceValue(func() [][]string {
	volumes := []string{"hostPath", "nfs"}
	for _, source := range []reflect.Type{
		reflect.TypeFor[corev1.VolumeSource](), reflect.TypeFor[corev1.PersistentVolumeSource](),
	} {
		volumes = slices.AppendSeq(volumes, maps.Keys(shapeOfType(source).fields))
	}
	return [][]string{
		volumes,
		{"value", "valueFrom"},
		{"fieldRef", "secretKeyRef", "configMapKeyRef", "resourceFieldRef", "fileKeyRef"},
		{"exec", "httpGet", "tcpSocket", "grpc", "sleep"},
		{"minAvailable", "maxUnavailable"},
		{"resourceClaimName", "resourceClaimTemplateName"},
		{"service", "resource"},
		{"number", "name"},
	}
})

// dependents are fields that the server takes only with one value of the "type" beside them.
var dependents = map[string]string{"rollingUpdate": "RollingUpdate", "localhostProfile": "Localhost"}

// settleAlternatives makes a field that a patch has added replace those that it excludes, unless the patch names them
// too. Where the kind's schema is not known, that is only likely, and so it warns.
func (m *merger) settleAlternatives(merged, current, patch map[string]any, s *shape) {
	kept := func(name string) bool {
		_, named := patch[name]
		return current[name] != nil && merged[name] != nil && !named
	}
	for _, group := range slices.Concat(alternatives(), s.oneOf()) {
		added := slices.IndexFunc(group, func(name string) bool { return current[name] == nil && merged[name] != nil })
		for _, name := range group {
			switch {
			case added < 0 || !kept(name):
			case s.declares(group):
				delete(merged, name)
			case (s == nil || len(s.fields) == 0) && group[0] == "value":
				m.warnf("it now has both %s and %s: if only one is allowed, set the other to null", group[added], name)
			}
		}
	}
	for name, onlyWith := range dependents {
		if now, ok := patch["type"].(string); ok && now != onlyWith && kept(name) &&
			s.declares([]string{"type", name}) {
			delete(merged, name)
		}
	}
}

func (s *shape) oneOf() [][]string {
	if s == nil || len(s.exclusive) < 2 {
		return nil
	}
	return [][]string{s.exclusive}
}

// declares reports whether a mapping is of the type that a group of alternatives belongs to.
func (s *shape) declares(group []string) bool {
	if s == nil {
		return false
	}
	_, first := s.fields[group[0]]
	_, second := s.fields[group[1]]
	// These names are common, and exclude each other only in an Ingress's backend and its port, which have no others.
	common := group[0] == "service" || group[0] == "number"
	return first && second && (!common || len(s.fields) == 2 || slices.Equal(group, s.exclusive))
}
