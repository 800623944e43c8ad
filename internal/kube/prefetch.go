package kube

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// minMisses children are read one by one before their number is estimated, and minExpected make pages worthwhile.
	minMisses   = 16
	minExpected = 64
	// pagedPerRead objects of a page cost both ends less than one read of its own.
	pagedPerRead = 3
	// maxWaste is how many bytes of other objects may be read for each byte of children, after the first wasteGrace.
	maxWaste   = 4
	wasteGrace = 4 << 20
	// prefetchLife is how long a child that was read ahead waits for its run.
	prefetchLife = 5 * time.Minute
	pagePatience = 30 * time.Second
)

// prefetcher reads the children of one watch by the page, when the resources that have
// not run yet, as after a restart, are likely to ask for a good part of the kind.
// What it remembers is kept current by the watch, like any other object.
type prefetcher struct {
	watch *kindWatch

	// turn is held for each request, and is taken before kind.mu. It guards totals.
	turn sync.Mutex
	// totals count the objects of a namespace, or of the whole watch. 0 rules it out.
	totals map[string]int64

	// The rest is guarded by kind.mu.

	// misses counts the children that first runs had to read, since the cluster's firstRuns was since.
	misses, since int64
	// namespace holds all of those, or else is the watch's.
	namespace string
	paging    *paging
}

// paging is a list under way. All but missed is guarded by turn.
type paging struct {
	namespace, next string
	wanted, wasted  int
	// missed has the newest version that the watch has reported of each object since the list began.
	missed map[objectKey]uint64
}

// noteMiss counts a child that a first run had to read.
func (p *prefetcher) noteMiss(namespace string) {
	kind := p.watch.kind
	kind.mu.Lock()
	defer kind.mu.Unlock()
	if p.misses == 0 {
		p.since, p.namespace = kind.cluster.firstRuns.Load(), namespace
	}
	p.misses++
	if p.namespace != namespace {
		p.namespace = p.watch.namespace
	}
}

// expected estimates the misses to come, and returns the namespace that they are in. kind.mu is held.
func (p *prefetcher) expected() (misses int64, namespace string) {
	if p.misses < minMisses || !p.watch.live {
		return 0, ""
	}
	cluster := p.watch.kind.cluster
	return cluster.unrun.Load() * p.misses / (cluster.firstRuns.Load() - p.since + 1), p.namespace
}

// fill reads one page, if that is worthwhile, for a run that is about to read an object of which nothing is known.
// A run never waits for the whole list, so urgent ones get their turn between pages.
func (p *prefetcher) fill(ctx context.Context, e *entry) {
	kind := p.watch.kind
	kind.mu.Lock()
	expected, namespace := p.expected()
	idle := p.paging == nil && expected < minExpected
	kind.mu.Unlock()
	if idle {
		return
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, pagePatience)
	defer cancel()
	kind.mu.Lock()
	list, known := p.paging, e.seen.known
	kind.mu.Unlock()
	if known {
		return
	}
	if list == nil {
		list = p.begin(ctx, expected, namespace)
	}
	if list != nil && !p.readPage(ctx, list) {
		p.end(list)
	}
}

// begin starts a list of the whole watch or else of the namespace, if the children are dense there.
func (p *prefetcher) begin(ctx context.Context, expected int64, namespace string) *paging {
	for _, scope := range []string{p.watch.namespace, namespace} {
		total := p.total(ctx, scope)
		if total == 0 || total > pagedPerRead*expected {
			continue
		}
		p.totals[scope] = 0
		list := &paging{namespace: scope, missed: map[objectKey]uint64{}}
		p.watch.kind.mu.Lock()
		p.paging = list
		p.watch.kind.mu.Unlock()
		time.AfterFunc(prefetchLife, func() {
			p.end(list)
			p.forgetUnused()
		})
		return list
	}
	return nil
}

func (p *prefetcher) total(ctx context.Context, namespace string) int64 {
	total, counted := p.totals[namespace]
	if counted {
		return total
	}
	kind := p.watch.kind
	client := kind.cluster.metadata.Resource(kind.resource.GroupVersionResource).Namespace(namespace)
	list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil && list.RemainingItemCount != nil {
		total = *list.RemainingItemCount + 1
	}
	if p.totals == nil {
		p.totals = map[string]int64{}
	}
	p.totals[namespace] = total
	return total
}

// readPage reports whether another page should follow.
func (p *prefetcher) readPage(ctx context.Context, list *paging) bool {
	kind := p.watch.kind
	page, err := kind.cluster.page(ctx, Query{Resource: kind.resource, Namespace: list.namespace}, list.next, listPage)
	if err != nil {
		return false
	}
	for _, object := range page.objects {
		if kind.cluster.isChild(object) {
			list.wanted += len(object.JSON)
			p.remember(list, object)
		} else {
			list.wasted += len(object.JSON)
		}
	}
	list.next = page.next
	return page.next != "" && list.wasted < wasteGrace+maxWaste*list.wanted
}

func (p *prefetcher) remember(list *paging, object *Object) {
	kind, key := p.watch.kind, objectKey{object.Namespace, object.Name}
	reply := kind.keep(object)
	kind.mu.Lock()
	defer kind.mu.Unlock()
	if p.paging != list || list.missed[key] > versionOf(object.ResourceVersion) {
		return
	}
	e := kind.entry(key)
	if !e.seen.known && !e.busy {
		e.account(object, reply, nil, 0)
	}
}

// noteEvent keeps a page that is on its way from bringing back an older version. kind.mu is held.
func (p *prefetcher) noteEvent(key objectKey, version uint64) {
	if p.paging != nil {
		p.paging.missed[key] = version
	}
}

func (p *prefetcher) end(list *paging) {
	p.watch.kind.mu.Lock()
	defer p.watch.kind.mu.Unlock()
	if p.paging == list {
		p.paging, p.misses = nil, 0
	}
	list.missed = nil
}

func (p *prefetcher) forgetUnused() {
	kind := p.watch.kind
	kind.mu.Lock()
	defer kind.mu.Unlock()
	for _, e := range kind.entries {
		if len(e.users) == 0 {
			e.forget()
		}
	}
}

// isChild reports whether an object is marked as that of a resource of a kind that this process serves.
func (c *Cluster) isChild(object *Object) bool {
	serves := func(kind string) bool {
		_, ok := c.ownerKinds.Load(kind)
		return ok
	}
	primary, _, _ := strings.Cut(object.Meta.Annotations[PrimaryTypeAnnotation], ".")
	return serves(primary) || slices.ContainsFunc(object.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return serves(owner.Kind)
	})
}
