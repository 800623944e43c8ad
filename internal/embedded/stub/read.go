package stub

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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
			return Set{}, locate(name, err)
		}
		all.Exec, all.Logs = append(all.Exec, set.Exec...), append(all.Logs, set.Logs...)
	}
}

// inUsersTerms replaces the decoder's names for our types.
var inUsersTerms = strings.NewReplacer(
	"[]stub.Exec", "a list of stubs",
	"[]stub.Log", "a list of stubs",
	"type stub.Set", "a stubs file, which has exec and logs",
	"type stub.Exec", "an exec stub, which has namespace, pod, container, command, times, stdout, stderr and exitCode",
	"type stub.Log", "a logs stub, which has namespace, pod, container and text",
	"stub.Set", "a mapping of exec and logs",
	"uint8", "an exit code from 0 to 255",
)

func locate(name string, err error) error {
	var faults []*yaml.LoadError
	if many, ok := errors.AsType[*yaml.LoadErrors](err); ok {
		faults = many.Errors
	} else if one, ok := errors.AsType[*yaml.LoadError](err); ok {
		faults = append(faults, one)
	} else {
		return fmt.Errorf("%s: %w", name, err)
	}
	var located []error
	for _, fault := range faults {
		located = append(located, fmt.Errorf("%s:%d: %s", name, fault.Mark.Line, inUsersTerms.Replace(fault.Message)))
	}
	return errors.Join(located...)
}
