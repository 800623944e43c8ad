package prune

import "sync"

// forecast is what the last new resource of a watch created. The next one
// announces the same in one write, instead of in one write for each kind.
type forecast struct {
	// mu guards the rest.
	mu sync.Mutex
	// places have "." for the resource's own namespace.
	places    []place
	finalizer bool
}

func (f *forecast) get(namespace string) (places []place, finalizer bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, where := range f.places {
		if where.Namespace == "." {
			where.Namespace = namespace
		}
		places = append(places, where)
	}
	return places, f.finalizer
}

func (f *forecast) set(namespace string, filled []place, finalizer bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.places, f.finalizer = nil, finalizer
	for _, where := range filled {
		switch where.Namespace {
		case "":
			f.places = append(f.places, where)
		case namespace:
			f.places = append(f.places, place{where.APIVersion, where.Kind, "."})
		}
	}
}
