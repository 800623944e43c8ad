package prune

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reeve/reeve/internal/kube"
	"github.com/reeve/reeve/internal/record"
)

// version1 is an inventory that does not say whose it is. An operator takes over
// each child that it writes. The rest stay listed here, and go with the resource.
type version1 struct {
	// rest are the children that were not taken over yet.
	rest    map[kube.Key]child
	pending []place
	// single says that one child proves the whole inventory to be this operator's: the kind is a custom
	// one, and the resource shows no other operator. Several may watch a Namespace, and each wrote here.
	single bool
	// taken are the children that were taken over, and freed the room that they took.
	taken map[types.UID]bool
	freed int
}

func isCustom(owner *kube.Owner) bool {
	return strings.Contains(owner.Group, ".") && !strings.HasSuffix(owner.Group, ".k8s.io") &&
		!strings.HasSuffix(owner.Group, ".openshift.io")
}

func hasVersion1(meta *kube.Metadata) bool {
	text := meta.Annotations[kube.InventoryAnnotation]
	return text != "" && kube.IdentityIn(text) == ""
}

func (v *version1) load(meta *kube.Metadata, owner *kube.Owner) error {
	if !hasVersion1(meta) {
		return nil
	}
	read, err := parse(kube.InventoryAnnotation, meta)
	if err != nil {
		return err
	}
	*v = version1{
		rest: map[kube.Key]child{}, pending: read.Pending, single: isCustom(owner), taken: map[types.UID]bool{},
	}
	for _, c := range read.Objects {
		v.rest[c.key()] = c
	}
	for name := range meta.Annotations {
		v.single = v.single && !strings.HasPrefix(name, kube.InventoryAnnotation+".")
	}
	return nil
}

// takeOver moves a child that the run writes from the old inventory to the operator's own.
func (i *Inventory) takeOver(ref kube.Ref, live *kube.Object) {
	v := &i.old
	c, listed := v.rest[ref.Key()]
	if !listed && slices.Contains(v.pending, placeOf(ref)) && !i.lists(ref.Key(), live.UID) {
		// The run that created it was cut short. Its claim is checked later.
		collected := i.book.Marks() && i.owner.CanOwn(ref)
		c = child{place: placeOf(ref), Name: ref.Name, UID: live.UID, Finalize: !collected && prunable(ref, live)}
	}
	if c.UID != live.UID {
		return
	}
	i.take(c)
	if v.single {
		i.takeRest()
	}
}

// mayBeOnChange reports whether a task that most runs skip may have made a child. Format version 1 does not say.
func (i *Inventory) mayBeOnChange(c child) bool {
	if c.Use != unnamed {
		return false
	}
	conditional := false
	i.session.Recorder().Edit(func(run *record.Run) {
		conditional = slices.ContainsFunc(run.Tasks, func(task record.Task) bool { return task.OnChange })
	})
	return conditional || i.watch.hasHandlers()
}

func (i *Inventory) takeRest() {
	for _, c := range i.old.rest {
		i.take(c)
	}
}

func (i *Inventory) take(c child) {
	delete(i.old.rest, c.key())
	i.old.taken[c.UID], i.old.freed, i.dirty = true, i.old.freed+c.size(), true
	if _, listed := i.children[c.key()]; !listed && !c.Disowned {
		c.Use = unnamed
		i.children[c.key()] = c
	}
}

// shrink takes the children that were taken over out of the old inventory, and removes it once it is empty.
func (v *version1) shrink(meta *kube.Metadata) {
	if v.taken == nil || !hasVersion1(meta) {
		return
	}
	read, err := parse(kube.InventoryAnnotation, meta)
	if err != nil || len(v.taken) == 0 && !read.empty() {
		return
	}
	read.Objects = slices.DeleteFunc(read.Objects, func(c child) bool { return v.taken[c.UID] })
	read.Pending = nil
	meta.Annotations[kube.InventoryAnnotation] = read.String()
	if read.empty() {
		delete(meta.Annotations, kube.InventoryAnnotation)
	}
	if !read.needsFinalizer() {
		meta.Finalizers = kube.WithFinalizer(meta.Finalizers, kube.PruneFinalizer, false)
	}
}
