package cli

import (
	"bytes"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/crd/definition"
	"github.com/reeve/reeve/internal/crd/edit"
	"github.com/reeve/reeve/internal/manifest"
)

// crdFile is a file that a command rewrites or prints.
type crdFile struct {
	name string
	text []byte
	crds []manifest.Object
}

func readCRDFile(cmd *cobra.Command, name string, write bool) (crdFile, error) {
	const largest = 128 << 20
	file, input := crdFile{name: name}, cmd.InOrStdin()
	if name == manifest.Stdin && write {
		return file, console.Usagef("--write needs a file, not standard input")
	}
	if name != manifest.Stdin {
		opened, err := os.Open(name)
		if err != nil {
			return file, console.Usage(err)
		}
		defer opened.Close()
		input = opened
	}
	var err error
	if file.text, err = io.ReadAll(io.LimitReader(input, largest+1)); err != nil {
		return file, console.Usage(err)
	}
	if len(file.text) > largest {
		return file, console.Usagef("%s: the file is larger than %d MiB", name, largest>>20)
	}
	objects, err := manifest.Parse(name, file.text)
	if err != nil {
		return file, console.Usage(err)
	}
	file.crds = slices.DeleteFunc(objects, func(o manifest.Object) bool { return !definition.Is(o) })
	if len(file.crds) == 0 {
		return file, noCRDIn(name)
	}
	return file, nil
}

// deliver prints the new text, or with write puts it in the file's place.
func (f crdFile) deliver(cmd *cobra.Command, text []byte, write bool) error {
	switch {
	case !write:
		_, err := cmd.OutOrStdout().Write(text)
		return err
	case bytes.Equal(text, f.text):
		cmd.PrintErrf("%s: unchanged\n", f.name)
		return nil
	}
	if err := edit.Replace(f.name, text); err != nil {
		return err
	}
	cmd.PrintErrf("%s: written\n", f.name)
	return nil
}
