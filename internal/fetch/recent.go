package fetch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// recent is how long an answer is reused without asking.
const recent = 24 * time.Hour

// GetRecent is [Client.Get] for a file that cannot be pinned, because it is one of many in a catalogue. It reuses a
// download for a day, and for longer while the server cannot be reached. An answer of 404 is never reused.
func (c Client) GetRecent(ctx context.Context, address string) ([]byte, error) {
	name := "url-" + Digest([]byte(address))
	path, _ := c.cachePath(name) // Without a cache there is no such file.
	kept, keptErr := os.ReadFile(path)
	if info, err := os.Stat(path); err == nil && keptErr == nil && time.Since(info.ModTime()) < recent {
		return kept, nil
	}
	content, err := c.Get(ctx, address)
	if err == nil {
		_ = c.store(name, content) // A read-only home costs only the next download.
	} else if keptErr == nil && !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
		return kept, nil
	}
	return content, err
}
