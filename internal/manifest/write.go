package manifest

import (
	"io"

	"sigs.k8s.io/yaml"
)

// Marshal returns a value as YAML with sorted keys, as kubectl prints it.
func Marshal(value any) ([]byte, error) {
	return yaml.Marshal(value)
}

// Write prints objects as a stream of YAML documents.
func Write(w io.Writer, objects ...map[string]any) error {
	for i, object := range objects {
		text, err := Marshal(object)
		if err != nil {
			return err
		}
		if i > 0 {
			text = append([]byte("---\n"), text...)
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}
