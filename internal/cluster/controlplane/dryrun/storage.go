package dryrun

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// noStorage returns the options of registries that serve only dry runs. A dry run still encodes the object as etcd
// would hold it and decodes it again, which drops what is empty and sets defaults a second time.
func noStorage(scheme *runtime.Scheme, version schema.GroupVersion) generic.RESTOptions {
	wire := protobuf.NewSerializer(scheme, scheme)
	codec := versioning.NewDefaultingCodecForScheme(scheme, wire, wire, version, runtime.InternalGroupVersioner)
	return generic.RESTOptions{
		StorageConfig:  &storagebackend.ConfigForResource{Config: storagebackend.Config{Codec: codec}},
		ResourcePrefix: "objects",
		Decorator: func(
			*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error),
			func() runtime.Object, func() runtime.Object, storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
		) (storage.Interface, factory.DestroyFunc, error) {
			return requestStorage{}, func() {}, nil
		},
	}
}

// requestStorage holds nothing but the old object of the request in hand. A dry run calls no other method.
type requestStorage struct{ storage.Interface }

type oldKey struct{}

func withOld(ctx context.Context, old runtime.Object) context.Context {
	return context.WithValue(ctx, oldKey{}, old)
}

func (requestStorage) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }
func (requestStorage) ReadinessCheck() error        { return nil }

func (requestStorage) Get(ctx context.Context, key string, _ storage.GetOptions, into runtime.Object) error {
	old, ok := ctx.Value(oldKey{}).(runtime.Object)
	if !ok || reflect.TypeOf(old) != reflect.TypeOf(into) {
		return storage.NewKeyNotFoundError(key, 0)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(old.DeepCopyObject()).Elem())
	return nil
}
