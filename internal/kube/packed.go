package kube

import (
	"fmt"
	"slices"
	"weak"

	"github.com/klauspost/compress/s2"
)

// defaultPackAbove is the number of resources past which memory matters more than the time to unpack.
const defaultPackAbove = 1000

// kept holds an object, or nil, between runs. In a large fleet it holds only
// how the object differs from another of its kind, which is a tenth of the size.
type kept struct {
	whole *Object

	packed []byte
	model  *model
	// recent spares the unpacking until the next garbage collection.
	recent weak.Pointer[Object]
}

// model is an object against which others of its kind are compressed.
type model struct {
	dictionary *s2.Dict
	size       int
}

// keep packs the object if the fleet is large.
func (k *kindMemory) keep(object *Object) kept {
	if object == nil || k.cluster.owners.Load() <= k.cluster.packAbove || len(object.JSON) < s2.MinDictSize {
		return kept{whole: object}
	}
	m, size := k.model.Load(), min(len(object.JSON), s2.MaxDictSize)
	// The first of a kind may have had no status yet. A larger object has more of what the others have.
	if m == nil || size > m.size+m.size/4 {
		m = &model{dictionary: s2.MakeDict(slices.Clone(object.JSON[:size]), nil), size: size}
		k.model.Store(m)
	}
	return kept{packed: slices.Clone(m.dictionary.Encode(nil, object.JSON)), model: m, recent: weak.Make(object)}
}

func (k *kept) size() int64 {
	if k.whole != nil {
		return int64(len(k.whole.JSON))
	}
	return int64(len(k.packed))
}

// object needs the lock that guards k.
func (k *kept) object() *Object {
	if k.packed == nil {
		return k.whole
	}
	object := k.recent.Value()
	if object != nil {
		return object
	}
	data, err := k.model.dictionary.Decode(nil, k.packed)
	if err == nil {
		object, err = parseValid(string(data))
	}
	if err != nil {
		panic(fmt.Sprint("unpack an object that was parsed before: ", err))
	}
	k.recent = weak.Make(object)
	return object
}
