package manifest

// ServerFields are the keys of metadata that only the API server sets.
var ServerFields = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"}

// DropServerFields removes [ServerFields] from an object, which may be nil.
func DropServerFields(object map[string]any) {
	metadata, _ := object["metadata"].(map[string]any)
	for _, name := range ServerFields {
		delete(metadata, name)
	}
}
