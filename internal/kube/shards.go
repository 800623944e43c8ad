package kube

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// basedOnAnnotation holds the name of an operator's shards, a slash, and the resourceVersion that one of them replaced.
//
// In one process, what a run writes starts no run of another resource that
// writes the same object, so two that disagree come to rest. Shards learn of each other's
// writes from this annotation. An object gets it only when it first has to be put right.
const basedOnAnnotation = "reeve.dev/based-on"

// signs reports whether the write should have the annotation.
func (e *ensuring) signs(live *Object) bool {
	return e.session.cluster.options.Shards != "" && e.exact && !e.dry() && !e.session.owner.Is(e.Ref) &&
		(e.mends || live.Meta.hasAnnotation(basedOnAnnotation))
}

func (e *ensuring) sign(body map[string]any, live *Object) {
	name := basedOnAnnotation
	if e.Strategy == ServerSideApply {
		// Two field managers would conflict over one annotation.
		name = fmt.Sprintf("%s.%08x", name, crc32.ChecksumIEEE([]byte(e.FieldManager)))
	}
	mapIn(metadataIn(body), "annotations")[name] = e.session.cluster.options.Shards + "/" + live.ResourceVersion
}

// basedOn returns the version that the last signed write of this operator replaced, or 0.
func (c *Cluster) basedOn(annotations map[string]string) (version uint64) {
	if c.options.Shards == "" {
		return 0
	}
	for name, text := range annotations {
		replaced, ours := strings.CutPrefix(text, c.options.Shards+"/")
		if ours && strings.HasPrefix(name, basedOnAnnotation) {
			version = max(version, versionOf(replaced))
		}
	}
	return version
}
