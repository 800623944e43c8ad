package kube

import (
	"fmt"
	"hash/crc32"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// shardManager starts the field manager of a shard's [Patch], which ends in the resourceVersion that it replaces.
// Such a patch is sent as the role wrote it, or to the scale subresource, and so cannot carry the annotation.
func shardManager(shards string) string {
	return fmt.Sprintf("%s/%08x/", FieldManager, crc32.ChecksumIEEE([]byte(shards)))
}

// signature returns the parameters that tell other shards of a patch. A change to status starts none of their runs.
func (s *Session) signature(p Patch, live *Object) map[string]string {
	shards := s.cluster.options.Shards
	if shards == "" || p.Subresource == "status" || s.owner.Is(p.Ref) {
		return nil
	}
	return map[string]string{"fieldManager": shardManager(shards) + live.ResourceVersion}
}

// basedOn returns the version that the last signed write of this operator replaced, or 0.
func (c *Cluster) basedOn(meta *metav1.ObjectMeta) (version uint64) {
	if c.options.Shards == "" {
		return 0
	}
	for name, text := range meta.Annotations {
		replaced, ours := strings.CutPrefix(text, c.options.Shards+"/")
		if ours && strings.HasPrefix(name, basedOnAnnotation) {
			version = max(version, versionOf(replaced))
		}
	}
	manager := shardManager(c.options.Shards)
	for _, entry := range meta.ManagedFields {
		if replaced, ours := strings.CutPrefix(entry.Manager, manager); ours {
			version = max(version, versionOf(replaced))
		}
	}
	return version
}
