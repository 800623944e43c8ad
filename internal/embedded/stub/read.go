package stub

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v4"
)

// Read loads a stubs file. The stubs of several documents add up.
func Read(name string) (Set, error) {
	file, err := os.Open(name)
	if err != nil {
		return Set{}, err
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	var all Set
	for {
		var set Set
		switch err := decoder.Decode(&set); {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return Set{}, fmt.Errorf("%s: %w", name, err)
		}
		all.Exec, all.Logs = append(all.Exec, set.Exec...), append(all.Logs, set.Logs...)
	}
}
