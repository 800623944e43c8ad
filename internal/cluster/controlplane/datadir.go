package controlplane

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reeve/reeve/internal/cluster/embedded"
)

// A data directory of format 1 holds etcd/, service-account.key and cluster.log.
const (
	formatFile = "reeve-data-format"
	dataFormat = "1"
)

// openDataDir locks a data directory, making it if it is missing or empty.
// It writes nothing into a directory that holds something else.
func openDataDir(dir string) (lock *os.File, err error) {
	marker := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(marker)
	format := strings.TrimSpace(string(text))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = createDataDir(dir, marker)
	case err == nil && format != dataFormat:
		err = fmt.Errorf("has format %q and this reeve reads format %s: use a newer reeve or another directory", format,
			dataFormat)
	}
	if err != nil {
		return nil, err
	}
	return embedded.Lock(dir)
}

func createDataDir(dir, marker string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return errors.New("holds files that are not a cluster's: name a new or empty directory")
	}
	return os.WriteFile(marker, []byte(dataFormat+"\n"), 0o600)
}
